//! Checks every file of a data folder that no server has open, and says what each fault affects.

mod repair;

use std::collections::BTreeSet;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{ConnectOptions, Connection};
use wakeline_model::TaskId;

use super::block::decode;
use super::catalog::{Catalog, Contents, Entry};
use super::damage::starts;
use super::segment::{Segment, SegmentInfo};
use super::version::Sealed;
use super::{journal, marks};
use crate::folder::{CATALOG_FILE, SETTINGS_FILE, numbered_files, short_name};
use crate::query::Rows;
use crate::{Folder, Result, StoreError};

const MAX_NAMED_TASKS: usize = 10;

/// What was found in a folder, which stays locked while this lives.
pub struct Inspection {
    pub segments: usize,
    pub sealed_tasks: usize,
    pub journal_files: usize,
    /// What is worth knowing, and is no fault.
    pub notes: Vec<String>,
    /// In the order in which they are repaired.
    pub faults: Vec<Fault>,
    folder: Folder,
}

/// It reads as what is wrong and what that affects.
pub struct Fault(Kind);

enum Kind {
    Settings {
        fault: &'static str,
    },
    Catalog {
        fault: &'static str,
    },
    /// Published segments that the catalog does not have.
    Unlisted(Vec<SegmentInfo>),
    /// Files of segments that the catalog does not have, and that do not describe themselves.
    Unknown(Vec<PathBuf>),
    Segment {
        sealed: Sealed,
        fault: &'static str,
        lost_rows: BTreeSet<u32>,
        lost_ids: Vec<TaskId>,
    },
    Journal {
        file: String,
        damaged_bytes: usize,
        undecodable: Vec<TaskId>,
    },
}

impl Inspection {
    /// Reads every byte, and changes no stored data.
    pub async fn of(root: &Path) -> Result<Self> {
        let (folder, mut faults) = (Folder::lock_existing(root)?, Vec::new());
        faults.extend(fault_of_database(&folder, SETTINGS_FILE).await?.map(|fault| Kind::Settings { fault }));
        let contents = match read_catalog(&folder).await {
            Err(StoreError::NeedsRepair { fault, .. }) => {
                faults.push(Kind::Catalog { fault });
                None
            }
            read => Some(read?),
        };
        tokio::task::spawn_blocking(|| Self::of_files(folder, contents, faults)).await?
    }

    fn of_files(folder: Folder, contents: Option<Contents>, mut faults: Vec<Kind>) -> Result<Self> {
        let has_catalog = contents.is_some();
        let Contents { mut segments, progress } = contents.unwrap_or_default();
        let mut others = numbered_files(&folder.segments())?;
        others.retain(|(id, _)| segments.binary_search_by_key(id, |entry| entry.info.id).is_err());
        let published: BTreeSet<u64> =
            others.iter().filter(|(_, path)| marks::is_one(path)).map(|(id, _)| *id).collect();
        // With a catalog to go by, files that were never published are the harmless leftovers of a crash.
        others.retain(|(id, _)| !has_catalog || published.contains(id));
        let mut unlisted = Vec::new();
        for id in others.iter().map(|(id, _)| *id).dedup() {
            match SegmentInfo::read(&folder.segments(), id) {
                Err(StoreError::DamagedFile { .. }) => {}
                info => unlisted.push(info?),
            }
        }
        others.retain(|(id, _)| unlisted.iter().all(|info| info.id != *id));
        segments.extend(unlisted.iter().cloned().map(Entry::from));
        faults.extend((!unlisted.is_empty()).then_some(Kind::Unlisted(unlisted)));
        faults.extend((!others.is_empty()).then(|| Kind::Unknown(others.into_iter().map(|(_, path)| path).collect())));

        let segment_count = segments.len();
        let sealed_tasks = segments.iter().map(|entry| entry.info.task_count() - entry.dead.len()).sum();
        // Each has a cache of its own, or they would push out each other's blocks while those are being read.
        let open = |Entry { info, dead, .. }| Sealed::new(Segment::new(folder.segments(), info, Arc::default()), dead);
        let damaged = segments.into_par_iter().filter_map(|listed| fault_of_segment(open(listed)).transpose());
        faults.extend(damaged.collect::<Result<Vec<_>>>()?);

        let mut journal = numbered_files(&folder.journal())?;
        journal.retain(|(number, _)| *number >= progress.journal_from);
        let mut notes = Vec::new();
        for (_, path) in &journal {
            let frames = journal::read(path)?;
            notes.extend(frames.note_on_end(path));
            faults.extend(fault_of_journal(path, frames));
        }
        Ok(Self {
            segments: segment_count,
            sealed_tasks,
            journal_files: journal.len(),
            notes,
            faults: faults.into_iter().map(Fault).collect(),
            folder,
        })
    }
}

