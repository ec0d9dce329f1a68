//! The settings database: small JSON documents that must survive a restart, in SQLite or, for many nodes, PostgreSQL.
//!
//! Every operation is one statement, so a node that is paused or cut off holds no lock that others wait for.

mod changes;
mod database;
mod lease;
mod postgres;
mod schema;
mod sqlite;

use std::path::Path;
use std::sync::Arc;

use ring::digest::{Digest, SHA256, digest};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::{Mutex, watch};
use wakeline_model::codec::Damaged;

use self::changes::Revisions;
pub use self::changes::{Changes, Mirror, Mirrored};
use self::database::Database;
pub use self::lease::Lease;
use self::postgres::Postgres;
pub(crate) use self::sqlite::{copy_sqlite, open_sqlite, scrub_sqlite};
use crate::{Folder, Result, StoreError};

/// What a set of documents has in common, such as `project`.
pub type Kind = &'static str;

/// Documents are found by their kind and key, which is any text. A write is on disk when it returns.
#[derive(Clone)]
pub struct Documents(Arc<Shared>);

struct Shared {
    database: Database,
    revisions: watch::Sender<Revisions>,
    /// This node's updates take turns, so that they start over only for another node's.
    updating: Mutex<()>,
}

impl Documents {
    pub async fn open(folder: &Folder) -> Result<Self> {
        let open = async { Self::new(Database::Sqlite(open_sqlite(&folder.settings_database(), "").await?)).await };
        open.await.map_err(crate::StoreError::in_database(crate::folder::SETTINGS_FILE))
    }

    /// `url` names a PostgreSQL database, which any number of nodes may share.
    pub async fn connect(url: &str) -> Result<Self> {
        Self::new(Database::Postgres(Postgres::new(url)?)).await
    }

    async fn new(database: Database) -> Result<Self> {
        schema::migrate(&database).await?;
        let documents =
            Self(Arc::new(Shared { database, revisions: watch::Sender::default(), updating: Mutex::default() }));
        documents.poll().await?;
        Ok(documents)
    }

    /// Whether there may be other nodes.
    pub fn is_shared(&self) -> bool {
        matches!(self.0.database, Database::Postgres(_))
    }

    pub async fn get<T: DeserializeOwned>(&self, kind: Kind, key: &str) -> Result<Option<T>> {
        self.read(kind, key).await?.as_deref().map(parse).transpose()
    }

    /// In order of their keys' bytes.
    pub async fn list<T: DeserializeOwned>(&self, kind: Kind) -> Result<Vec<(String, T)>> {
        let select = "SELECT key, json FROM wakeline_documents WHERE kind = $1 ORDER BY key";
        let rows: Vec<(Vec<u8>, Vec<u8>)> = self.0.database.rows(select, kind, &[]).await?;
        rows.into_iter().map(|(key, json)| Ok((text(key)?, parse(&json)?))).collect()
    }

    /// In no order.
    pub async fn keys(&self, kind: Kind) -> Result<Vec<String>> {
        let rows: Vec<(Vec<u8>,)> =
            self.0.database.rows("SELECT key FROM wakeline_documents WHERE kind = $1", kind, &[]).await?;
        rows.into_iter().map(|(key,)| text(key)).collect()
    }

    pub async fn put(&self, kind: Kind, key: &str, document: &(impl Serialize + Sync)) -> Result<()> {
        let upsert = "INSERT INTO wakeline_documents VALUES ($1, $2, $3, $4)
            ON CONFLICT (kind, id) DO UPDATE SET json = $4 RETURNING id";
        self.write(upsert, kind, &[id(key).as_ref(), key.as_bytes(), to_json(document).as_bytes()]).await.map(drop)
    }

    /// Gives whether there was such a document.
    pub async fn delete(&self, kind: Kind, key: &str) -> Result<bool> {
        let delete = "DELETE FROM wakeline_documents WHERE kind = $1 AND id = $2 RETURNING id";
        self.write(delete, kind, &[id(key).as_ref()]).await
    }

