//! The write-ahead journal. One thread writes whatever has queued up, syncs once, and acknowledges it all.

mod frame;
mod lost;

use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot};

pub(super) use self::frame::Frames;
pub(super) use self::lost::{losses, set_aside_chunks};
use super::open::memory_for;
use super::version::{Current, Version};
use crate::batch::Chunk;
use crate::folder::{discard, numbered_files, short_name, sync_folder};
use crate::{Folder, Result, StoreError};

const EXTENSION: &str = "journal";
const MAX_QUEUED_REQUESTS: usize = 1024;

pub(super) struct Journal {
    commands: mpsc::Sender<Command>,
    folder: PathBuf,
}

enum Command {
    Append(Append),
    Cut(oneshot::Sender<Cut>),
}

struct Append {
    chunks: Vec<Chunk>,
    room: OwnedSemaphorePermit,
    done: oneshot::Sender<Result<()>>,
}

/// A moment between two writes.
pub(super) struct Cut {
    /// Its open tasks hold exactly what the journal files before `next_file` do.
    pub(super) version: Arc<Version>,
    pub(super) next_file: u64,
    /// The memory taken since the cut before.
    pub(super) room: Option<OwnedSemaphorePermit>,
}

impl Journal {
    /// Replays the files from number `first` on into `current`, and starts the writer on a new file.
    pub(super) fn open(data: &Folder, first: u64, current: Arc<Current>, room: &Arc<Semaphore>) -> Result<Self> {
        let folder = data.journal();
        let mut writer =
            Writer { folder: folder.clone(), number: first, file: None, buffer: Vec::new(), room: None, current };
        discard_before(&folder, first)?;
        for (number, path) in numbered_files(&folder)? {
            let chunks = replay(&path, &data.set_aside())?;
            if let Ok(taken) =
                room.clone().try_acquire_many_owned(memory_for(&chunks).min(room.available_permits()) as u32)
            {
                writer.hold(taken);
            }
            writer.current.change(|version| version.add(chunks));
            writer.number = number + 1;
        }
        let (commands, queue) = mpsc::channel(MAX_QUEUED_REQUESTS);
        let thread = std::thread::Builder::new().name("journal".into()).spawn(move || writer.run(queue));
        thread.map_err(StoreError::io("start the writer of", &folder))?;
        Ok(Self { commands, folder })
    }

    /// Returns once `chunks` are on disk and among the open tasks. `room` is held until they are sealed.
    pub(super) async fn append(&self, chunks: Vec<Chunk>, room: OwnedSemaphorePermit) -> Result<()> {
        self.ask(|done| Command::Append(Append { chunks, room, done })).await?
    }

    pub(super) async fn cut(&self) -> Result<Cut> {
        self.ask(Command::Cut).await
    }

    pub(super) fn discard_before(&self, number: u64) -> Result<()> {
        discard_before(&self.folder, number)
    }

    async fn ask<T>(&self, command: impl FnOnce(oneshot::Sender<T>) -> Command) -> Result<T> {
        let (reply, answer) = oneshot::channel();
        self.commands.send(command(reply)).await.map_err(|_| StoreError::Closed)?;
        answer.await.map_err(|_| StoreError::Closed)
    }
}

pub(super) fn read(path: &Path) -> Result<Frames> {
    Ok(frame::read_all(fs::read(path).map_err(StoreError::io("read", path))?.into()))
}

impl Frames {
    /// Nothing in the file tells a write that was cut off from an end that the disk lost later.
    pub(super) fn note_on_end(&self, path: &Path) -> Option<String> {
        let (file, bytes) = (short_name(path), self.unfinished_bytes);
        (bytes > 0).then(|| {
            format!(
                "{file} ends in {bytes} unfinished bytes, which a start drops. A crash leaves these of requests \
                 that it had not acknowledged. If the disk lost them after a sync, send the last requests again."
            )
        })
    }
}

fn replay(path: &Path, set_aside: &Path) -> Result<Vec<Chunk>> {
    let frames = read(path)?;
    if let Some(note) = frames.note_on_end(path) {
        tracing::warn!("{note}");
    }
    let Frames { chunks, damaged_bytes, .. } = frames;
    if damaged_bytes > 0 {
        tracing::error!("{damaged_bytes} bytes of {} are damaged", path.display());
        lost::set_aside(&fs::read(path).map_err(StoreError::io("read", path))?, set_aside)?;
    }
    Ok(chunks)
}

fn discard_before(folder: &Path, first: u64) -> Result<()> {
    numbered_files(folder)?.iter().filter(|(number, _)| *number < first).for_each(|(_, path)| discard(path));
    Ok(())
}

struct Writer {
    folder: PathBuf,
    number: u64,
    /// Created by the first write, so that an idle server leaves no file.
    file: Option<File>,
    buffer: Vec<u8>,
    room: Option<OwnedSemaphorePermit>,
    current: Arc<Current>,
}

impl Writer {
    fn run(mut self, mut queue: mpsc::Receiver<Command>) {
        let mut commands = Vec::new();
        while queue.blocking_recv_many(&mut commands, MAX_QUEUED_REQUESTS) > 0 {
            let (mut appends, mut cuts) = (Vec::new(), Vec::new());
            for command in commands.drain(..) {
                match command {
                    Command::Append(append) => appends.push(append),
                    Command::Cut(reply) => cuts.push(reply),
                }
            }
            self.commit(appends);
            for reply in cuts {
                self.next_file();
                self.buffer = Vec::new();
                let _ = reply.send(Cut { version: self.current.get(), next_file: self.number, room: self.room.take() });
            }
        }
    }

    /// A sender that has hung up misses its answer, and nothing else changes.
    fn commit(&mut self, appends: Vec<Append>) {
        if appends.is_empty() {
            return;
        }
        let path = self.folder.join(format!("{:010}.{EXTENSION}", self.number));
        if let Err(cause) = self.write(&path, &appends) {
            // After a failed write or sync, the state of the file's end is unknown, so it gets no more.
            self.next_file();
            let cause = Arc::new(cause);
            for append in appends {
                let _ =
                    append.done.send(Err(StoreError::Io { action: "write", path: path.clone(), cause: cause.clone() }));
            }
            return;
        }
        for Append { chunks, room, done } in appends {
            self.current.change(|version| version.add(chunks));
            self.hold(room);
            let _ = done.send(Ok(()));
        }
    }

    fn write(&mut self, path: &Path, appends: &[Append]) -> io::Result<()> {
        let is_new = self.file.is_none();
        let file = match &mut self.file {
            Some(file) => file,
            vacant => vacant.insert(File::create_new(path)?),
        };
        let length = file.stream_position()?;
        let mut write = || {
            for append in appends {
                self.buffer.clear();
                frame::write(&append.chunks, &mut self.buffer);
                file.write_all(&self.buffer)?;
            }
            file.sync_data()?;
            if is_new { sync_folder(&self.folder).map_err(io::Error::other) } else { Ok(()) }
        };
        // A refused request gives its space back, so that on a full disk there is still room to delete.
        write().inspect_err(|_| if is_new { discard(path) } else { drop(file.set_len(length)) })
    }

    fn next_file(&mut self) {
        self.file = None;
        self.number += 1;
    }

    fn hold(&mut self, room: OwnedSemaphorePermit) {
        match &mut self.room {
            Some(held) => held.merge(room),
            None => self.room = Some(room),
        }
    }
}
