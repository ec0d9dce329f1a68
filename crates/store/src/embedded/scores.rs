//! Scores, which are kept apart from tasks. Each waits until what it judges has arrived, and is then placed.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use wakeline_model::{Project, Score, TaskId, TaskKey, Text, Timestamp};

use super::catalog::{Catalog, StoredScore};
use super::scan::find_steps;
use super::version::Version;
use crate::Result;
use crate::placement::{Targets, Wanted};
use crate::query::{Scope, Selection};
use crate::table::StepColumn;

/// Scores of traces that their senders sampled away wait for ever, so past this many the oldest are dropped.
const MAX_WAITING: usize = 100_000;

/// The placed scores, as queries see them.
#[derive(Clone, Default)]
pub(super) struct Scores {
    /// Oldest first.
    by_task: HashMap<TaskId, Vec<Arc<StoredScore>>>,
    /// Lets a query skip the scores when it asks for a name that none has.
    names: HashSet<Text>,
}

impl Scores {
    pub(super) fn of<'a>(&'a self, project: &str, task_id: &str) -> Vec<&'a Score> {
        let scores = self.by_task.get(task_id).into_iter().flatten().map(|stored| &stored.score);
        scores.filter(|score| score.project.as_deref() == Some(project)).collect()
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &Score> {
        self.by_task.values().flatten().map(|stored| &stored.score)
    }

    pub(super) fn names(&self) -> &HashSet<Text> {
        &self.names
    }

    fn remove(&mut self, stored: &StoredScore) {
        if let Entry::Occupied(mut of_task) = self.by_task.entry(stored.score.task_id.clone().unwrap_or_default()) {
            of_task.get_mut().retain(|other| other.arrival != stored.arrival);
            if of_task.get().is_empty() {
                of_task.remove();
            }
        }
    }
}

/// A score's id is unique within the project that it names, or is placed in.
type ScoreKey = (Option<Project>, Text);

fn key_of(score: &Score) -> ScoreKey {
    (score.project.clone(), score.score_id.clone())
}

#[derive(Default)]
pub(super) struct Ledger {
    /// Scores are read when first needed, and not at start-up.
    is_loaded: bool,
    last_arrival: i64,
    placed: Arc<Scores>,
    placed_by_key: HashMap<ScoreKey, Arc<StoredScore>>,
    waiting: HashMap<ScoreKey, Waiting>,
    /// No waiting score has its target in this version.
    settled_for: Option<u64>,
    /// What the catalog has yet to be told: scores that were placed, and the arrivals of those that are gone.
    unsaved: (Vec<StoredScore>, Vec<i64>),
}

#[derive(Clone)]
struct Waiting {
    stored: Arc<StoredScore>,
    /// Its target is in no segment up to this one.
    searched_through: u64,
}

impl Ledger {
    /// Returns once `scores` are on disk.
    pub(super) async fn add(&mut self, scores: Vec<Score>, catalog: &Catalog) -> Result<()> {
        self.load(catalog).await?;
        let numbered = (self.last_arrival + 1..).zip(scores);
        let scores: Vec<_> =
            numbered.map(|(arrival, score)| StoredScore { arrival, is_placed: false, score }).collect();
        let mut latest = HashMap::default();
        let mut replaced = Vec::new();
        for stored in &scores {
            let key = key_of(&stored.score);
            let waiting = self.waiting.get(&key).map(|waiting| waiting.stored.arrival);
            replaced.extend(latest.insert(key, stored.arrival).or(waiting));
        }
        self.last_arrival += scores.len() as i64;
        catalog.put_scores(&scores, &replaced).await?;
        scores.into_iter().for_each(|stored| self.wait(stored));
        Ok(())
    }

    /// Places every waiting score whose target is in `version`.
    pub(super) async fn settle(&mut self, version: &Arc<Version>, catalog: &Catalog) -> Result<Arc<Scores>> {
        self.load(catalog).await?;
        if !self.waiting.is_empty() && self.settled_for != Some(version.number) {
            let (waiting, searched) = (self.waiting.values().cloned().collect::<Vec<_>>(), version.clone());
            let found =
                tokio::task::spawn_blocking(move || searched.around_damage(|| find_targets(&waiting, &searched)))
                    .await??;
            for (key, stored) in found {
                self.waiting.remove(&key);
                let replaced = self.place(stored.clone());
                self.unsaved.0.push(stored);
                self.unsaved.1.extend(replaced);
            }
            let newest = version.sound_through();
            self.waiting.values_mut().for_each(|waiting| waiting.searched_through = newest);
            self.settled_for = Some(version.number);
            self.drop_oldest_waiting();
            // This only spares the next start the same search, so a full disk must not fail the read.
            if let Err(error) = self.save(catalog).await {
                tracing::warn!(
                    error = &error as &dyn std::error::Error,
                    "cannot note which tasks some scores belong to"
                );
            }
        }
        Ok(self.placed.clone())
    }

    /// Deletes the scores of these tasks.
    pub(super) async fn remove(&mut self, tasks: &[TaskKey], catalog: &Catalog) -> Result<()> {
        let of_task = |key: &TaskKey| {
            let scores = self.placed.by_task.get(&key.task_id).into_iter().flatten();
            scores.filter(|stored| stored.score.project.as_ref() == Some(&key.project)).cloned().collect::<Vec<_>>()
        };
        let doomed: Vec<_> = tasks.iter().flat_map(of_task).collect();
        self.delete(&doomed, catalog).await?;
        for stored in doomed {
            self.placed_by_key.remove(&key_of(&stored.score));
            Arc::make_mut(&mut self.placed).remove(&stored);
        }
        Ok(())
    }