    /// Changes a document, and loses no change that is made to it meanwhile: `edit` is then given the newer one.
    /// Nothing is written if it stays the same.
    pub async fn update<T: Serialize + DeserializeOwned, R>(
        &self,
        kind: Kind,
        key: &str,
        mut edit: impl FnMut(&mut Option<T>) -> R,
    ) -> Result<R> {
        self.try_update(kind, key, move |document| Ok(edit(document))).await
    }

    /// Like [`Self::update`]. Nothing is written if `edit` fails.
    pub async fn try_update<T: Serialize + DeserializeOwned, R, E: From<StoreError>>(
        &self,
        kind: Kind,
        key: &str,
        mut edit: impl FnMut(&mut Option<T>) -> Result<R, E>,
    ) -> Result<R, E> {
        let _turn = self.0.updating.lock().await;
        loop {
            let before = self.read(kind, key).await?;
            let mut document: Option<T> = before.as_deref().map(parse).transpose()?;
            let answer = edit(&mut document)?;
            let after = document.map(|document| to_json(&document).into_bytes());
            if self.swap(kind, key, before, after).await? {
                return Ok(answer);
            }
        }
    }

    /// Gives whether the document was still as `before`.
    async fn swap(&self, kind: Kind, key: &str, before: Option<Vec<u8>>, after: Option<Vec<u8>>) -> Result<bool> {
        let insert = "INSERT INTO wakeline_documents VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING RETURNING id";
        let update = "UPDATE wakeline_documents SET json = $4 WHERE kind = $1 AND id = $2 AND json = $3 RETURNING id";
        let delete = "DELETE FROM wakeline_documents WHERE kind = $1 AND id = $2 AND json = $3 RETURNING id";
        let id = id(key);
        match (before.as_deref(), after.as_deref()) {
            (None, Some(new)) => self.write(insert, kind, &[id.as_ref(), key.as_bytes(), new]).await,
            (Some(old), Some(new)) if old != new => self.write(update, kind, &[id.as_ref(), old, new]).await,
            (Some(old), None) => self.write(delete, kind, &[id.as_ref(), old]).await,
            _ => Ok(true),
        }
    }

    async fn read(&self, kind: Kind, key: &str) -> Result<Option<Vec<u8>>> {
        let select = "SELECT json FROM wakeline_documents WHERE kind = $1 AND id = $2";
        let mut rows: Vec<(Vec<u8>,)> = self.0.database.rows(select, kind, &[id(key).as_ref()]).await?;
        Ok(rows.pop().map(|(json,)| json))
    }

    /// Gives whether the statement touched a document.
    async fn write(&self, statement: &'static str, kind: Kind, values: &[&[u8]]) -> Result<bool> {
        let _counted = self.count_write(kind);
        let touched: Vec<(Vec<u8>,)> = self.0.database.rows(statement, kind, values).await?;
        Ok(!touched.is_empty())
    }

    /// Leaves no trace in the data folder of the documents that have been deleted or replaced.
    pub async fn scrub(&self) -> Result<()> {
        match &self.0.database {
            Database::Sqlite(pool) => scrub_sqlite(pool).await,
            Database::Postgres(_) => Ok(()),
        }
    }

    pub(crate) async fn copy_to(&self, path: &Path) -> Result<()> {
        match &self.0.database {
            Database::Sqlite(pool) => copy_sqlite(pool, path).await,
            Database::Postgres(_) => Err(StoreError::InvalidQuery("back PostgreSQL up with pg_dump".into())),
        }
    }

    /// Connections to PostgreSQL have nothing to finish, and one that is cut off must not hold up a shutdown.
    pub async fn close(&self) {
        if let Database::Sqlite(pool) = &self.0.database {
            pool.close().await;
        }
    }
}

/// A key may be too long for an index of PostgreSQL.
fn id(key: &str) -> Digest {
    digest(&SHA256, key.as_bytes())
}

fn text(bytes: Vec<u8>) -> Result<String> {
    Ok(String::from_utf8(bytes).map_err(|_| Damaged)?)
}

pub(crate) fn to_json(document: &impl Serialize) -> String {
    serde_json::to_string(document).expect("stored documents have only text keys")
}

fn parse<T: DeserializeOwned>(json: &[u8]) -> Result<T> {
    Ok(serde_json::from_slice(json).map_err(|_| Damaged)?)
}
