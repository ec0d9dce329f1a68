//! Which tasks, and whose content, a store lets go of: by age, by sampling, and to stay within a disk budget.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use wakeline_model::{FindingKind, Outcome, Project, Retention, Sampling, Timestamp, score_names};

use crate::conditions::{self, AllSettings, outcome_in};
use crate::query::{Aggregate, Comparison, Field, Predicate, Scope, Selection, Statistic, Top};
use crate::table::{TaskColumn, micros};
use crate::{Erase, Reader, Result, Settings, Store};

const SAMPLED: &str = "sampled";
const HOURS_A_DAY: f64 = 24.0;

/// Each task is considered once, since the percentiles that make it slow or dear move a little all the time.
#[derive(Serialize, Deserialize)]
struct Sampled {
    by: Sampling,
    /// Tasks last heard from before this have been considered.
    until: Timestamp,
}

fn hours_before(now: Timestamp, hours: f64) -> Timestamp {
    now - Duration::try_from_secs_f64(hours * 3600.0).unwrap_or(Duration::MAX)
}

fn received(comparison: Comparison, instant: Timestamp) -> Predicate {
    Field::from(TaskColumn::LastReceivedAt).compare(comparison, micros(instant) as f64)
}

/// `None` if a damaged file held up its own tasks. The store has told of it, and a later round takes them.
async fn erase(store: &dyn Store, selection: Selection, what: Erase, now: Timestamp) -> Result<Option<u64>> {
    match store.erase(selection, what, now).await {
        Err(crate::StoreError::OutOfService(_)) => Ok(None),
        erased => erased.map(Some),
    }
}

/// Applies every project's retention and sampling, as they stand at `now`.
pub async fn apply(store: &dyn Store, settings: &Settings, now: Timestamp) -> Result<()> {
    let all = settings.all();
    for (project, Retention { task_days, content_days, sampling }) in
        all.iter().map(|(name, own)| (name, own.retention))
    {
        let whole = Selection { scope: Scope::One(project.clone()), ..Selection::default() };
        for (days, what) in [(task_days, Erase::Tasks), (content_days, Erase::Content)] {
            let Some(cutoff) = days.map(|days| hours_before(now, days * HOURS_A_DAY)) else { continue };
            erase(store, Selection { to: Some(cutoff), ..whole.clone() }, what, now).await?;
            // A sender's clock may have dated a task in the future.
            erase(store, whole.and(received(Comparison::Below, cutoff)), what, now).await?;
        }
        if let Some(sampling) = sampling {
            let done = settings.documents().get::<Sampled>(SAMPLED, project).await?.filter(|done| done.by == sampling);
            let until = hours_before(now, sampling.after_hours);
            let due = Predicate::all([
                received(Comparison::AtLeast, done.map_or(Timestamp::MIN, |done| done.until)),
                received(Comparison::Below, until),
                Field::Lottery.compare(Comparison::AtLeast, sampling.keep_share),
                ordinary(store, project, &all, now).await?,
            ]);
            if erase(store, whole.and(due), Erase::Content, now).await?.is_some() {
                settings.documents().put(SAMPLED, project, &Sampled { by: sampling, until }).await?;
            }
        }
    }
    Ok(())
}

