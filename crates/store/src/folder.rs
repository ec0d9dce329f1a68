//! The data folder: its lock, its format version and the names of its files.

use std::fs::{self, File, TryLockError};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use crate::{Result, StoreError};

/// Raised by any change to what is stored, together with a migration from the version before.
const FORMAT_VERSION: u32 = 1;

pub(crate) const FORMAT_FILE: &str = "format";
pub(crate) const CATALOG_FILE: &str = "catalog.sqlite";
pub(crate) const SETTINGS_FILE: &str = "settings.sqlite";
pub(crate) const SEGMENTS_FOLDER: &str = "segments";

/// Enough for both databases to open, and for the catalog to note a deletion.
const RESERVE_BYTES: usize = 128 << 10;

/// Held by one process at a time, until this is dropped.
#[derive(Debug)]
pub struct Folder {
    root: PathBuf,
    _lock: File,
}

impl Folder {
    /// Recorded prompts are private, so only its owner can read the folder. Its name survives a power cut.
    pub(crate) fn create(path: &Path) -> Result<()> {
        let path = &std::path::absolute(path).map_err(StoreError::io("create", path))?;
        let new: Vec<_> = path.ancestors().take_while(|folder| !folder.exists()).collect();
        let mut builder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(path).map_err(StoreError::io("create", path))?;
        new.iter().filter_map(|folder| folder.parent()).try_for_each(sync_folder)
    }

    /// Creates the folder if need be. One that has lost a database is refused, and not started afresh.
    pub fn open(root: &Path) -> Result<Self> {
        Self::create(root)?;
        let folder = Self::lock(root)?;
        let has_records = [folder.journal(), folder.segments()]
            .iter()
            .any(|inner| fs::read_dir(inner).is_ok_and(|mut files| files.next().is_some()));
        match [CATALOG_FILE, SETTINGS_FILE].into_iter().find(|file| has_records && folder.lacks(file)) {
            Some(file) => Err(StoreError::NeedsRepair { file, fault: "is missing" }),
            None => Ok(folder),
        }
    }

    /// Whatever state it is in.
    pub(crate) fn lock_existing(root: &Path) -> Result<Self> {
        let is_one = [FORMAT_FILE, CATALOG_FILE].iter().any(|file| root.join(file).is_file());
        if is_one { Self::lock(root) } else { Err(StoreError::NoFolder(root.to_owned())) }
    }

