//! Keeps a copy of what the journal holds and cannot give, and tells of the loss for as long as the copy is there.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use xxhash_rust::xxh3::xxh3_64;

use super::{EXTENSION, frame};
use crate::batch::Chunk;
use crate::folder::{discard, short_name, sync_folder};
use crate::{Damage, Folder, Result, StoreError};

/// A copy is named by its bytes, so that finding the same damage again adds nothing.
pub(super) fn set_aside(bytes: &[u8], folder: &Path) -> Result<()> {
    let path = folder.join(format!("{:016x}.{EXTENSION}", xxh3_64(bytes)));
    if !path.metadata().is_ok_and(|copy| copy.len() == bytes.len() as u64) {
        Folder::create(folder)?;
        let written = File::create(&path).and_then(|mut file| file.write_all(bytes).and_then(|()| file.sync_all()));
        written.inspect_err(|_| discard(&path)).map_err(StoreError::io("write", &path))?;
        sync_folder(folder)?;
    }
    tracing::error!("{}", damage(&path));
    Ok(())
}

pub(in crate::embedded) fn set_aside_chunks(chunks: &[Chunk], folder: &Path) -> Result<()> {
    if chunks.is_empty() {
        return Ok(());
    }
    let tasks = chunks.iter().map(|chunk| &chunk.key.task_id.0).unique().collect_vec();
    tracing::error!(?tasks, "some records cannot be decoded; please report this");
    let mut bytes = Vec::new();
    frame::write(chunks, &mut bytes);
    set_aside(&bytes, folder)
}

pub(in crate::embedded) fn losses(folder: &Path) -> Vec<Damage> {
    let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let is_copy = |path: &PathBuf| path.extension().is_some_and(|extension| extension == EXTENSION);
    paths.filter(is_copy).sorted().map(|path| damage(&path)).collect()
}

fn damage(copy: &Path) -> Damage {
    let file = short_name(copy);
    let message = format!(
        "part of the journal was damaged, so tasks and totals may lack records that were acknowledged. \
         Send them again if you can, then delete the copy in {file} to clear this"
    );
    Damage { file, message, refuses: Vec::new() }
}
