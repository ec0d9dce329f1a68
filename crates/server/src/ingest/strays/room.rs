//! The strays that wait, and which of them some new homes let go.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use wakeline_model::codec::{self, Damaged};
use wakeline_model::{Project, Record, TaskId, TaskKey, TaskRecords, Text, Timestamp};
use wakeline_store::{Documents, Kind, Mirrored, StoreError};
use xxhash_rust::xxh3::xxh3_128;

pub(super) const STRAYS: Kind = "stray";
pub(super) const MAX_WAIT: Duration = Duration::from_secs(10 * 60);
pub(super) const MAX_WAITING: usize = 10_000;
const MAX_WAITING_BYTES: usize = 64 << 20;

/// An anchor, and the task that has it.
pub(super) type Home = (Text, TaskKey);

pub(super) fn homes_in<'a>(key: &'a TaskKey, records: &'a [Record]) -> impl Iterator<Item = Home> {
    records.iter().map(|record| &record.step_id.0).chain([&key.task_id.0]).map(|id| (id.clone(), key.clone()))
}

/// What one request sent for one anchor. It is never changed, so no node can undo what another has added.
#[derive(Serialize, Deserialize)]
pub(super) struct Waiting {
    pub held_to: Option<Project>,
    pub anchor: TaskId,
    /// Where they go if their anchor never arrives.
    pub project: Project,
    since: Timestamp,
    /// In the stored form, as base64.
    records: String,
}

impl Waiting {
    fn new(held_to: Option<Project>, stray: &TaskRecords, since: Timestamp) -> Self {
        let encoded = codec::encode(stray.records.iter().map(|record| (record, Timestamp::default())));
        let TaskKey { project, task_id: anchor } = stray.key.clone();
        Self { held_to, anchor, project, since, records: BASE64_STANDARD.encode(encoded) }
    }

    /// The same for a request that is sent again.
    pub(super) fn key(&self) -> String {
        serde_json::json!([self.held_to, self.anchor, format!("{:032x}", xxh3_128(self.records.as_bytes()))])
            .to_string()
    }

    pub(super) fn is_overdue(&self, now: Timestamp) -> bool {
        self.since + MAX_WAIT <= now
    }

    pub(super) fn own_task(&self) -> Home {
        (self.anchor.0.clone(), TaskKey { project: self.project.clone(), task_id: self.anchor.clone() })
    }

    fn records(&self) -> Result<impl Iterator<Item = Record> + use<>, Damaged> {
        let mut received = Vec::new();
        codec::decode(&BASE64_STANDARD.decode(&self.records).map_err(|_| Damaged)?, &mut received)?;
        Ok(received.into_iter().map(|received| received.record))
    }
}

/// By the keys of their documents.
#[derive(Default)]
pub(super) struct Room(pub HashMap<String, Arc<Waiting>>);

impl Mirrored for Room {
    const KINDS: &'static [Kind] = &[STRAYS];

    async fn reload(&self, documents: &Documents) -> Result<Self, StoreError> {
        let mut room = HashMap::new();
        for key in documents.keys(STRAYS).await? {
            let waiting = match self.0.get(&key).cloned() {
                None => documents.get(STRAYS, &key).await?,
                known => known,
            };
            room.extend(waiting.map(|waiting| (key, waiting)));
        }
        Ok(Self(room))
    }
}

#[derive(Default)]
pub(super) struct Moves {
    pub placed: Vec<TaskRecords>,
    /// The keys of what waits no longer.
    pub released: Vec<String>,
    pub parked: Vec<Waiting>,
}

impl Room {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn has(&self, key: &str) -> bool {
        self.0.contains_key(key)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (&String, &Arc<Waiting>)> {
        self.0.iter()
    }

    /// Of two homes for an anchor, the later one counts. `redact` is given the records that have to wait.
    pub(super) fn plan(
        &self,
        held_to: &Option<Project>,
        mut homes: Vec<Home>,
        strays: Vec<TaskRecords>,
        now: Timestamp,
        redact: impl Fn(&mut [Record]),
    ) -> Result<Moves, Damaged> {
        let mut moves = Moves::default();
        let mut unplaced: HashMap<Text, TaskRecords> = HashMap::new();
        for TaskRecords { key, records } in strays {
            let anchor = key.task_id.0.clone();
            unplaced.entry(anchor).or_insert(TaskRecords { key, records: Vec::new() }).records.extend(records);
        }
        let own_part = self.iter().filter(|(_, waiting)| waiting.held_to == *held_to);
        let mut still_waiting = own_part.map(|(key, waiting)| (&waiting.anchor.0, (key, waiting))).into_group_map();
        while let Some((anchor, task)) = homes.pop() {
            let mut records = unplaced.remove(&anchor).map(|stray| stray.records).unwrap_or_default();
            for (key, waiting) in still_waiting.remove(&anchor).unwrap_or_default() {
                records.extend(waiting.records()?);
                moves.released.push(key.clone());
            }
            if !records.is_empty() {
                homes.extend(homes_in(&task, &records));
                moves.placed.push(TaskRecords { key: task, records });
            }
        }
        let sizes = still_waiting.values().flatten().map(|(_, waiting)| waiting.records.len());
        let (count, mut bytes) = (sizes.clone().count(), sizes.sum::<usize>());
        for mut stray in unplaced.into_values() {
            redact(&mut stray.records);
            let waiting = Waiting::new(held_to.clone(), &stray, now);
            bytes += waiting.records.len();
            if bytes <= MAX_WAITING_BYTES && count + moves.parked.len() < MAX_WAITING {
                moves.parked.push(waiting);
            } else {
                moves.placed.push(stray);
            }
        }
        Ok(moves)
    }
}