    fn lock(root: &Path) -> Result<Self> {
        let lock_path = root.join("lock");
        let lock = File::create(&lock_path).map_err(StoreError::io("create", &lock_path))?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => StoreError::Locked(root.to_owned()),
            TryLockError::Error(cause) => StoreError::io("lock", &lock_path)(cause),
        })?;
        let folder = Self { root: root.to_owned(), _lock: lock };
        folder.check_format()?;
        folder.release_reserve();
        [folder.journal(), folder.segments(), folder.staging()].iter().try_for_each(|inner| Self::create(inner))?;
        // The folder itself stays, since a full disk may have no room to make it again.
        for leftover in fs::read_dir(folder.staging()).into_iter().flatten().flatten() {
            let _ = fs::remove_dir_all(leftover.path());
        }
        // A killed server may have written a commit and not synced it. SQLite shows it, and files go on its word.
        let log = root.join(format!("{CATALOG_FILE}-wal"));
        match File::options().write(true).open(&log) {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            opened => opened.and_then(|log| log.sync_all()).map_err(StoreError::io("sync", &log))?,
        }
        sync_folder(root)?;
        Ok(folder)
    }

    /// Holds a little disk back, since a start and a deletion both need some, and they are the cure for a full one.
    pub(crate) fn keep_reserve(&self) {
        // As much as there is room for.
        let _ = fs::write(self.reserve(), vec![0; RESERVE_BYTES]);
    }

    pub(crate) fn release_reserve(&self) {
        discard(&self.reserve());
    }

    fn reserve(&self) -> PathBuf {
        self.root.join("reserve")
    }

    /// SQLite would take an empty file for a new database.
    pub(crate) fn lacks(&self, database: &str) -> bool {
        !self.root.join(database).metadata().is_ok_and(|file| file.len() > 0)
    }

    fn check_format(&self) -> Result<()> {
        let path = self.format_file();
        let found = match fs::read_to_string(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
            read => read.map_err(StoreError::io("read", &path))?,
        };
        match found.trim() {
            "" => File::create(&path)
                .and_then(|mut file| writeln!(file, "{FORMAT_VERSION}").and_then(|()| file.sync_all()))
                .map_err(StoreError::io("write", &path)),
            found if found.parse() == Ok(FORMAT_VERSION) => Ok(()),
            found => {
                Err(StoreError::UnknownFormat { path: self.root.clone(), found: found.into(), known: FORMAT_VERSION })
            }
        }
    }

    pub(crate) fn root(&self) -> &Path {
        &self.root
    }

    pub(crate) fn format_file(&self) -> PathBuf {
        self.root.join(FORMAT_FILE)
    }

    /// For files that mean nothing after a restart.
    pub(crate) fn staging(&self) -> PathBuf {
        self.root.join("staging")
    }

    /// For damaged files. Nothing in it is ever deleted or read again.
    pub(crate) fn set_aside(&self) -> PathBuf {
        self.root.join("set-aside")
    }

    pub(crate) fn journal(&self) -> PathBuf {
        self.root.join("journal")
    }

    pub(crate) fn segments(&self) -> PathBuf {
        self.root.join(SEGMENTS_FOLDER)
    }

    pub(crate) fn catalog_database(&self) -> PathBuf {
        self.root.join(CATALOG_FILE)
    }

    pub(crate) fn settings_database(&self) -> PathBuf {
        self.root.join(SETTINGS_FILE)
    }
}

/// Makes the names of new files survive a power cut.
pub(crate) fn sync_folder(path: &Path) -> Result<()> {
    if cfg!(windows) {
        return Ok(());
    }
    File::open(path).and_then(|folder| folder.sync_all()).map_err(StoreError::io("sync", path))
}

/// The files whose names start with a number and a dot, in order of that number.
pub(crate) fn numbered_files(path: &Path) -> Result<Vec<(u64, PathBuf)>> {
    let entries =
        fs::read_dir(path).and_then(Iterator::collect::<Result<Vec<_>, _>>).map_err(StoreError::io("list", path))?;
    let mut files: Vec<_> =
        entries.iter().map(fs::DirEntry::path).filter_map(|path| Some((number_of(&path)?, path))).collect();
    files.sort();
    Ok(files)
}

fn number_of(path: &Path) -> Option<u64> {
    path.file_name()?.to_str()?.split_once('.')?.0.parse().ok()
}

/// The name of a file with that of its folder, such as `journal/0000000001.journal`.
pub(crate) fn short_name(path: &Path) -> String {
    path.ancestors().nth(2).and_then(|root| path.strip_prefix(root).ok()).unwrap_or(path).display().to_string()
}

/// The size of the files directly in a folder. One that is deleted meanwhile counts as nothing.
pub(crate) fn bytes_in(path: &Path) -> Result<u64> {
    let entries = fs::read_dir(path).map_err(StoreError::io("list", path))?;
    Ok(entries
        .filter_map(|entry| entry.ok()?.metadata().ok())
        .filter(|file| file.is_file())
        .map(|file| file.len())
        .sum())
}

/// It need not exist.
pub(crate) fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        removed => removed.map_err(StoreError::io("remove", path)),
    }
}

/// For files that nothing refers to any more. One that stays is removed at the next start.
pub(crate) fn discard(path: &Path) {
    if let Err(error) = remove(path) {
        tracing::warn!(error = &error as &dyn std::error::Error, "a file that is no longer needed stays");
    }
}