    /// Deletes the waiting scores that were made in the selection's range, for its projects.
    pub(super) async fn remove_waiting(&mut self, selection: &Selection, catalog: &Catalog) -> Result<()> {
        self.load(catalog).await?;
        let is_doomed = |Waiting { stored, .. }: &Waiting| {
            let range = selection.from.unwrap_or(Timestamp::MIN)..selection.to.unwrap_or(Timestamp::MAX);
            range.contains(&stored.score.created_at)
                && selection.scope.includes(stored.score.project.as_ref().unwrap_or(&Project::DEFAULT))
        };
        let doomed: Vec<_> =
            self.waiting.values().filter(|waiting| is_doomed(waiting)).map(|waiting| waiting.stored.clone()).collect();
        self.delete(&doomed, catalog).await?;
        self.waiting.retain(|_, waiting| !is_doomed(waiting));
        Ok(())
    }

    async fn delete(&mut self, scores: &[Arc<StoredScore>], catalog: &Catalog) -> Result<()> {
        if !scores.is_empty() {
            self.save(catalog).await?;
            catalog.put_scores(&[], &scores.iter().map(|stored| stored.arrival).collect_vec()).await?;
            catalog.scrub().await?;
        }
        Ok(())
    }

    async fn save(&mut self, catalog: &Catalog) -> Result<()> {
        let (placed, gone) = &self.unsaved;
        if !(placed.is_empty() && gone.is_empty()) {
            catalog.put_scores(placed, gone).await?;
            self.unsaved = Default::default();
        }
        Ok(())
    }

    fn drop_oldest_waiting(&mut self) {
        let excess = self.waiting.len().saturating_sub(MAX_WAITING);
        if let Some(last) = self.waiting.values().map(|waiting| waiting.stored.arrival).k_smallest(excess).next_back() {
            tracing::warn!("dropped the {excess} scores that have waited longest for a task that never came");
            let dropped = self.waiting.extract_if(|_, waiting| waiting.stored.arrival <= last);
            self.unsaved.1.extend(dropped.map(|(_, waiting)| waiting.stored.arrival));
        }
    }

    async fn load(&mut self, catalog: &Catalog) -> Result<()> {
        if !self.is_loaded {
            for stored in catalog.scores().await? {
                self.last_arrival = stored.arrival;
                if stored.is_placed {
                    let replaced = self.place(stored);
                    self.unsaved.1.extend(replaced);
                } else {
                    self.wait(stored);
                }
            }
            self.is_loaded = true;
        }
        Ok(())
    }

    fn wait(&mut self, stored: StoredScore) {
        self.waiting.insert(key_of(&stored.score), Waiting { stored: Arc::new(stored), searched_through: 0 });
        self.settled_for = None;
    }

    /// Of two scores with one key, the later to arrive stays. Returns the arrival of the other.
    fn place(&mut self, stored: StoredScore) -> Option<i64> {
        let (key, stored) = (key_of(&stored.score), Arc::new(stored));
        if self.placed_by_key.get(&key).is_some_and(|rival| rival.arrival > stored.arrival) {
            return Some(stored.arrival);
        }
        let placed = Arc::make_mut(&mut self.placed);
        let replaced = self.placed_by_key.insert(key, stored.clone());
        if let Some(old) = &replaced {
            placed.remove(old);
        }
        placed.names.insert(stored.score.name.clone());
        let of_task = placed.by_task.entry(stored.score.task_id.clone().unwrap_or_default()).or_default();
        let age = |stored: &StoredScore| (stored.score.created_at, stored.arrival);
        of_task.insert(of_task.partition_point(|other| age(other) < age(&stored)), stored);
        replaced.map(|old| old.arrival)
    }
}

/// The scores whose targets are there, filled in, each with the key that it waited under.
fn find_targets(waiting: &[Waiting], version: &Arc<Version>) -> Result<Vec<(ScoreKey, StoredScore)>> {
    let mut found = Vec::new();
    let alike = waiting
        .iter()
        .map(|each| ((&each.stored.score.project, each.searched_through), &*each.stored))
        .into_group_map();
    for ((project, skip_through), scores) in alike {
        let scope = Scope::from(project.clone());
        let wanted = Wanted::by(scores.iter().map(|stored| &stored.score));
        let steps = |column, ids: &HashSet<Text>| {
            find_steps(version, &scope, column, &ids.iter().map(Text::as_str).collect(), skip_through)
        };
        let tasks = wanted.task_ids.iter().map(|id| Ok((id.clone(), version.find(&TaskId(id.clone()), skip_through)?)));
        let targets = Targets {
            tasks: tasks.collect::<Result<_>>()?,
            steps: steps(StepColumn::StepId, &wanted.step_ids)?,
            responses: steps(StepColumn::ResponseId, &wanted.response_ids)?,
        };
        found.extend(scores.iter().filter_map(|StoredScore { arrival, score, .. }| {
            Some((key_of(score), StoredScore { arrival: *arrival, is_placed: true, score: targets.place(score)? }))
        }));
    }
    Ok(found)
}
