//! `/metrics`: the server's counters, the store's figures and the agents' headline metrics.

use std::sync::atomic::AtomicU64;
use std::time::Duration;

use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::registry::Registry;
use wakeline_model::{Project, Timestamp};
use wakeline_store::metrics::{self, Metrics, MetricsQuery};
use wakeline_store::query::{Aggregate, Scope, Selection, Statistic, Top};
use wakeline_store::table::TaskColumn;
use wakeline_store::{StoreError, Usage, conditions};

use super::problem::one_line;
use crate::AppState;
use crate::error::{ApiError, ApiResult};

const WINDOW: Duration = Duration::from_secs(3600);
/// Names come from clients, so only the busiest get a series.
const MAX_PROJECTS: usize = 50;
const MAX_AGENTS_PER_PROJECT: usize = 20;
const MAX_AGENT_CHARS: usize = 100;

type Read = fn(&Metrics) -> Option<f64>;

const HEADLINES: [(&str, &str, Read); 12] = [
    ("tasks", "Tasks", |metrics| Some(metrics.estimated_tasks)),
    ("spend_usd", "Spend", |metrics| metrics.spend_usd.total),
    ("cost_per_task_usd", "Mean cost per task", |metrics| metrics.cost_per_task_usd.mean),
    ("completion_ratio", "Completion rate", |metrics| metrics.completion_rate),
    ("error_ratio", "Error rate", |metrics| metrics.error_rate),
    ("latency_p50_seconds", "P50 latency", |metrics| Some(metrics.latency_ms.p50? / 1000.0)),
    ("latency_p90_seconds", "P90 latency", |metrics| Some(metrics.latency_ms.p90? / 1000.0)),
    ("latency_p99_seconds", "P99 latency", |metrics| Some(metrics.latency_ms.p99? / 1000.0)),
    ("tool_failure_ratio", "Tool failure rate", |metrics| metrics.tool_failure_rate),
    ("llm_timeout_ratio", "LLM time-out rate", |metrics| metrics.llm_timeout_rate),
    ("hallucination_ratio", "Hallucination rate", |metrics| metrics.hallucination_rate),
    ("user_feedback_ratio", "User feedback", |metrics| metrics.user_feedback_score),
];

/// Get the server's and the agents' metrics for Prometheus
///
/// A caller who is held to one project gets only that project's agents.
#[utoipa::path(get, path = "/metrics", tag = "server",
    responses((status = OK, body = String, content_type = "application/openmetrics-text")))]
pub(super) async fn prometheus_metrics(State(state): State<AppState>) -> ApiResult<Response> {
    let mut registry = Registry::with_prefix("wakeline");
    if state.project.is_none() {
        state.health.meters.register(&mut registry);
        register_store(&state, registry.sub_registry_with_prefix("store")).await?;
    }
    match register_agents(&state, registry.sub_registry_with_prefix("agent")).await {
        // The agents' figures are then not known, and the gauge of damaged files must still get out.
        Err(StoreError::OutOfService(_)) => {}
        registered => registered?,
    }
    let mut text = String::new();
    prometheus_client::encoding::text::encode(&mut text, &registry).map_err(|error| ApiError::internal(&error))?;
    Ok(([(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text).into_response())
}

async fn register_store(state: &AppState, registry: &mut Registry) -> ApiResult<()> {
    let Usage { disk_bytes, journal_bytes, segments, open_tasks, open_bytes, .. } = state.store.usage().await?;
    for (name, help, value) in [
        ("disk_bytes", "Everything in the data folder", disk_bytes),
        ("journal_bytes", "The part of the data folder that is not yet compressed", journal_bytes),
        ("segments", "Sealed segments", segments),
        ("open_tasks", "Tasks that are in the journal and in memory", open_tasks),
        ("open_bytes", "Memory set aside for open tasks", open_bytes),
        ("damaged_files", "Files that cannot be read", state.store.damage(&Scope::All).len() as u64),
        ("tasks_to_reprice", "Tasks that await new prices or settings", state.store.tasks_to_summarise_again()),
    ] {
        registry.register(name, help, ConstGauge::new(value as i64));
    }
    Ok(())
}

/// A figure that is not known has no sample.
async fn register_agents(state: &AppState, registry: &mut Registry) -> Result<(), StoreError> {
    let (settings, now) = (state.settings.all(), Timestamp::now());
    let reader = state.read().await?;
    let scope = state.project.clone().map_or(Scope::All, Scope::One);
    let recent = Selection { scope, from: Some(now - WINDOW), to: Some(now), filter: conditions::is_agent() };
    let busiest = Aggregate {
        selection: recent.clone(),
        measures: vec![Statistic::Rows.into()],
        group_by: Some(TaskColumn::Project.into()),
        top: Some(Top { by: 0, groups: MAX_PROJECTS }),
        ..Aggregate::default()
    };
    let mut agents = Vec::new();
    for project in reader.aggregate(busiest).await?.groups.into_iter().filter_map(|group| group.label) {
        let selection = Selection { scope: Scope::One(Project(project.clone())), ..recent.clone() };
        let query = MetricsQuery { selection, group_by: Some("agent".into()), ..MetricsQuery::default() };
        for group in metrics::report(&*reader, query, &settings).await?.groups.into_iter().take(MAX_AGENTS_PER_PROJECT)
        {
            let agent = one_line(&group.value.unwrap_or_default(), MAX_AGENT_CHARS);
            agents.push(([("project", project.to_string()), ("agent", agent.to_string())], group.metrics));
        }
    }
    for (name, help, read) in HEADLINES {
        let family = Family::<_, Gauge<f64, AtomicU64>>::default();
        for (labels, value) in agents.iter().filter_map(|(labels, metrics)| Some((labels, read(metrics)?))) {
            family.get_or_create(labels).set(value);
        }
        registry.register(name, format!("{help}, over the tasks that started in the last hour"), family);
    }
    Ok(())
}
