//! Projects, their settings, and the price list.

use std::collections::BTreeMap;

use axum::extract::State;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use wakeline_model::{Project, ProjectSettings, Timestamp};
use wakeline_store::Damage;
use wakeline_store::query::{Aggregate, Scope, Selection, Statistic};
use wakeline_store::table::TaskColumn;

use crate::error::{ApiError, ApiResult};
use crate::extract::{Json, Path};
use crate::ingest::Upload;
use crate::{AppState, access};

pub(super) fn routes() -> OpenApiRouter<AppState> {
    OpenApiRouter::new()
        .routes(routes!(list_projects, create_project))
        .routes(routes!(get_settings, put_settings))
        .routes(routes!(get_prices, put_prices, delete_prices))
}

#[derive(Serialize, ToSchema)]
struct ProjectInfo {
    name: Project,
    /// Every trace, an agent's or not.
    tasks: u64,
    last_started_at: Option<Timestamp>,
    /// Its tasks are made up by `wakeline serve --demo`.
    simulated: bool,
    /// Files that may hold some of its records. `tasks` leaves those out.
    damage: Vec<Damage>,
}

/// List the caller's projects
#[utoipa::path(get, path = "/api/v1/projects", tag = "projects", responses((status = OK, body = Vec<ProjectInfo>)))]
async fn list_projects(State(state): State<AppState>) -> ApiResult<Json<Vec<ProjectInfo>>> {
    let known = state.project.clone().map_or_else(|| state.settings.all().keys().cloned().collect(), |own| vec![own]);
    let mut projects: BTreeMap<Project, _> = known.into_iter().map(|name| (name, (0, None))).collect();
    let query = Aggregate {
        selection: Selection { scope: Scope::All, ..Selection::default() },
        measures: vec![Statistic::Rows.into(), Statistic::Max(TaskColumn::StartedAt.into()).into()],
        group_by: Some(TaskColumn::Project.into()),
        ..Aggregate::default()
    };
    for group in state.store.read_around_damage(Timestamp::now()).await?.aggregate(query).await?.groups {
        let [tasks, last_started_at] = group.measured();
        projects
            .insert(Project(group.label.clone().unwrap_or_default()), (tasks.count() as u64, last_started_at.time()));
    }
    for name in state.store.damage(&Scope::All).into_iter().flat_map(|damage| damage.refuses) {
        projects.entry(name).or_default();
    }
    let info = |(name, (tasks, last_started_at)): (Project, _)| ProjectInfo {
        damage: state.store.damage(&Scope::One(name.clone())),
        simulated: name == Project::DEMO,
        name,
        tasks,
        last_started_at,
    };
    Ok(Json(projects.into_iter().map(info).collect()))
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewProject {
    name: Project,
}

/// Create a project
///
/// One that exists is left as it is. A project also comes to be with its first task, key or user.
#[utoipa::path(post, path = "/api/v1/projects", tag = "projects", request_body = NewProject,
    responses((status = OK, body = NewProject), (status = "4XX", body = ApiError)))]
async fn create_project(State(state): State<AppState>, Json(new): Json<NewProject>) -> ApiResult<Json<NewProject>> {
    ensure(&state, Some(&new.name)).await?;
    Ok(Json(new))
}

/// Makes `project` show in the list before it has a task.
pub(crate) async fn ensure(state: &AppState, project: Option<&Project>) -> ApiResult<()> {
    if let Some(project) = project.filter(|project| !state.settings.all().contains_key(*project)) {
        access::check_name("project", project)?;
        state.settings.create(project, ProjectSettings::default(), &*state.store).await?;
    }
    Ok(())
}

/// Get a project's settings
#[utoipa::path(get, path = "/api/v1/projects/{project}/settings", tag = "projects", params(("project" = String, Path)),
    responses((status = OK, body = ProjectSettings)))]
async fn get_settings(State(state): State<AppState>, Path(project): Path<Project>) -> Json<ProjectSettings> {
    Json(state.settings.of(&project))
}

/// Replace a project's settings
///
/// Whatever is left out takes its default. After a change to `summary`, such as a new price, the
/// project's stored tasks are summarised again in the background.
#[utoipa::path(put, path = "/api/v1/projects/{project}/settings", tag = "projects", params(("project" = String, Path)),
    request_body = ProjectSettings, responses((status = OK, body = ProjectSettings), (status = "4XX", body = ApiError)))]
async fn put_settings(
    State(state): State<AppState>,
    Path(project): Path<Project>,
    Json(settings): Json<ProjectSettings>,
) -> ApiResult<Json<ProjectSettings>> {
    state.settings.set(&project, settings.clone(), &*state.store).await?;
    Ok(Json(settings))
}

#[derive(Serialize, ToSchema)]
struct PriceStatus {
    /// A loaded file is in use, in place of the bundled prices.
    from_file: bool,
    /// Stored tasks that may still show figures from earlier prices or settings. It falls to 0.
    tasks_to_reprice: u64,
}

/// See which prices are in use, and how far re-pricing has got
#[utoipa::path(get, path = "/api/v1/prices", tag = "projects", responses((status = OK, body = PriceStatus)))]
async fn get_prices(State(state): State<AppState>) -> Json<PriceStatus> {
    Json(PriceStatus {
        from_file: state.settings.has_price_file(),
        tasks_to_reprice: state.store.tasks_to_summarise_again(),
    })
}

/// Load a newer `genai-prices` data file, and re-price stored tasks
#[utoipa::path(put, path = "/api/v1/prices", tag = "projects", request_body(content = Object, content_type = "application/json"),
    responses((status = OK, body = PriceStatus), (status = "4XX", body = ApiError)))]
async fn put_prices(State(state): State<AppState>, upload: Upload) -> ApiResult<Json<PriceStatus>> {
    let json = encoding_rs::UTF_8.decode(&upload.body).0.into_owned();
    state.settings.set_price_file(Some(json), &*state.store).await?;
    Ok(get_prices(State(state)).await)
}

/// Go back to the bundled prices, and re-price stored tasks
#[utoipa::path(delete, path = "/api/v1/prices", tag = "projects", responses((status = OK, body = PriceStatus)))]
async fn delete_prices(State(state): State<AppState>) -> ApiResult<Json<PriceStatus>> {
    state.settings.set_price_file(None, &*state.store).await?;
    Ok(get_prices(State(state)).await)
}
