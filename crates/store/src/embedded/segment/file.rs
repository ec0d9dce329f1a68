//! A segment's file: *pieces* end to end, each followed by its checksum.
//!
//! ```text
//! signpost | blocks | spare description | search index | description | signpost
//! ```
//!
//! A *description* is the segment's info and a directory of the pieces before it. Each *signpost* has the magic bytes,
//! the version and the place of the nearer description. So the records can be found from either end.

use std::collections::BTreeMap;
use std::fmt;
use std::fs::File;
use std::io::{self, BufWriter, ErrorKind, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use bytes::Buf;
use serde::{Deserialize, Serialize};
use wakeline_model::codec::Damaged;

use super::SegmentInfo;
use super::piece::{PieceReader, PieceWriter};
use crate::documents::to_json;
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

/// `WAKELINE`, then the version of this layout as a little-endian `u32`.
const MAGIC: &[u8; 12] = b"WAKELINE\x01\0\0\0";
const CHECKSUM_BYTES: usize = 4;
const SIGNPOST_BYTES: u64 = (MAGIC.len() + 2 * size_of::<u64>() + CHECKSUM_BYTES) as u64;

type Directory = BTreeMap<String, Vec<Range<u64>>>;

#[derive(Serialize, Deserialize)]
struct Description {
    info: SegmentInfo,
    directory: Directory,
}

#[derive(Clone, Copy)]
enum End {
    Front,
    Back,
}

fn signpost(place: Range<u64>) -> Vec<u8> {
    [&MAGIC[..], &place.start.to_le_bytes(), &place.end.to_le_bytes()].concat()
}

fn fingerprint(info: &SegmentInfo) -> u32 {
    crc32fast::hash(to_json(info).as_bytes())
}

pub(super) fn path(folder: &Path, segment_id: u64) -> PathBuf {
    folder.join(format!("{segment_id:010}.segment"))
}

/// It covers the piece's place too, so that sound bytes from elsewhere do not pass.
fn checksum(segment_id: u64, start: u64, piece: &[u8]) -> [u8; CHECKSUM_BYTES] {
    let mut hasher = crc32fast::Hasher::new();
    [&segment_id.to_le_bytes(), &start.to_le_bytes(), piece].iter().for_each(|bytes| hasher.update(bytes));
    hasher.finalize().to_le_bytes()
}

pub(super) struct FileWriter {
    file: BufWriter<File>,
    path: PathBuf,
    segment_id: u64,
    position: u64,
    directory: Directory,
}

impl FileWriter {
    pub(super) fn create(folder: &Path, segment_id: u64) -> Result<Self> {
        let path = path(folder, segment_id);
        let mut file = BufWriter::new(File::create(&path).map_err(StoreError::io("create", &path))?);
        let position = file.seek(SeekFrom::Start(SIGNPOST_BYTES)).map_err(StoreError::io("write", &path))?;
        Ok(Self { file, path, segment_id, position, directory: Directory::new() })
    }

    pub(super) fn add(&mut self, name: Name, piece: &PieceWriter) -> Result<()> {
        self.enter(name, piece).map_err(StoreError::io("write", &self.path))
    }

    /// Syncs the file. A repair can do without the `index`, so that is what keeps the two descriptions apart.
    pub(super) fn finish(mut self, info: &SegmentInfo, index: &[(Name, PieceWriter)]) -> Result<()> {
        let mut finish = || {
            let spare = self.describe(info)?;
            index.iter().try_for_each(|(name, piece)| self.enter(*name, piece))?;
            let description = self.describe(info)?;
            self.write(&signpost(description))?;
            self.position = self.file.seek(SeekFrom::Start(0))?;
            self.write(&signpost(spare))?;
            self.file.flush()?;
            self.file.get_ref().sync_all()
        };
        finish().map_err(StoreError::io("write", &self.path))
    }

    fn enter(&mut self, name: Name, piece: &PieceWriter) -> io::Result<()> {
        let place = self.write(piece.as_ref())?;
        self.directory.entry(name.to_string()).or_default().push(place);
        Ok(())
    }

    fn describe(&mut self, info: &SegmentInfo) -> io::Result<Range<u64>> {
        let mut piece = PieceWriter::default();
        piece.bytes(to_json(&Description { info: info.clone(), directory: self.directory.clone() }).as_bytes());
        self.write(piece.as_ref())
    }

    fn write(&mut self, piece: &[u8]) -> io::Result<Range<u64>> {
        let start = self.position;
        for bytes in [piece, &checksum(self.segment_id, start, piece)] {
            self.file.write_all(bytes)?;
            self.position += bytes.len() as u64;
        }
        Ok(start..self.position)
    }
}

/// It is not held open, so the number of segments is not bound by the limit on descriptors.
pub(super) struct SegmentFile {
    pub(super) path: PathBuf,
    segment_id: u64,
    /// The fingerprint of the info that the file must have, if that is known.
    expected: Option<u32>,
    directory: OnceLock<Directory>,
}

impl SegmentFile {
    pub(super) fn new(folder: &Path, segment_id: u64, info: Option<&SegmentInfo>) -> Self {
        Self { path: path(folder, segment_id), segment_id, expected: info.map(fingerprint), directory: OnceLock::new() }
    }

    pub(super) fn info(&self) -> Result<SegmentInfo> {
        self.either_description().map(|description| description.info)
    }

    /// From now on the blocks can be read if either description can. The search index may seem to be missing.
    pub(super) fn salvage(&self) -> Result<()> {
        self.either_description().map(|description| drop(self.directory.set(description.directory)))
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
        self.read_at(place.ok_or_else(|| self.incomplete())?, decode)
    }

    /// Puts every byte to its checksum.
    pub(super) fn check(&self) -> Result<()> {
        self.description(End::Back)?.directory.values().flatten().try_for_each(|place| self.piece(place).map(drop))?;
        self.description(End::Front).map(drop)
    }

    fn directory(&self) -> Result<&Directory> {
        match self.directory.get() {
            Some(directory) => Ok(directory),
            None => self.description(End::Back).map(|read| self.directory.get_or_init(|| read.directory)),
        }
    }

    fn either_description(&self) -> Result<Description> {
        self.description(End::Back).or_else(|_| self.description(End::Front))
    }

    fn description(&self, end: End) -> Result<Description> {
        let start = match end {
            End::Front => 0,
            End::Back => {
                self.path.metadata().map_err(|cause| self.unreadable(cause))?.len().saturating_sub(SIGNPOST_BYTES)
            }
        };
        let signpost = self.piece(&(start..start + SIGNPOST_BYTES))?;
        let mut place = signpost.strip_prefix(MAGIC).ok_or_else(|| self.damaged("it is of another version"))?;
        let description: Description = self.read_at(&(place.get_u64_le()..place.get_u64_le()), |from| {
            Ok(serde_json::from_slice(&from.bytes()?).map_err(|_| Damaged)?)
        })?;
        match self.expected.is_none_or(|expected| expected == fingerprint(&description.info)) {
            true => Ok(description),
            false => Err(self.damaged("it is not the segment that the catalog lists")),
        }
    }

    fn read_at<T>(&self, place: &Range<u64>, decode: impl FnOnce(&mut PieceReader) -> Result<T>) -> Result<T> {
        decode(&mut PieceReader::new(&self.piece(place)?)).map_err(|_| self.undecodable())
    }

    fn piece(&self, place: &Range<u64>) -> Result<Vec<u8>> {
        let mut bytes = vec![0; place.end.saturating_sub(place.start) as usize];
        let read = |mut file: File| file.seek(SeekFrom::Start(place.start)).and_then(|_| file.read_exact(&mut bytes));
        File::open(&self.path).and_then(read).map_err(|cause| self.unreadable(cause))?;
        let stored = bytes.split_off(bytes.len().saturating_sub(CHECKSUM_BYTES));
        let is_sound = stored == checksum(self.segment_id, place.start, &bytes);
        if is_sound { Ok(bytes) } else { Err(self.damaged("a checksum does not match")) }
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

    pub(super) fn incomplete(&self) -> StoreError {
        self.damaged("a part of it is missing")
    }

    pub(super) fn undecodable(&self) -> StoreError {
        self.damaged("it cannot be decoded")
    }

    fn damaged(&self, fault: &'static str) -> StoreError {
        StoreError::DamagedFile { path: self.path.clone(), fault }
    }
}
