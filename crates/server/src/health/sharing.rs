//! Adds up what all nodes have seen of their clients, in one document.
//!
//! A node holds only what it has yet to add. A server with a data folder adds nothing, and so writes nothing.

use std::time::Duration;

use wakeline_model::Project;
use wakeline_store::{Kind, StoreError};

use super::clients::Clients;
use crate::AppState;

const CLIENTS: Kind = "ingest_clients";
const SHARE_EVERY: Duration = Duration::from_secs(2);

/// Until shutdown.
pub(crate) async fn share(state: AppState) {
    while !state.shutdown.is_cancelled() {
        state.shutdown.run_until_cancelled(tokio::time::sleep(SHARE_EVERY)).await;
        let news = std::mem::take(&mut *state.health.clients.lock());
        let add = |all: &mut Option<Clients>| all.get_or_insert_default().merge(news.clone());
        if !news.is_empty() && state.documents().update(CLIENTS, "", add).await.is_err() {
            let mut held = state.health.clients.lock();
            let newer = std::mem::replace(&mut *held, news);
            held.merge(newer);
        }
    }
}

pub(super) async fn all_clients(state: &AppState) -> Result<Clients, StoreError> {
    let mut all: Clients = state.documents().get(CLIENTS, "").await?.unwrap_or_default();
    all.merge(state.health.clients.lock().clone());
    Ok(all)
}

pub(crate) async fn forget_project(state: &AppState, project: &Project) -> Result<(), StoreError> {
    state.health.clients.lock().forget(project);
    let forget = |all: &mut Option<Clients>| all.iter_mut().for_each(|all| all.forget(project));
    state.documents().update(CLIENTS, "", forget).await
}
