//! Deletes tasks, or their content, down to the bytes.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use wakeline_model::{Score, TaskKey, Timestamp};

use super::Shared;
use super::catalog::Change;
use super::damage::starts;
use super::maintenance::Maintenance;
use super::phase::Phase;
use super::reader::EmbeddedReader;
use super::scan::task_key;
use super::version::Sealed;
use crate::query::{Predicate, Rows, Selection};
use crate::{Erase, Result};

#[derive(Default)]
struct Found {
    /// By segment.
    rows: BTreeMap<u64, BTreeSet<u32>>,
    /// The segments that still have the bytes of an earlier copy of one of those.
    with_earlier_copies: Vec<u64>,
    with_scores: Vec<TaskKey>,
    has_open_tasks: bool,
}

/// Sealed tasks go first, since that frees the disk that sealing the open ones may need.
pub(super) async fn run(shared: &Shared, selection: Selection, what: Erase, now: Timestamp) -> Result<u64> {
    let mut maintenance = shared.maintenance.lock().await;
    maintenance.finish_publishing(shared).await?;
    let selection = what.among(selection);
    if what.takes_waiting_scores(&selection) {
        shared.scores.lock().await.remove_waiting(&selection, &shared.catalog).await?;
    }
    let mut erased = 0;
    if what == Erase::Tasks {
        let (reader, selection) = (shared.reader(now).await?, selection.clone());
        let search = move || reader.version.around_damage(|| find_expired_damage(&reader, &selection));
        erased += erase_found(shared, &mut maintenance, tokio::task::spawn_blocking(search).await??, what).await?;
    }
    for is_last_pass in [false, true] {
        let (reader, selection) = (shared.reader(now).await?.around_damage(), selection.clone());
        let take_reopened = is_last_pass && what == Erase::Tasks;
        let search = move || reader.version.around_damage(|| find(&reader, &selection, take_reopened));
        let found = tokio::task::spawn_blocking(search).await??;
        // While content is dropped, a late record can move a task to a new segment.
        let (has_open_tasks, may_have_moved) = (found.has_open_tasks, what == Erase::Content && !found.rows.is_empty());
        erased += erase_found(shared, &mut maintenance, found, what).await?;
        if is_last_pass || !(has_open_tasks || may_have_moved) {
            break;
        }
        if has_open_tasks {
            maintenance.seal(shared).await?;
        }
    }
    shared.current.get().require(&selection)?;
    Ok(erased)
}

/// Returns how many tasks there were.
async fn erase_found(shared: &Shared, maintenance: &mut Maintenance, found: Found, what: Erase) -> Result<u64> {
    if found.rows.is_empty() {
        return Ok(0);
    }
    let tasks = found.rows.values().map(|rows| rows.len() as u64).sum();
    shared.folder.release_reserve();
    let done = erase_sealed(shared, maintenance, found, what).await;
    shared.folder.keep_reserve();
    done.map(|()| tasks)
}

async fn erase_sealed(shared: &Shared, maintenance: &mut Maintenance, found: Found, what: Erase) -> Result<()> {
    let _phase = Phase::begin("erasing");
    let first = Change { to_purge: found.with_earlier_copies, erases: true, ..Change::default() };
    match what {
        Erase::Tasks => {
            // Before the tasks, so that a crash in between leaves nothing that a second try would miss.
            shared.scores.lock().await.remove(&found.with_scores, &shared.catalog).await?;
            // Dropping whole segments is a tiny write, and frees the disk that the rest may need.
            let sealed = shared.current.get().sealed.clone();
            let is_whole = |sealed: &&Sealed| {
                found.rows.get(&sealed.segment.info.id).is_some_and(|rows| rows.len() == sealed.live_tasks())
            };
            let removed: Vec<u64> = sealed.iter().filter(is_whole).map(|sealed| sealed.segment.info.id).collect();
            drop(sealed);
            let rest = || found.rows.iter().filter(|(id, _)| !removed.contains(id));
            let dead_rows = rest().flat_map(|(&id, rows)| rows.iter().map(move |&row| (id, row))).collect();
            let second =
                Change { dead_rows, to_purge: rest().map(|(&id, _)| id).collect(), erases: true, ..Change::default() };
            maintenance.publish(shared, Change { removed, ..first }).await?;
            maintenance.publish(shared, second).await?;
        }
        Erase::Content => {
            maintenance.publish(shared, first).await?;
            for (id, rows) in found.rows {
                maintenance.seal_if_due(shared).await?;
                maintenance.rewrite(shared, vec![id], rows).await?;
            }
        }
    }
    while shared.current.get().sound().any(|sealed| sealed.must_purge) {
        maintenance.compact_once(shared).await?;
        maintenance.seal_if_due(shared).await?;
    }
    Ok(())
}