async fn ordinary(store: &dyn Store, project: &Project, settings: &AllSettings, now: Timestamp) -> Result<Predicate> {
    const MAX_AGENTS: usize = 100;
    let (agent, measured) =
        (Field::from(TaskColumn::Agent), [TaskColumn::DurationMs, TaskColumn::CostUsd].map(Field::from));
    let query = Aggregate {
        selection: Selection {
            scope: Scope::One(project.clone()),
            filter: conditions::ended(),
            ..Selection::default()
        },
        measures: measured
            .clone()
            .map(Statistic::Percentiles)
            .into_iter()
            .chain([Statistic::Rows])
            .map(Into::into)
            .collect(),
        group_by: Some(agent.clone()),
        top: Some(Top { by: measured.len(), groups: MAX_AGENTS }),
        ..Aggregate::default()
    };
    let by_agent = store.read_around_damage(now).await?.aggregate(query).await?.groups;
    // The tasks of an agent that is too rare to be among these are never ordinary.
    let usual_for_its_agent = by_agent.iter().map(|group| {
        let is_agent = group.label.as_ref().map_or(!agent.clone().is_present(), |name| agent.clone().is(name));
        let limits = measured
            .iter()
            .zip(&group.values)
            .filter_map(|(field, value)| Some(!field.clone().above(value.percentiles().p90?)));
        Predicate::all(limits.chain([is_agent]))
    });
    let says_no = |score: Field| score.compare(Comparison::Below, 0.5);
    let remarkable = [
        Field::from(TaskColumn::FindingKinds).is_present(),
        conditions::has_finding(FindingKind::OverBudget, settings),
        conditions::has_finding(FindingKind::LlmTimeout, settings),
        conditions::hallucinated(),
        says_no(conditions::feedback(settings)),
        says_no(Field::Score(score_names::GOAL_MET.into())),
        Predicate::has_step(says_no(Field::StepScore(score_names::TOOL_USEFUL.into()))),
        Predicate::has_step(conditions::step_scored_wrong_tool()),
    ];
    Ok(Predicate::all([
        outcome_in(&[Outcome::Completed]),
        !Predicate::any(remarkable),
        Predicate::any(usual_for_its_agent),
    ]))
}

/// Deletes the oldest tasks of all projects until the store takes no more than `bytes`. Returns how many.
pub async fn keep_within(store: &dyn Store, bytes: u64, now: Timestamp) -> Result<u64> {
    // The journal is not compressed, so sealing it may be all that is needed. A full disk may not allow that.
    if store.usage().await.is_ok_and(|usage| usage.disk_bytes > bytes && usage.journal_bytes > bytes / 20)
        && let Err(error) = store.tidy().await
    {
        tracing::warn!(error = &error as &dyn std::error::Error, "cannot seal before applying the disk budget");
    }
    let mut deleted = 0;
    loop {
        let usage = store.usage().await?;
        // Only what deleting a task frees is weighed, and tasks always get half, or the rest could push them all out.
        let (sealed_bytes, bytes) = (usage.segment_bytes, bytes.saturating_sub(usage.database_bytes).max(bytes / 2));
        if sealed_bytes <= bytes {
            return Ok(deleted);
        }
        // Tasks differ in size, so a round takes at most a quarter; and at least a twentieth, so that rounds are rare.
        let share = (1.0 - bytes as f64 / sealed_bytes as f64).clamp(0.05, 0.25);
        let oldest = oldest(&*store.read_around_damage(now).await?, share).await?;
        match erase(store, oldest, Erase::Tasks, now).await? {
            None | Some(0) => return Ok(deleted),
            Some(tasks) => deleted += tasks,
        }
    }
}

/// The tasks that started first, at least `share` of all and as few more as can be.
async fn oldest(reader: &dyn Reader, share: f64) -> Result<Selection> {
    let before = |micros: i64| Selection {
        scope: Scope::All,
        to: Some(Timestamp::from_nanos(micros * 1000)),
        ..Selection::default()
    };
    let count = async |selection| {
        let query = Aggregate { selection, measures: vec![Statistic::Rows.into()], ..Aggregate::default() };
        Result::<f64>::Ok(reader.aggregate(query).await?.total[0].count())
    };
    let (mut too_early, mut enough) = (micros(Timestamp::MIN), micros(Timestamp::MAX));
    let wanted = count(before(enough)).await? * share;
    while enough - too_early > 1 {
        let middle = too_early.midpoint(enough);
        if count(before(middle)).await? >= wanted { enough = middle } else { too_early = middle }
    }
    Ok(before(enough))
}
