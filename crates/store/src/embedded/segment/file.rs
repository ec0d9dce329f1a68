//! A segment's file: *pieces* end to end, each followed by its checksum. The last is a directory of the others.

use std::collections::BTreeMap;
use std::fmt;
use std::fs::File;
use std::io::{self, BufWriter, ErrorKind, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use wakeline_model::codec::Damaged;

use super::piece::{PieceReader, PieceWriter};
use crate::{Result, StoreError};

/// What a piece holds, such as `tasks.goal`. The pieces of one name are numbered, mostly by block.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Name(pub(super) &'static str, pub(super) &'static str);

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}

/// What a bad sector gives.
const EIO: i32 = 5;

type Directory = BTreeMap<String, Vec<Range<u64>>>;

pub(super) fn path(folder: &Path, segment_id: u64) -> PathBuf {
    folder.join(format!("{segment_id:010}.segment"))
}

/// It covers the piece's place too, so that sound bytes from elsewhere do not pass.
fn checksum(segment_id: u64, start: u64, piece: &[u8]) -> [u8; 4] {
    let mut hasher = crc32fast::Hasher::new();
    [&segment_id.to_le_bytes(), &start.to_le_bytes(), piece].iter().for_each(|bytes| hasher.update(bytes));
    hasher.finalize().to_le_bytes()
}

pub(super) struct FileWriter {
    file: BufWriter<File>,
    path: PathBuf,
    segment_id: u64,
    length: u64,
    directory: Directory,
}

impl FileWriter {
    pub(super) fn create(folder: &Path, segment_id: u64) -> Result<Self> {
        let path = path(folder, segment_id);
        let file = BufWriter::new(File::create(&path).map_err(StoreError::io("create", &path))?);
        Ok(Self { file, path, segment_id, length: 0, directory: Directory::new() })
    }

    pub(super) fn add(&mut self, name: Name, piece: &PieceWriter) -> Result<()> {
        let place = self.write(piece.as_ref()).map_err(StoreError::io("write", &self.path))?;
        self.directory.entry(name.to_string()).or_default().push(place);
        Ok(())
    }

    /// Syncs the file, and returns where its directory is.
    pub(super) fn finish(mut self) -> Result<Range<u64>> {
        let mut finish = || {
            let mut directory = PieceWriter::default();
            directory.bytes(&serde_json::to_vec(&self.directory)?);
            let place = self.write(directory.as_ref())?;
            self.file.flush()?;
            self.file.get_ref().sync_all().map(|()| place)
        };
        finish().map_err(StoreError::io("write", &self.path))
    }

    fn write(&mut self, piece: &[u8]) -> io::Result<Range<u64>> {
        let start = self.length;
        for bytes in [piece, &checksum(self.segment_id, start, piece)] {
            self.file.write_all(bytes)?;
            self.length += bytes.len() as u64;
        }
        Ok(start..self.length)
    }
}

/// It is not held open, so the number of segments is not bound by the limit on descriptors.
pub(super) struct SegmentFile {
    pub(super) path: PathBuf,
    segment_id: u64,
    directory_place: Range<u64>,
    directory: OnceLock<Directory>,
}

impl SegmentFile {
    pub(super) fn new(folder: &Path, segment_id: u64, directory_place: Range<u64>) -> Self {
        Self { path: path(folder, segment_id), segment_id, directory_place, directory: OnceLock::new() }
    }

    pub(super) fn has(&self, name: Name) -> Result<bool> {
        Ok(self.directory()?.contains_key(&name.to_string()))
    }

    /// `decode` sees only bytes that have passed their checksum.
    pub(super) fn read<T>(
        &self,
        name: Name,
        number: usize,
        decode: impl FnOnce(&mut PieceReader) -> Result<T>,
    ) -> Result<T> {
        let place = self.directory()?.get(&name.to_string()).and_then(|places| places.get(number));
        self.read_at(place.ok_or_else(|| self.damaged("a part of it is missing"))?, decode)
    }

    /// Puts every byte to its checksum.
    pub(super) fn check(&self) -> Result<()> {
        self.read_directory()?.values().flatten().try_for_each(|place| self.read_at(place, |_| Ok(())))?;
        let length = self.path.metadata().map_err(|cause| self.unreadable(cause))?.len();
        if length == self.directory_place.end { Ok(()) } else { Err(self.damaged("it has grown")) }
    }

    fn directory(&self) -> Result<&Directory> {
        match self.directory.get() {
            Some(directory) => Ok(directory),
            None => self.read_directory().map(|directory| self.directory.get_or_init(|| directory)),
        }
    }

    fn read_directory(&self) -> Result<Directory> {
        self.read_at(&self.directory_place, |from| Ok(serde_json::from_slice(&from.bytes()?).map_err(|_| Damaged)?))
    }

    fn read_at<T>(&self, place: &Range<u64>, decode: impl FnOnce(&mut PieceReader) -> Result<T>) -> Result<T> {
        let mut bytes = vec![0; place.end.saturating_sub(place.start) as usize];
        let read = |mut file: File| file.seek(SeekFrom::Start(place.start)).and_then(|_| file.read_exact(&mut bytes));
        File::open(&self.path).and_then(read).map_err(|cause| self.unreadable(cause))?;
        match bytes.split_last_chunk() {
            Some((piece, stored)) if *stored == checksum(self.segment_id, place.start, piece) => {
                decode(&mut PieceReader::new(piece)).map_err(|_| self.undecodable())
            }
            _ => Err(self.damaged("a checksum does not match")),
        }
    }

    fn unreadable(&self, cause: io::Error) -> StoreError {
        match cause.kind() {
            ErrorKind::NotFound => self.damaged("it is missing"),
            ErrorKind::UnexpectedEof => self.damaged("it is cut short"),
            ErrorKind::PermissionDenied => self.damaged("this user may not read it"),
            _ if cause.raw_os_error() == Some(EIO) => self.damaged("the disk cannot read it"),
            _ => StoreError::io("read", &self.path)(cause),
        }
    }

    pub(super) fn undecodable(&self) -> StoreError {
        self.damaged("it cannot be decoded")
    }

    fn damaged(&self, fault: &'static str) -> StoreError {
        StoreError::DamagedFile { path: self.path.clone(), fault }
    }
}