/// With `take_reopened`, the sealed copy of an open task counts too: its newer records came after the order to erase.
fn find(reader: &EmbeddedReader, selection: &Selection, take_reopened: bool) -> Result<Found> {
    let (version, predicate) = (&reader.version, selection.predicate());
    let mut found = Found::default();
    for block in reader.blocks_of(selection)? {
        for row in
            reader.scan_block(&*block).select(&predicate, Rows::Tasks)?.iter().flat_map(|rows| rows.set_indices())
        {
            let key = task_key(&*block, row)?;
            let place = match block.sealed_at() {
                Some((segment, first_row)) => Some((segment, first_row + row as u32)),
                None if take_reopened => version.place(&key)?.map(|place| (place.segment.info.id, place.row)),
                None => None,
            };
            found.has_open_tasks |= block.sealed_at().is_none();
            if let Some((segment, row)) = place {
                found.rows.entry(segment).or_default().insert(row);
                if !reader.scores.of(&key.project, &key.task_id).is_empty() {
                    found.with_scores.push(key);
                }
            }
        }
    }
    if found.rows.is_empty() {
        return Ok(found);
    }
    for Sealed { segment, dead, .. } in version.sound() {
        for &row in dead.iter() {
            let place = version.place(&segment.key(row)?)?;
            if place
                .is_some_and(|live| found.rows.get(&live.segment.info.id).is_some_and(|rows| rows.contains(&live.row)))
            {
                found.with_earlier_copies.push(segment.info.id);
                break;
            }
        }
    }
    Ok(found)
}

/// A damaged segment need not be read to know that all its tasks are too old. Their keys may be out of reach, so their
/// scores are those whose task is nowhere else, and any dead row of an older segment may be an earlier copy.
fn find_expired_damage(reader: &EmbeddedReader, selection: &Selection) -> Result<Found> {
    let (version, mut found) = (&reader.version, Found::default());
    let Selection { scope, from: None, to: Some(to), filter } = selection else { return Ok(found) };
    let (expired, others): (Vec<_>, Vec<_>) = version.damaged().map(|(sealed, _)| sealed).partition(|sealed| {
        let info = &sealed.segment.info;
        *filter == Predicate::TRUE && starts(info).1 < *to && info.rules.keys().all(|project| scope.includes(project))
    });
    let Some(newest) = expired.last().map(|sealed| sealed.segment.info.id) else { return Ok(found) };
    found.rows = expired.iter().map(|sealed| (sealed.segment.info.id, sealed.live_rows().collect())).collect();
    let with_dead_rows = version.sound().filter(|sealed| !sealed.dead.is_empty()).map(|sealed| sealed.segment.info.id);
    found.with_earlier_copies = with_dead_rows.filter(|id| *id < newest).collect();
    let key_of = |score: &Score| Some(TaskKey { project: score.project.clone()?, task_id: score.task_id.clone()? });
    for key in reader.scores.all().filter_map(key_of).sorted().dedup() {
        let is_elsewhere = version.open_task(&key).is_some()
            || version.place(&key)?.is_some()
            || others.iter().any(|sealed| sealed.may_hold_task(&key));
        if !is_elsewhere && scope.includes(&key.project) {
            found.with_scores.push(key);
        }
    }
    Ok(found)
}
