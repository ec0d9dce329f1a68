//! Where rules and channels are kept: one document each, so that two changes never undo each other.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use wakeline_model::{Project, Timestamp};
use wakeline_store::Result;

use crate::AppState;

pub(super) trait Item: Serialize + DeserializeOwned + Sync {
    /// The kind of its documents.
    const KIND: &'static str;
    /// What users call it.
    const NOUN: &'static str;
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Id {
    pub project: Project,
    pub name: String,
}

impl Id {
    pub(super) fn key(&self) -> String {
        serde_json::json!([self.project, self.name]).to_string()
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Stored<T> {
    pub id: Id,
    /// What was learnt before this time is of an earlier version.
    pub set_at: Timestamp,
    pub item: T,
}

pub(super) async fn get<T: Item>(state: &AppState, id: &Id) -> Result<Option<Stored<T>>> {
    state.documents().get(T::KIND, &id.key()).await
}

pub(super) async fn all<T: Item>(state: &AppState) -> Result<Vec<Stored<T>>> {
    Ok(state.documents().list(T::KIND).await?.into_iter().map(|(_, stored)| stored).collect())
}

/// In order of their names.
pub(super) async fn of<T: Item>(state: &AppState, project: &Project) -> Result<Vec<Stored<T>>> {
    Ok(all(state).await?.into_iter().filter(|stored| stored.id.project == *project).collect())
}

pub(super) async fn delete<T: Item>(state: &AppState, id: &Id) -> Result<()> {
    state.documents().delete(T::KIND, &id.key()).await.map(drop)
}

pub(super) async fn clear<T: Item>(state: &AppState, project: &Project) -> Result<()> {
    for stored in of::<T>(state, project).await? {
        delete::<T>(state, &stored.id).await?;
    }
    Ok(())
}
