//! The routes under `/api/v1` that read and annotate what was recorded.

mod content;
mod data;
mod download;
mod end_users;
mod export;
mod filters;
mod live;
mod metrics;
pub(crate) mod params;
pub(crate) mod projects;
mod scores;
mod sql;
pub(crate) mod tasks;
pub(crate) mod why;

use utoipa_axum::router::OpenApiRouter;

use crate::AppState;

pub(crate) fn routes() -> OpenApiRouter<AppState> {
    OpenApiRouter::new()
        .merge(tasks::routes())
        .merge(content::routes())
        .merge(live::routes())
        .merge(metrics::routes())
        .merge(filters::routes())
        .merge(scores::routes())
        .merge(sql::routes())
        .merge(projects::routes())
        .merge(data::routes())
        .merge(end_users::routes())
        .merge(export::routes())
        .merge(why::routes())
}
