//! Writes a segment. Sealing, compaction and re-pricing all come through here.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use foldhash::HashMap;
use itertools::Itertools;
use rayon::prelude::*;
use wakeline_model::search::{Word, words_of};
use wakeline_model::{RecordSet, Summary, TaskKey};

use super::file::{self, FileWriter, Name};
use super::piece::PieceWriter;
use super::postings::Postings;
use super::{SegmentInfo, columns, records};
use crate::batch::encode;
use crate::embedded::block::{BlockInfo, MAX_BLOCK_TASKS, Rowset, StoredColumn, decode};
use crate::folder::{discard, sync_folder};
use crate::{Result, RuleBook};

/// Bounds the time that reading one task's records takes.
const MAX_BLOCK_BYTES: usize = 16 << 20;
/// Encoding and indexing such a task at the same time would take too much memory.
const HUGE_TASK_WORDS: usize = 1_000_000;

/// All that a segment keeps of one task.
pub(in crate::embedded) struct Prepared {
    summary: Arc<Summary>,
    records: Bytes,
    words: Vec<Word>,
}

impl Prepared {
    /// `summarise` must follow the rules of the segment's writer.
    pub(in crate::embedded) fn new(
        key: &TaskKey,
        chunks: &[Bytes],
        summarise: impl FnOnce(&RecordSet) -> Arc<Summary>,
    ) -> Result<Self> {
        let records = decode(chunks)?;
        Ok(Self {
            summary: summarise(&records),
            words: words_of(&key.task_id, &records),
            // Encoding several chunks as one is what stores a text once for the whole task.
            records: match chunks {
                [only] => only.clone(),
                _ => encode(&records),
            },
        })
    }
}

pub(in crate::embedded) struct SegmentWriter<'a> {
    info: SegmentInfo,
    folder: &'a Path,
    rules: &'a RuleBook,
    file: FileWriter,
    postings: Postings,
}

impl<'a> SegmentWriter<'a> {
    /// Calls `fill`, and returns once the file is on disk. `None` if it wrote no task. Only a whole segment leaves a file.
    pub(in crate::embedded) fn write(
        folder: &'a Path,
        id: u64,
        rules: &'a RuleBook,
        fill: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<Option<SegmentInfo>> {
        let written =
            Self::create(folder, id, rules).and_then(|mut writer| fill(&mut writer).and_then(|()| writer.finish()));
        if !matches!(written, Ok(Some(_))) {
            discard(&file::path(folder, id));
        }
        written
    }

    fn create(folder: &'a Path, id: u64, rules: &'a RuleBook) -> Result<Self> {
        let info = SegmentInfo { id, blocks: Vec::new(), record_bytes: 0, rules: BTreeMap::new() };
        Ok(Self { info, folder, rules, file: FileWriter::create(folder, id)?, postings: Postings::default() })
    }

    /// Writes them as whole blocks, in an order of its own.
    pub(in crate::embedded) fn add(&mut self, mut tasks: Vec<Prepared>) -> Result<()> {
        for Prepared { summary, records, .. } in &tasks {
            let project = &summary.task.project;
            self.info.rules.entry(project.clone()).or_insert_with(|| self.rules.fingerprint(project));
            self.info.record_bytes += records.len();
        }
        put_alike_together(&mut tasks);
        let words = tasks.iter_mut().map(|task| std::mem::take(&mut task.words)).collect_vec();
        let has_huge_task = words.iter().any(|words| words.len() > HUGE_TASK_WORDS);
        let encode = || into_blocks(tasks).into_par_iter().map(encode_block).collect::<Result<Vec<_>>>();
        let index = || words.into_iter().for_each(|words| self.postings.push(&words));
        let (blocks, ()) = if has_huge_task { (encode(), index()) } else { rayon::join(encode, index) };
        for (info, pieces) in blocks? {
            self.info.blocks.push(info);
            pieces.iter().try_for_each(|(name, piece)| self.file.add(*name, piece))?;
        }
        Ok(())
    }

    fn finish(self) -> Result<Option<SegmentInfo>> {
        if self.info.blocks.is_empty() {
            return Ok(None);
        }
        self.file.finish(&self.info, &self.postings.pieces())?;
        sync_folder(self.folder)?;
        Ok(Some(self.info))
    }
}

/// Tasks of one name and a like goal share most of their texts and words, which are then cheap to store again.
/// The turns of a session resend each other, so they stay with the first.
fn put_alike_together(tasks: &mut [Prepared]) {
    let mut first_goals = HashMap::default();
    tasks.sort_by_cached_key(|Prepared { summary, .. }| {
        let (task, goal) = (&summary.task, || summary.task.goal.clone());
        let first_goal = task.session_id.clone().map(|id| first_goals.entry(id).or_insert_with(goal).clone());
        (task.project.clone(), task.name.clone(), first_goal.unwrap_or_else(goal), task.session_id.clone())
    });
}

fn into_blocks(tasks: Vec<Prepared>) -> Vec<Vec<Prepared>> {
    let next_block = |tasks: &mut std::vec::IntoIter<Prepared>| {
        let mut bytes = 0;
        let has_room = |task: &Prepared| {
            bytes += task.records.len();
            bytes < MAX_BLOCK_BYTES
        };
        Some(tasks.take(MAX_BLOCK_TASKS).take_while_inclusive(has_room).collect_vec()).filter(|block| !block.is_empty())
    };
    tasks.into_iter().batching(next_block).collect()
}

fn encode_block(tasks: Vec<Prepared>) -> Result<(BlockInfo, Vec<(Name, PieceWriter)>)> {
    let (summaries, records): (_, Vec<_>) = tasks.into_iter().map(|task| (task.summary, task.records)).unzip();
    let (rows, all) = (Rowset::new(summaries), StoredColumn::all());
    let (info, arrays) =
        (rows.info(), all.iter().map(|&column| (column, rows.column(column))).collect::<HashMap<_, _>>());
    drop(rows);
    let array = |column| Ok(arrays[&column].clone());
    let (tables, records) = rayon::join(
        || {
            all.iter()
                .map(|&column| Ok((columns::name(column), columns::write(column, &array)?)))
                .collect::<Result<Vec<_>>>()
        },
        || records::write(records, &array),
    );
    Ok((info, tables?.into_iter().chain([(records::NAME, records?)]).collect()))
}
