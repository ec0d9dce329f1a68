//! The SQLite database that says which segments exist and which journal files still count. It holds scores too.
//!
//! SQLite does not notice a changed byte within a value, so every row is a key, some JSON, and a checksum of the two.

use std::collections::BTreeSet;
use std::path::Path;

use itertools::Itertools;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sqlx::{SqliteConnection, SqlitePool};
use wakeline_model::Score;
use wakeline_model::codec::Damaged;

use super::segment::SegmentInfo;
use crate::documents::{copy_sqlite, open_sqlite, scrub_sqlite, to_json};
use crate::folder::CATALOG_FILE;
use crate::{Folder, Result, StoreError};

const SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS segments (id INTEGER PRIMARY KEY, json TEXT NOT NULL, checksum INTEGER NOT NULL);
    CREATE TABLE IF NOT EXISTS progress (zero INTEGER PRIMARY KEY, json TEXT NOT NULL, checksum INTEGER NOT NULL);
    CREATE TABLE IF NOT EXISTS scores (arrival INTEGER PRIMARY KEY, json TEXT NOT NULL, checksum INTEGER NOT NULL);
";

/// Of any table.
type Row<Json> = (i64, Json, i64);

fn checksum(key: i64, json: &[u8]) -> i64 {
    let mut hasher = crc32fast::Hasher::new();
    [&key.to_le_bytes(), json].iter().for_each(|bytes| hasher.update(bytes));
    hasher.finalize().into()
}

fn to_row(key: i64, value: &impl Serialize) -> Row<String> {
    let json = to_json(value);
    let checksum = checksum(key, json.as_bytes());
    (key, json, checksum)
}

fn from_row<T: DeserializeOwned>((key, json, stored): Row<Vec<u8>>) -> Result<T> {
    Ok((stored == checksum(key, &json)).then(|| serde_json::from_slice(&json).ok()).flatten().ok_or(Damaged)?)
}

pub(super) struct Catalog(SqlitePool);

#[derive(Default)]
pub(super) struct Contents {
    /// Oldest first.
    pub(super) segments: Vec<Entry>,
    pub(super) progress: Progress,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Entry {
    pub(super) info: SegmentInfo,
    pub(super) dead: BTreeSet<u32>,
    pub(super) must_purge: bool,
    /// It was out of service while others changed, so its tasks may have second copies.
    pub(super) was_passed_over: bool,
}

impl From<SegmentInfo> for Entry {
    fn from(info: SegmentInfo) -> Self {
        Self { info, dead: BTreeSet::new(), must_purge: false, was_passed_over: false }
    }
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Progress {
    /// Journal files before this one are covered by segments.
    pub(super) journal_from: u64,
    last_segment_id: u64,
}

impl Progress {
    /// A number is never used again, so that a file which is put back cannot be taken for another.
    pub(super) fn next_segment_id(self) -> u64 {
        self.last_segment_id + 1
    }
}

/// Takes effect whole or not at all, and applying it twice is harmless.
#[derive(Default)]
pub(super) struct Change {
    pub(super) added: Option<SegmentInfo>,
    pub(super) removed: Vec<u64>,
    /// By segment.
    pub(super) dead_rows: Vec<(u64, u32)>,
    /// Segments whose dead rows were erased, and must not stay on disk until a merge.
    pub(super) to_purge: Vec<u64>,
    pub(super) journal_from: Option<u64>,
    /// A segment that is back in service.
    pub(super) mended: Option<u64>,
    /// Sealed tasks lose records, as opposed to only moving.
    pub(super) erases: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct StoredScore {
    /// Rises with each score received.
    pub(super) arrival: i64,
    /// Its task has been found, and its project and task id are filled in.
    pub(super) is_placed: bool,
    pub(super) score: Score,
}

/// Names the file if `work` finds it damaged.
async fn in_catalog<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    work.await.map_err(StoreError::in_database(CATALOG_FILE))
}

impl Catalog {
    pub(super) async fn open(folder: &Folder) -> Result<Self> {
        Self::open_at(&folder.catalog_database()).await
    }

    pub(super) async fn open_at(path: &Path) -> Result<Self> {
        in_catalog(open_sqlite(path, SCHEMA)).await.map(Self)
    }

    /// Those that the damage to the catalog has not reached.
    pub(super) async fn salvage_scores(folder: &Folder) -> Vec<StoredScore> {
        if folder.lacks(CATALOG_FILE) {
            return Vec::new();
        }
        let Ok(catalog) = Self::open(folder).await else { return Vec::new() };
        let rows = catalog.score_rows().await;
        catalog.close().await;
        rows.into_iter().flatten().flat_map(from_row).collect()
    }

