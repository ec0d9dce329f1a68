//! Feeds tasks to a segment writer, from the open tasks or from older segments.

use std::collections::BTreeSet;
use std::sync::Arc;

use bytes::Bytes;
use rayon::prelude::*;
use wakeline_model::TaskKey;

use super::block::{MAX_BLOCK_TASKS, decode};
use super::open::OpenTask;
use super::segment::{Prepared, SegmentWriter};
use super::version::{Sealed, Version};
use crate::batch::encode;
use crate::{Result, RuleBook};

/// The writer is given this much at once, and sorts it. More would compress better, but it is all in memory, and
/// whoever reads tasks in order of time needs the records of a whole batch to fit in the cache.
const MAX_BATCH_TASKS: usize = 5 * MAX_BLOCK_TASKS;
const MAX_BATCH_BYTES: usize = 44 << 20;

struct Source<'a> {
    key: TaskKey,
    chunks: Vec<Bytes>,
    origin: Origin<'a>,
}

enum Origin<'a> {
    Open { task: &'a OpenTask, has_sealed_copy: bool },
    Sealed { loses_content: bool },
}

impl Source<'_> {
    fn prepare(self, rules: &RuleBook) -> Result<Prepared> {
        let Self { key, mut chunks, origin } = self;
        if let Origin::Sealed { loses_content: true } = origin {
            let kept = wakeline_analysis::without_content(&key, &decode(&chunks)?, rules.rules(&key.project));
            chunks = vec![encode(&kept)];
        }
        Prepared::new(&key, &chunks, |records| match origin {
            Origin::Open { task, has_sealed_copy } => task.digest_of(records, has_sealed_copy, rules).summary.clone(),
            Origin::Sealed { .. } => Arc::new(rules.summarise(&key, records)),
        })
    }
}

/// Returns the sealed rows that these tasks replace.
pub(super) fn write_open(
    tasks: &[Arc<OpenTask>],
    version: &Version,
    writer: &mut SegmentWriter,
) -> Result<Vec<(u64, u32)>> {
    let mut dead_rows = Vec::new();
    let sources = tasks.iter().map(|task| {
        let (chunks, place) = version.chunks(&task.key)?;
        let origin = Origin::Open { task, has_sealed_copy: place.is_some() };
        dead_rows.extend(place.map(|place| (place.segment.info.id, place.row)));
        Ok(Source { key: task.key.clone(), chunks, origin })
    });
    write_batches(sources, &version.rules, writer)?;
    Ok(dead_rows)
}

/// The segments are replaced whole, so no single row is.
pub(super) fn write_sealed(
    segments: &[Sealed],
    to_strip: &BTreeSet<u32>,
    version: &Version,
    writer: &mut SegmentWriter,
) -> Result<Vec<(u64, u32)>> {
    let live = segments.iter().flat_map(|Sealed { segment, dead, .. }| {
        (0..segment.info.task_count() as u32).filter(|row| !dead.contains(row)).map(|row| {
            let (key, chunks) = (segment.key(row)?, vec![segment.records(row)?]);
            Ok(Source { key, chunks, origin: Origin::Sealed { loses_content: to_strip.contains(&row) } })
        })
    });
    write_batches(live, &version.rules, writer).map(|()| Vec::new())
}

fn write_batches<'a>(
    mut sources: impl Iterator<Item = Result<Source<'a>>>,
    rules: &RuleBook,
    writer: &mut SegmentWriter,
) -> Result<()> {
    loop {
        let (mut batch, mut bytes) = (Vec::new(), 0);
        while batch.len() < MAX_BATCH_TASKS
            && bytes < MAX_BATCH_BYTES
            && let Some(source) = sources.next().transpose()?
        {
            bytes += source.chunks.iter().map(Bytes::len).sum::<usize>();
            batch.push(source);
        }
        if batch.is_empty() {
            return Ok(());
        }
        writer.add(batch.into_par_iter().map(|source| source.prepare(rules)).collect::<Result<_>>()?)?;
    }
}
