//! Makes a damaged folder whole with what can still be read. It deletes nothing: what it replaces goes to `set-aside`.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;
use tempfile::TempDir;

use super::{Fault, Inspection, Kind};
use crate::embedded::catalog::{Catalog, Change};
use crate::embedded::marks;
use crate::embedded::refill::write_sealed;
use crate::embedded::segment::{SegmentInfo, SegmentWriter};
use crate::embedded::version::{Sealed, Version};
use crate::folder::{CATALOG_FILE, SETTINGS_FILE, numbered_files, remove, sync_folder};
use crate::{Documents, EmbeddedStore, Folder, Result, RuleBook, SealPolicy, Settings, Store, StoreError};

impl Fault {
    /// What [`Inspection::repair`] does about it, and at what loss.
    pub fn cure(&self) -> String {
        match &self.0 {
            Kind::Settings { .. } => {
                "starts with no settings, keys, people, alerts, judges or redaction rules. Tasks are kept.".into()
            }
            Kind::Catalog { .. } => {
                "makes a new catalog. Scores are lost, but for those that the old one still gives.".into()
            }
            Kind::Unlisted(_) => "lists them again.".into(),
            Kind::Unknown(_) => "sets them aside.".into(),
            Kind::Segment { sealed, lost_rows, .. } => match (lost_rows.len(), sealed.live_tasks() - lost_rows.len()) {
                (0, _) => "rebuilds it from its records, which are whole. Nothing is lost.".into(),
                (lost, 0) => format!("sets it aside. Tasks lost: {lost}."),
                (lost, kept) => {
                    format!("rebuilds it from the records that are whole. Tasks kept: {kept}, lost: {lost}.")
                }
            },
            Kind::Journal { .. } => "seals all the rest, and sets the damage aside.".into(),
        }
    }
}

impl Inspection {
    /// Returns the folder that holds what was replaced. If it is interrupted, inspect and repair again.
    pub async fn repair(self) -> Result<PathBuf> {
        let (folder, faults) = (self.folder, self.faults.into_iter().map(|fault| fault.0).collect_vec());
        let set_aside = folder.set_aside();
        let aside = set_aside.join(jiff::Timestamp::now().strftime("%Y-%m-%dT%H%M%S%3fZ").to_string());
        // Or an interruption could leave them to a new catalog, which would take them for leftovers.
        for fault in &faults {
            if let Kind::Unlisted(segments) = fault {
                segments.iter().try_for_each(|info| marks::create(&folder.segments(), info.id))?;
                sync_folder(&folder.segments())?;
            }
        }
        // The catalog goes last: while it is bad, the next repair still knows not to trust it.
        for fault in faults.iter().rev() {
            match fault {
                Kind::Settings { .. } => move_aside(&database_files(&folder, SETTINGS_FILE), &aside)?,
                Kind::Catalog { .. } => renew_catalog(&folder, &aside).await?,
                Kind::Unknown(paths) => move_aside(paths, &aside)?,
                _ => {}
            }
        }
        let (documents, catalog) = (Documents::open(&folder).await?, Catalog::open(&folder).await?);
        let rules = Settings::load(documents.clone()).await?.rules();
        for fault in faults {
            let changes = match fault {
                Kind::Unlisted(segments) => segments.into_iter().map(|info| (Some(info), None)).collect(),
                Kind::Segment { sealed, lost_rows, .. } => {
                    let (old, new) = (sealed.segment.info.id, catalog.contents().await?.progress.next_segment_id());
                    vec![(rebuild(&folder, sealed, &lost_rows, new, &rules, &aside)?, Some(old))]
                }
                _ => Vec::new(),
            };
            for (added, removed) in changes {
                // Other segments may have copies of its tasks, which the store joins as it takes this one back.
                let passed_over = Vec::from_iter(added.as_ref().map(|info| info.id));
                catalog
                    .apply(&Change { added, removed: Vec::from_iter(removed), ..Change::default() }, &passed_over)
                    .await?;
            }
        }
        catalog.close().await;
        documents.close().await;
        EmbeddedStore::open(folder, rules, SealPolicy::default()).await?.close().await?;
        Ok(set_aside)
    }
}

/// Writes what is left of `sealed` as segment `id`, if anything is. The old file gets a second name in `aside`, and keeps
/// its first until the catalog has the new one: the start that ends the repair removes it.
fn rebuild(
    folder: &Folder,
    sealed: Sealed,
    lost_rows: &BTreeSet<u32>,
    id: u64,
    rules: &Arc<RuleBook>,
    aside: &Path,
) -> Result<Option<SegmentInfo>> {
    let (segments, old) = (folder.segments(), sealed.segment.info.id);
    let (whole, version) =
        (Sealed { dead: Arc::new(&*sealed.dead | lost_rows), ..sealed }, Version::new(Vec::new(), rules.clone()));
    let rebuilt = SegmentWriter::write(&segments, id, rules, |writer| {
        write_sealed(&[whole], &BTreeSet::new(), &version, writer).map(drop)
    })?;
    let files = numbered_files(&segments)?.into_iter().filter(|(id, _)| *id == old).map(|(_, path)| path);
    link_aside(&files.collect_vec(), aside)?;
    marks::withdraw(&segments, &[old])?;
    Ok(rebuilt)
}

/// Replaces the catalog, in one step, with one that has only the scores that the old one still gives.
async fn renew_catalog(folder: &Folder, aside: &Path) -> Result<()> {
    let staging = TempDir::new_in(folder.staging()).map_err(StoreError::io("write to", &folder.staging()))?;
    let (old, new) = (folder.catalog_database(), staging.path().join(CATALOG_FILE));
    let catalog = Catalog::open_at(&new).await?;
    catalog.put_scores(&Catalog::salvage_scores(folder).await, &[]).await?;
    // It empties the log into the one file that is moved.
    catalog.scrub().await?;
    catalog.close().await;
    let (database, logs): (Vec<_>, Vec<_>) =
        database_files(folder, CATALOG_FILE).into_iter().partition(|path| *path == old);
    link_aside(&database, aside)?;
    move_aside(&logs, aside)?;
    fs::rename(&new, &old).map_err(StoreError::io("replace", &old))?;
    sync_folder(folder.root())
}

fn database_files(folder: &Folder, file: &str) -> Vec<PathBuf> {
    let parts = ["-wal", "-shm", ""].map(|suffix| folder.root().join(format!("{file}{suffix}")));
    parts.into_iter().filter(|path| path.exists()).collect()
}

fn link_aside(paths: &[PathBuf], aside: &Path) -> Result<()> {
    for path in paths {
        Folder::create(aside)?;
        fs::hard_link(path, aside.join(path.file_name().unwrap_or_default())).map_err(StoreError::io("link", path))?;
        sync_folder(aside)?;
    }
    Ok(())
}

fn move_aside(paths: &[PathBuf], aside: &Path) -> Result<()> {
    link_aside(paths, aside)?;
    paths.iter().try_for_each(|path| remove(path).and_then(|()| path.parent().map_or(Ok(()), sync_folder)))
}