    pub(super) async fn contents(&self) -> Result<Contents> {
        in_catalog(async {
            let mut database = self.0.acquire().await?;
            let rows = sqlx::query_as("SELECT * FROM segments ORDER BY id").fetch_all(&mut *database).await?;
            let (segments, mut progress): (Vec<Entry>, _) =
                (rows.into_iter().map(from_row).try_collect()?, read_progress(&mut database).await?);
            // No checksum can tell of a row that has gone.
            progress.last_segment_id = progress.last_segment_id.max(segments.last().map_or(0, |last| last.info.id));
            Ok(Contents { segments, progress })
        })
        .await
    }

    /// `passed_over` are the segments that are out of service as it is made.
    pub(super) async fn apply(&self, change: &Change, passed_over: &[u64]) -> Result<()> {
        in_catalog(self.commit(change, passed_over)).await
    }

    async fn commit(&self, change: &Change, passed_over: &[u64]) -> Result<()> {
        let mut transaction = self.0.begin().await?;
        let dead_rows = change.dead_rows.iter().copied().into_group_map();
        let changed = dead_rows.keys().chain(&change.to_purge).chain(passed_over).chain(&change.mended).collect_vec();
        let select = sqlx::query_as("SELECT * FROM segments WHERE id IN (SELECT value FROM json_each($1))");
        let rows = select.bind(to_json(&changed)).fetch_all(&mut *transaction).await?;
        let entries: Vec<Entry> = rows.into_iter().map(from_row).try_collect()?;
        for mut entry in change.added.clone().map(Entry::from).into_iter().chain(entries) {
            let id = entry.info.id;
            entry.dead.extend(dead_rows.get(&id).into_iter().flatten());
            entry.must_purge |= change.to_purge.contains(&id);
            entry.was_passed_over = (entry.was_passed_over || passed_over.contains(&id)) && change.mended != Some(id);
            put(&mut transaction, "REPLACE INTO segments VALUES ($1, $2, $3)", to_row(id as i64, &entry)).await?;
        }
        let remove = "DELETE FROM segments WHERE id IN (SELECT value FROM json_each($1))";
        sqlx::query(remove).bind(to_json(&change.removed)).execute(&mut *transaction).await?;
        if change.added.is_some() || change.journal_from.is_some() {
            let before = read_progress(&mut transaction).await?;
            let progress = Progress {
                journal_from: change.journal_from.unwrap_or(before.journal_from),
                last_segment_id: before.last_segment_id.max(change.added.as_ref().map_or(0, |info| info.id)),
            };
            put(&mut transaction, "REPLACE INTO progress VALUES ($1, $2, $3)", to_row(0, &progress)).await?;
        }
        Ok(transaction.commit().await?)
    }

    /// In order of arrival.
    pub(super) async fn scores(&self) -> Result<Vec<StoredScore>> {
        in_catalog(async { self.score_rows().await?.into_iter().map(from_row).collect() }).await
    }

    async fn score_rows(&self) -> Result<Vec<Row<Vec<u8>>>> {
        Ok(sqlx::query_as("SELECT * FROM scores ORDER BY arrival").fetch_all(&self.0).await?)
    }

    /// Writes `scores`, then deletes those that arrived as `replaced`.
    pub(super) async fn put_scores(&self, scores: &[StoredScore], replaced: &[i64]) -> Result<()> {
        let rows = scores.iter().map(|stored| to_row(stored.arrival, stored)).collect_vec();
        let mut transaction = self.0.begin().await?;
        let put = "REPLACE INTO scores SELECT value ->> 0, value ->> 1, value ->> 2 FROM json_each($1)";
        sqlx::query(put).bind(to_json(&rows)).execute(&mut *transaction).await?;
        let delete = "DELETE FROM scores WHERE arrival IN (SELECT value FROM json_each($1))";
        sqlx::query(delete).bind(to_json(&replaced)).execute(&mut *transaction).await?;
        Ok(transaction.commit().await?)
    }

    pub(super) async fn scrub(&self) -> Result<()> {
        scrub_sqlite(&self.0).await
    }

    pub(super) async fn copy_to(&self, path: &Path) -> Result<()> {
        copy_sqlite(&self.0, path).await
    }

    pub(super) async fn close(&self) {
        self.0.close().await;
    }
}

async fn read_progress(database: &mut SqliteConnection) -> Result<Progress> {
    sqlx::query_as("SELECT * FROM progress").fetch_optional(database).await?.map_or(Ok(Progress::default()), from_row)
}

async fn put(
    database: &mut SqliteConnection,
    statement: &'static str,
    (key, json, checksum): Row<String>,
) -> Result<()> {
    sqlx::query(statement).bind(key).bind(json).bind(checksum).execute(database).await?;
    Ok(())
}
