//! The SQLite database that says which segments exist and which journal files still count. It holds scores too.

use std::collections::BTreeSet;

use itertools::Itertools;
use sqlx::SqlitePool;
use wakeline_model::Score;

use super::segment::SegmentInfo;
use crate::documents::{copy_sqlite, from_json, open_sqlite, scrub_sqlite, to_json};
use crate::folder::CATALOG_FILE;
use crate::{Folder, Result, StoreError};

const SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS segments (id INTEGER PRIMARY KEY, json TEXT NOT NULL);
    CREATE TABLE IF NOT EXISTS dead_rows (
        segment INTEGER NOT NULL REFERENCES segments ON DELETE CASCADE,
        row INTEGER NOT NULL,
        PRIMARY KEY (segment, row)) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS purges (segment INTEGER PRIMARY KEY REFERENCES segments ON DELETE CASCADE);
    CREATE TABLE IF NOT EXISTS passed_over (segment INTEGER PRIMARY KEY REFERENCES segments ON DELETE CASCADE);
    CREATE TABLE IF NOT EXISTS progress (name TEXT PRIMARY KEY, value INTEGER NOT NULL);
    CREATE TABLE IF NOT EXISTS scores (arrival INTEGER PRIMARY KEY, is_placed INTEGER NOT NULL, json TEXT NOT NULL);
";

pub(super) struct Catalog(SqlitePool);

#[derive(Default)]
pub(super) struct Contents {
    /// Oldest first, each with its dead rows.
    pub(super) segments: Vec<(SegmentInfo, BTreeSet<u32>)>,
    pub(super) to_purge: Vec<u64>,
    /// Segments that were out of service while others changed, and whose tasks may have second copies.
    pub(super) passed_over: Vec<u64>,
    /// Journal files before this one are covered by segments.
    pub(super) journal_from: u64,
    pub(super) next_segment_id: u64,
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

#[derive(Clone, Debug)]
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
        in_catalog(open_sqlite(&folder.catalog_database(), SCHEMA)).await.map(Self)
    }

    /// None, if the damage to the catalog reaches them.
    pub(super) async fn salvage_scores(folder: &Folder) -> Vec<StoredScore> {
        if folder.lacks(CATALOG_FILE) {
            return Vec::new();
        }
        let Ok(catalog) = Self::open(folder).await else { return Vec::new() };
        let scores = catalog.scores().await;
        catalog.close().await;
        scores.unwrap_or_default()
    }

    pub(super) async fn contents(&self) -> Result<Contents> {
        in_catalog(self.read_contents()).await
    }

    async fn read_contents(&self) -> Result<Contents> {
        let dead: Vec<(u64, u32)> = sqlx::query_as("SELECT segment, row FROM dead_rows").fetch_all(&self.0).await?;
        let mut dead = dead.into_iter().into_grouping_map().collect::<BTreeSet<u32>>();
        let infos = sqlx::query_scalar("SELECT json FROM segments ORDER BY id").fetch_all(&self.0).await?;
        let infos: Vec<SegmentInfo> = infos.into_iter().map(from_json).try_collect()?;
        let progress = |name| sqlx::query_scalar::<_, u64>("SELECT value FROM progress WHERE name = $1").bind(name);
        let with_dead_rows = |info: SegmentInfo| {
            let rows = dead.remove(&info.id).unwrap_or_default();
            (info, rows)
        };
        Ok(Contents {
            journal_from: progress("journal_from").fetch_optional(&self.0).await?.unwrap_or(0),
            to_purge: sqlx::query_scalar("SELECT segment FROM purges").fetch_all(&self.0).await?,
            passed_over: sqlx::query_scalar("SELECT segment FROM passed_over").fetch_all(&self.0).await?,
            next_segment_id: progress("last_segment")
                .fetch_optional(&self.0)
                .await?
                .max(infos.last().map(|info| info.id))
                .unwrap_or(0)
                + 1,
            segments: infos.into_iter().map(with_dead_rows).collect(),
        })
    }

    /// `passed_over` are the segments that are out of service as it is made.
    pub(super) async fn apply(&self, change: &Change, passed_over: &[u64]) -> Result<()> {
        in_catalog(self.commit(change, passed_over)).await
    }

    async fn commit(&self, change: &Change, passed_over: &[u64]) -> Result<()> {
        let mut transaction = self.0.begin().await?;
        if let Some(info) = &change.added {
            let insert =
                sqlx::query("INSERT OR IGNORE INTO segments VALUES ($1, $2)").bind(info.id as i64).bind(to_json(info));
            insert.execute(&mut *transaction).await?;
            // A number is never used again, so that a file which is put back cannot be taken for another.
            let count =
                "INSERT INTO progress VALUES ('last_segment', $1) ON CONFLICT DO UPDATE SET value = max(value, $1)";
            sqlx::query(count).bind(info.id as i64).execute(&mut *transaction).await?;
        }
        if let Some(number) = change.journal_from {
            let update = sqlx::query("REPLACE INTO progress VALUES ('journal_from', $1)").bind(number as i64);
            update.execute(&mut *transaction).await?;
        }
        let bury = "INSERT OR IGNORE INTO dead_rows SELECT value ->> 0, value ->> 1 FROM json_each($1)";
        sqlx::query(bury).bind(to_json(&change.dead_rows)).execute(&mut *transaction).await?;
        let purge = "INSERT OR IGNORE INTO purges SELECT value FROM json_each($1)";
        sqlx::query(purge).bind(to_json(&change.to_purge)).execute(&mut *transaction).await?;
        let pass =
            "INSERT OR IGNORE INTO passed_over SELECT id FROM segments WHERE id IN (SELECT value FROM json_each($1))";
        sqlx::query(pass).bind(to_json(&passed_over)).execute(&mut *transaction).await?;
        let mend = sqlx::query("DELETE FROM passed_over WHERE segment = $1").bind(change.mended.map(|id| id as i64));
        mend.execute(&mut *transaction).await?;
        let remove = "DELETE FROM segments WHERE id IN (SELECT value FROM json_each($1))";
        sqlx::query(remove).bind(to_json(&change.removed)).execute(&mut *transaction).await?;
        Ok(transaction.commit().await?)
    }

    /// In order of arrival.
    pub(super) async fn scores(&self) -> Result<Vec<StoredScore>> {
        in_catalog(self.read_scores()).await
    }

    async fn read_scores(&self) -> Result<Vec<StoredScore>> {
        let rows =
            sqlx::query_as("SELECT arrival, is_placed, json FROM scores ORDER BY arrival").fetch_all(&self.0).await?;
        rows.into_iter()
            .map(|(arrival, is_placed, json)| Ok(StoredScore { arrival, is_placed, score: from_json(json)? }))
            .collect()
    }

    /// Writes `scores`, then deletes those that arrived as `replaced`.
    pub(super) async fn put_scores(&self, scores: &[StoredScore], replaced: &[i64]) -> Result<()> {
        let rows: Vec<_> =
            scores.iter().map(|stored| (stored.arrival, stored.is_placed, to_json(&stored.score))).collect();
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

    pub(super) async fn copy_to(&self, path: &std::path::Path) -> Result<()> {
        copy_sqlite(&self.0, path).await
    }

    pub(super) async fn close(&self) {
        self.0.close().await;
    }
}