async fn fault_of_database(folder: &Folder, file: &'static str) -> Result<Option<&'static str>> {
    if folder.lacks(file) {
        return Ok(Some("is missing"));
    }
    let check = async {
        let mut database = SqliteConnectOptions::new().filename(folder.root().join(file)).connect().await?;
        let verdict = sqlx::query_scalar::<_, String>("PRAGMA integrity_check(1)").fetch_one(&mut database).await;
        database.close().await?;
        verdict
    };
    match check.await.map_err(StoreError::in_database(file)) {
        Err(StoreError::NeedsRepair { fault, .. }) => Ok(Some(fault)),
        verdict => Ok((verdict? != "ok").then_some("is damaged")),
    }
}

async fn read_catalog(folder: &Folder) -> Result<Contents> {
    if let Some(fault) = fault_of_database(folder, CATALOG_FILE).await? {
        return Err(StoreError::NeedsRepair { file: CATALOG_FILE, fault });
    }
    let catalog = Catalog::open(folder).await?;
    let contents = catalog.scores().await.and(catalog.contents().await);
    catalog.close().await;
    contents
}

fn fault_of_segment(sealed: Sealed) -> Result<Option<Kind>> {
    let segment = &sealed.segment;
    let fault_of = |read: Result<()>| match read {
        Err(StoreError::DamagedFile { fault, .. }) => Ok(Some(fault)),
        Err(StoreError::Damaged(_)) => Ok(Some("it cannot be decoded")),
        read => read.map(|()| None),
    };
    let (mut fault, mut lost_rows, mut first) = (fault_of(segment.check())?, BTreeSet::new(), 0);
    fault_of(segment.salvage())?;
    // A block's records are read together, so they are lost together.
    for block in &segment.info.blocks {
        let rows = first..first + block.count(Rows::Tasks) as u32;
        first = rows.end;
        let read = |row| segment.key(row).and_then(|_| decode(&[segment.records(row)?])).map(drop);
        if let Some(of_block) = fault_of(rows.clone().try_for_each(read))? {
            fault.get_or_insert(of_block);
            lost_rows.extend(rows.filter(|row| !sealed.dead.contains(row)));
        }
    }
    let lost_ids =
        lost_rows.iter().take(MAX_NAMED_TASKS).filter_map(|&row| Some(segment.key(row).ok()?.task_id)).collect();
    Ok(fault.map(|fault| Kind::Segment { sealed, fault, lost_rows, lost_ids }))
}

fn fault_of_journal(path: &Path, journal::Frames { chunks, damaged_bytes, .. }: journal::Frames) -> Option<Kind> {
    let undecodable = chunks.into_iter().filter(|chunk| decode(std::slice::from_ref(&chunk.bytes)).is_err());
    let undecodable = undecodable.map(|chunk| chunk.key.task_id).unique().collect_vec();
    let is_sound = damaged_bytes == 0 && undecodable.is_empty();
    (!is_sound).then(|| Kind::Journal { file: short_name(path), damaged_bytes, undecodable })
}

impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Kind::Settings { fault } => write!(out, "{SETTINGS_FILE} {fault}, so the server does not start."),
            Kind::Catalog { fault } => {
                write!(out, "{CATALOG_FILE} {fault}. It lists the segments and holds the scores.")
            }
            Kind::Unlisted(segments) => {
                let ids = segments.iter().map(|info| info.id).join(", ");
                write!(out, "The catalog does not list these segments, so the server does not start: {ids}.")
            }
            Kind::Unknown(paths) => {
                write!(
                    out,
                    "Nothing says what these files hold: {}.",
                    paths.iter().map(|path| short_name(path)).join(", ")
                )
            }
            Kind::Segment { sealed, fault, lost_ids, .. } => {
                let (file, info, tasks) =
                    (short_name(sealed.segment.path()), &sealed.segment.info, sealed.live_tasks());
                let ((first, last), projects) = (starts(info), info.rules.keys().join(", "));
                write!(
                    out,
                    "{file} is damaged: {fault}. Tasks in it: {tasks}, of {projects}, started from {first} to {last}."
                )?;
                name_tasks(out, "Those that cannot be read include", lost_ids)
            }
            Kind::Journal { file, damaged_bytes, undecodable } => {
                write!(out, "{file} is damaged.")?;
                if *damaged_bytes > 0 {
                    write!(out, " The requests in {damaged_bytes} of its bytes cannot be read.")?;
                }
                name_tasks(out, "Some records cannot be decoded, of tasks that include", undecodable)
            }
        }
    }
}

fn name_tasks(out: &mut fmt::Formatter<'_>, lead: &str, ids: &[TaskId]) -> fmt::Result {
    if ids.is_empty() { Ok(()) } else { write!(out, " {lead} {}.", ids.iter().take(MAX_NAMED_TASKS).join(", ")) }
}
