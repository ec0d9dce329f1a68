//! Beside each published segment lies a copy of its entry in the catalog. A segment without one is the leftover of a
//! crash; one that has it and is not listed shows that the catalog is not this folder's latest, and can rebuild it.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::segment::SegmentInfo;
use crate::documents::to_json;
use crate::folder::{CATALOG_FILE, discard, numbered_files, remove, sync_folder};
use crate::{Result, StoreError};

const EXTENSION: &str = "json";

fn path(folder: &Path, segment_id: u64) -> PathBuf {
    folder.join(format!("{segment_id:010}.{EXTENSION}"))
}

pub(super) fn is_one(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == EXTENSION)
}

pub(super) fn read(path: &Path) -> Option<SegmentInfo> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

/// Only once the catalog lists the segment. It needs no sync, since each start writes those that are missing.
pub(super) fn write(folder: &Path, info: &SegmentInfo) {
    let path = path(folder, info.id);
    if let Err(error) = fs::write(&path, to_json(info)) {
        tracing::warn!("cannot write {}: {error}", path.display());
        discard(&path);
    }
}

/// Before the catalog drops the segments.
pub(super) fn withdraw(folder: &Path, segment_ids: &[u64]) -> Result<()> {
    segment_ids.iter().try_for_each(|&id| remove(&path(folder, id)))?;
    if segment_ids.is_empty() { Ok(()) } else { sync_folder(folder) }
}

/// Brings the files in line with the catalog after a crash, and returns the `listed` segments that have none.
pub(super) fn reconcile(folder: &Path, listed: &[&SegmentInfo]) -> Result<BTreeSet<u64>> {
    let ids: BTreeSet<u64> = listed.iter().map(|info| info.id).collect();
    let (kept, leftovers): (Vec<_>, Vec<_>) = numbered_files(folder)?.into_iter().partition(|(id, _)| ids.contains(id));
    if leftovers.iter().any(|(_, path)| is_one(path)) {
        return Err(StoreError::NeedsRepair { file: CATALOG_FILE, fault: "does not list all the segments" });
    }
    leftovers.iter().for_each(|(_, path)| discard(path));
    for info in listed.iter().filter(|info| !path(folder, info.id).metadata().is_ok_and(|file| file.len() > 0)) {
        write(folder, info);
    }
    Ok(&ids - &kept.iter().filter(|(_, path)| !is_one(path)).map(|(id, _)| *id).collect())
}
