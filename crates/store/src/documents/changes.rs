//! Knowing when documents have changed, on this node or another, and keeping a copy of them in memory.
//!
//! Each kind has a revision, which grows with every write. PostgreSQL counts those in a table that each node
//! polls. With SQLite there is no other writer, so they are counted in memory and asking costs no query.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::RwLock;
use tokio::sync::Mutex;

use super::database::Database;
use super::{Documents, Kind};
use crate::Result;

#[derive(Default, PartialEq)]
pub(super) struct Revisions(HashMap<String, i64>);

impl Revisions {
    fn of(&self, kinds: &[Kind]) -> i64 {
        kinds.iter().filter_map(|&kind| self.0.get(kind)).sum()
    }
}

impl Documents {
    /// Learns of every write that was finished, on any node, before the call.
    pub async fn poll(&self) -> Result<()> {
        let Database::Postgres(postgres) = &self.0.database else { return Ok(()) };
        let look = async {
            let rows: Vec<(String, i64)> =
                postgres.rows(sqlx::query_as("SELECT kind, revision FROM wakeline_revisions")).await?;
            let latest = Revisions(rows.into_iter().collect());
            self.0.revisions.send_if_modified(|known| std::mem::replace(known, latest) != *known);
            Result::Ok(())
        };
        // It is large, and every request's future would otherwise carry it.
        postgres.probe.run(Box::pin(look)).await
    }

    /// As of the last [`Self::poll`]. It only grows, and the nodes of a cluster agree on it.
    pub fn revision(&self, kinds: &[Kind]) -> i64 {
        self.0.revisions.borrow().of(kinds)
    }

    /// The changes from now on.
    pub fn changes(&self, kinds: &'static [Kind]) -> Changes {
        Changes { documents: self.clone(), kinds, seen: self.revision(kinds) }
    }

    pub(super) fn count_write(&self, kind: Kind) -> Option<Write<'_>> {
        (!self.is_shared()).then(|| Write(self, kind))
    }
}

/// It counts when it is dropped, since SQLite finishes a write whose caller has gone.
pub(super) struct Write<'a>(&'a Documents, Kind);

impl Drop for Write<'_> {
    fn drop(&mut self) {
        let Self(Documents(shared), kind) = *self;
        shared.revisions.send_modify(|revisions| *revisions.0.entry(kind.into()).or_default() += 1);
    }
}

pub struct Changes {
    documents: Documents,
    kinds: &'static [Kind],
    seen: i64,
}

impl Changes {
    /// Returns once a document of these kinds has been written since it last returned.
    pub async fn changed(&mut self) {
        let (kinds, seen) = (self.kinds, self.seen);
        // It cannot fail, since `self` keeps the sender.
        let _ = self.documents.0.revisions.subscribe().wait_for(|revisions| revisions.of(kinds) != seen).await;
        self.seen = self.documents.revision(kinds);
    }
}

/// A value that is made from documents.
pub trait Mirrored: Default + Send + Sync {
    const KINDS: &'static [Kind];

    /// `self` is the last value, from which it may take what has not changed.
    fn reload(&self, documents: &Documents) -> impl Future<Output = Result<Self>> + Send;
}

/// A copy in memory that is never written to. Changes go to the documents, and it follows.
pub struct Mirror<T> {
    documents: Documents,
    /// With the revision that it was loaded at.
    copy: RwLock<(Option<i64>, Arc<T>)>,
    reloading: Mutex<()>,
}

impl<T: Mirrored> Mirror<T> {
    pub async fn load(documents: Documents) -> Result<Self> {
        let mirror = Self { documents, copy: RwLock::default(), reloading: Mutex::default() };
        mirror.refresh().await?;
        Ok(mirror)
    }

    /// As of the last [`Self::refresh`].
    pub fn get(&self) -> Arc<T> {
        self.copy.read().1.clone()
    }

    /// Reloads it if the last [`Documents::poll`] showed a change.
    pub async fn refresh(&self) -> Result<Arc<T>> {
        if self.newer_revision().is_some() {
            let _turn = self.reloading.lock().await;
            if let Some(revision) = self.newer_revision() {
                let last = self.get();
                let value = Box::pin(last.reload(&self.documents)).await?;
                *self.copy.write() = (Some(revision), Arc::new(value));
            }
        }
        Ok(self.get())
    }

    fn newer_revision(&self) -> Option<i64> {
        Some(self.documents.revision(T::KINDS)).filter(|&revision| self.copy.read().0 != Some(revision))
    }
}
