//! A backup is a tar archive of a data folder, taken at one moment while the server runs.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::folder::{FORMAT_FILE, SETTINGS_FILE, sync_folder};
use crate::{Documents, Folder, Result, Store, StoreError};

/// Files that do not change, and are not deleted, while this lives.
pub struct Backup {
    /// Each with its name in the archive.
    pub(crate) files: Vec<(PathBuf, PathBuf)>,
    pub(crate) format_file: PathBuf,
    /// For copies of the databases.
    pub(crate) staging: TempDir,
    pub(crate) check: Check,
}

/// Fails for a file that is damaged. It also holds whatever keeps the files from being deleted.
pub(crate) type Check = Box<dyn Fn(&Path) -> Result<()> + Send>;

impl Backup {
    /// It has everything that was acknowledged before the call.
    pub async fn take(store: &dyn Store, documents: &Documents) -> Result<Self> {
        let mut backup = store.back_up().await?;
        let copy = backup.staging.path().join(SETTINGS_FILE);
        documents.copy_to(&copy).await?;
        backup.files.push((SETTINGS_FILE.into(), copy));
        Ok(backup)
    }

    /// The format file goes last, so that an archive which has it is whole and has no damaged segment.
    pub fn write(self, to: impl Write) -> io::Result<()> {
        let mut archive = tar::Builder::new(to);
        for (name, path) in self.files.iter().chain([&(FORMAT_FILE.into(), self.format_file.clone())]) {
            (self.check)(path).map_err(io::Error::other)?;
            archive.append_file(name, &mut File::open(path)?)?;
        }
        archive.into_inner()?.flush()
    }
}

/// Unpacks a backup into `root`, which must be empty or absent. If it fails, `root` is left empty.
pub fn restore(archive: impl Read, root: &Path) -> Result<()> {
    let invalid = |message: &str| StoreError::InvalidQuery(message.into());
    if fs::read_dir(root).is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(invalid(&format!("{} is not empty; restore into a new folder", root.display())));
    }
    Folder::create(root)?;
    let staging = TempDir::new_in(root).map_err(StoreError::io("write to", root))?;
    let unpack = || {
        for entry in tar::Archive::new(archive).entries()? {
            let mut entry = entry?;
            if entry.header().entry_type().is_file() && entry.unpack_in(staging.path())? {
                File::open(staging.path().join(entry.path()?))?.sync_all()?;
            }
        }
        Ok(())
    };
    unpack().map_err(StoreError::io("unpack the backup into", root))?;
    if !staging.path().join(FORMAT_FILE).exists() {
        return Err(invalid("this is not a whole Wakeline backup; it may have been cut short"));
    }
    sync_folder(&Folder::open(staging.path())?.segments())?;
    let move_in = || {
        fs::read_dir(&staging)?
            .try_for_each(|entry| entry.and_then(|entry| fs::rename(entry.path(), root.join(entry.file_name()))))
    };
    move_in().map_err(StoreError::io("write to", root))?;
    Folder::open(root).map(drop)
}
