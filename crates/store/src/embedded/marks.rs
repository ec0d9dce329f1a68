//! Beside each published segment lies an empty file, its *mark*. A segment that the catalog does not list is the
//! leftover of a crash if it has none. If it has one, the catalog is not this folder's latest.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::{Path, PathBuf};

use crate::folder::{CATALOG_FILE, discard, numbered_files, remove, sync_folder};
use crate::{Result, StoreError};

const EXTENSION: &str = "published";

fn path(folder: &Path, segment_id: u64) -> PathBuf {
    folder.join(format!("{segment_id:010}.{EXTENSION}"))
}

pub(super) fn is_one(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == EXTENSION)
}

pub(super) fn create(folder: &Path, segment_id: u64) -> Result<()> {
    let path = path(folder, segment_id);
    File::create(&path).map(drop).map_err(StoreError::io("create", &path))
}

/// Once the catalog lists the segment. It needs no sync, and may fail, since each start makes those that are missing.
pub(super) fn publish(folder: &Path, segment_id: u64) {
    if let Err(error) = create(folder, segment_id) {
        tracing::warn!(error = &error as &dyn std::error::Error, "a segment has no mark");
    }
}

/// Before the catalog drops the segments.
pub(super) fn withdraw(folder: &Path, segment_ids: &[u64]) -> Result<()> {
    segment_ids.iter().try_for_each(|&id| remove(&path(folder, id)))?;
    if segment_ids.is_empty() { Ok(()) } else { sync_folder(folder) }
}

/// Brings the files in line with the catalog after a crash, and returns the `listed` segments that have none.
pub(super) fn reconcile(folder: &Path, listed: &BTreeSet<u64>) -> Result<BTreeSet<u64>> {
    let (kept, leftovers): (Vec<_>, Vec<_>) =
        numbered_files(folder)?.into_iter().partition(|(id, _)| listed.contains(id));
    if leftovers.iter().any(|(_, path)| is_one(path)) {
        return Err(StoreError::NeedsRepair { file: CATALOG_FILE, fault: "does not list all the segments" });
    }
    leftovers.iter().for_each(|(_, path)| discard(path));
    listed.iter().filter(|&&id| !path(folder, id).exists()).for_each(|&id| publish(folder, id));
    Ok(listed - &kept.iter().filter(|(_, path)| !is_one(path)).map(|(id, _)| *id).collect())
}
