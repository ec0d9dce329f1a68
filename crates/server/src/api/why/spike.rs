//! The question about a range of a chart.

use std::ops::Range;
use std::time::Duration;

use axum::extract::State;
use futures::future::{try_join_all, try_join4};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use wakeline_analysis::explain::{Moments, Sides, Slice, Spike, SpikeFacts, SpikeMetric, explain_spike};
use wakeline_model::{Outcome, Task, Timestamp};
use wakeline_store::conditions::{self, AllSettings, ended, outcome_in};
use wakeline_store::query::{
    Aggregate, Comparison, Field, Measure, Measured, Predicate, Selection, Sort, Statistic, TaskQuery, Top,
};
use wakeline_store::table::TaskColumn;
use wakeline_store::{Reader, filter};

use super::{moment_measures, moments, narrowed};
use crate::AppState;
use crate::api::params::{self, SelectionParams};
use crate::api::tasks::with_limits;
use crate::error::{ApiError, ApiResult};
use crate::extract::{Json, Query};

const DAY: Duration = Duration::from_secs(24 * 3600);
/// A baseline with fewer tasks is made seven times as long.
const ENOUGH_BASELINE_TASKS: f64 = 100.0;
const DIMENSIONS: [&str; 7] = ["agent", "version", "model", "tool", "user", "environment", "tag"];
const SYMPTOMS: [&str; 2] = ["issue", "finding"];
const MAX_ATTRIBUTES: usize = 12;
/// A group that accounts for much of a rise is among the largest of its dimension.
const MAX_GROUPS: usize = 20;
const MAX_VOLUMES: usize = 300;
const TOP_TASKS: usize = 10;

pub(super) fn routes() -> OpenApiRouter<AppState> {
    OpenApiRouter::new().routes(routes!(why_spike))
}

#[derive(Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct SpikeParams {
    /// `cost` by default.
    #[serde(default)]
    #[param(inline)]
    metric: SpikeMetric,
    /// The baseline is by default the day before `from`, or as long as the range if that is longer.
    baseline_from: Option<String>,
    /// `from` by default.
    baseline_to: Option<String>,
}

/// Explain a rise in cost, errors or latency
///
/// `from` is required, and `to` is now by default.
#[utoipa::path(get, path = "/api/v1/why/spike", tag = "why", params(SelectionParams, SpikeParams),
    responses((status = OK, body = Spike), (status = "4XX", body = ApiError)))]
async fn why_spike(
    State(state): State<AppState>,
    Query(params): Query<SelectionParams>,
    Query(asked): Query<SpikeParams>,
) -> ApiResult<Json<Spike>> {
    let (settings, reader) = (state.settings.all(), state.read().await?);
    let selection = params.selection(&settings)?;
    explain_as_asked(&*reader, &settings, &selection, params.filter.as_deref(), &asked).await.map(Json)
}

/// The selection's range against its usual baseline.
pub(crate) async fn explain(
    reader: &dyn Reader,
    settings: &AllSettings,
    selection: &Selection,
    metric: SpikeMetric,
) -> ApiResult<Spike> {
    explain_as_asked(reader, settings, selection, None, &SpikeParams { metric, ..SpikeParams::default() }).await
}

async fn explain_as_asked(
    reader: &dyn Reader,
    settings: &AllSettings,
    selection: &Selection,
    filter: Option<&str>,
    asked: &SpikeParams,
) -> ApiResult<Spike> {
    let source = Source {
        reader,
        settings,
        metric: asked.metric,
        range: range(selection)?,
        tasks: selection.and(Predicate::all([conditions::is_agent(), population(asked.metric)])),
        filter,
    };
    let Baseline { range: baseline, volumes: baseline_volumes, .. } = source.baseline(asked).await?;
    let sides = source.sides(&baseline);
    let attributes = source.attributes().await?;
    let dimensions = DIMENSIONS.into_iter().chain(attributes.iter().map(String::as_str));
    let (all, slices, symptoms, top_tasks) = try_join4(
        async { Ok(read_sides(asked.metric, &reader.aggregate(sides.clone()).await?.total)) },
        source.slices(&sides, dimensions.collect()),
        source.slices(&sides, SYMPTOMS.into()),
        source.top_tasks(),
    )
    .await?;
    let (metric, range) = (asked.metric, source.range);
    Ok(explain_spike(SpikeFacts { metric, range, baseline, all, baseline_volumes, slices, symptoms, top_tasks }))
}

/// The part of a range that lies in the future would pass for a quiet time, so it is cut off.
fn range(selection: &Selection) -> ApiResult<Range<Timestamp>> {
    let from =
        selection.from.ok_or_else(|| ApiError::bad_request("`from` is missing; it starts the range to explain"))?;
    let now = Timestamp::now();
    let to = selection.to.map_or(now, |to| if from < now { to.min(now) } else { to });
    (from < to)
        .then_some(from..to)
        .ok_or_else(|| ApiError::bad_request("the range is empty; `from` must be before `to`"))
}

fn length(range: &Range<Timestamp>) -> Duration {
    Duration::from_nanos(range.end.nanos().abs_diff(range.start.nanos()))
}

fn started_in(range: &Range<Timestamp>) -> Predicate {
    let started = |comparison, edge: Timestamp| {
        Field::from(TaskColumn::StartedAt).compare(comparison, (edge.nanos() / 1000) as f64)
    };
    Predicate::all([started(Comparison::AtLeast, range.start), started(Comparison::Below, range.end)])
}

fn failed() -> Predicate {
    outcome_in(&[Outcome::Failed, Outcome::Abandoned])
}

/// The figure that is summed, and that orders the tasks which matter most.
fn figure(metric: SpikeMetric) -> Field {
    if metric == SpikeMetric::Latency { TaskColumn::DurationMs.into() } else { TaskColumn::CostUsd.into() }
}

/// The tasks that the metric's chart is drawn from.
fn population(metric: SpikeMetric) -> Predicate {
    match metric {
        SpikeMetric::Cost => figure(metric).is_present(),
        SpikeMetric::Errors => ended(),
        SpikeMetric::Latency => {
            Predicate::all([ended(), !outcome_in(&[Outcome::Abandoned]), figure(metric).is_present()])
        }
    }
}

fn side_measures(metric: SpikeMetric, range: &Range<Timestamp>) -> Vec<Measure> {
    let mut measures = Vec::from(moment_measures(&figure(metric), &started_in(range)));
    if metric == SpikeMetric::Errors {
        measures.splice(2.., [Statistic::Count.when(Predicate::all([started_in(range), failed()]))]);
    }
    measures
}

fn read_sides(metric: SpikeMetric, values: &[Measured]) -> Sides {
    let (now, before) = values.split_at(values.len() / 2);
    let [now, before] = [now, before].map(|values| moments(&mut values.iter())).map(|side| {
        // A failure counts as 1, which is its own square.
        if metric == SpikeMetric::Errors { Moments { squares: side.sum, ..side } } else { side }
    });
    Sides { now, before }
}

struct Baseline {
    /// From its first task on: the time before anything was recorded was not a quiet time.
    range: Range<Timestamp>,
    /// Its tasks in each whole stretch that is as long as the range in question.
    volumes: Vec<f64>,
    tasks: f64,
}

struct Source<'a> {
    reader: &'a dyn Reader,
    settings: &'a AllSettings,
    metric: SpikeMetric,
    range: Range<Timestamp>,
    tasks: Selection,
    filter: Option<&'a str>,
}

impl Source<'_> {
    fn within(&self, range: &Range<Timestamp>) -> Selection {
        Selection { from: Some(range.start), to: Some(range.end), ..self.tasks.clone() }
    }

    async fn baseline(&self, asked: &SpikeParams) -> ApiResult<Baseline> {
        let to = params::time("baseline_to", asked.baseline_to.as_deref())?;
        // As in the range, the future would pass for a quiet time.
        let to = to.map_or(self.range.start, |to| to.min(Timestamp::now()));
        if let Some(from) = params::time("baseline_from", asked.baseline_from.as_deref())? {
            if from >= to {
                return Err(ApiError::bad_request(
                    "the baseline is empty; `baseline_from` must be before `baseline_to`, and in the past",
                ));
            }
            return self.survey(from..to).await;
        }
        let reach = length(&self.range).max(DAY);
        let near = self.survey(to - reach..to).await?;
        if near.tasks < ENOUGH_BASELINE_TASKS { self.survey(to - reach * 7..to).await } else { Ok(near) }
    }

    async fn survey(&self, baseline: Range<Timestamp>) -> ApiResult<Baseline> {
        let starts = std::iter::successors(Some(baseline.end), |&end| Some(end - length(&self.range))).skip(1);
        let mut starts: Vec<_> = starts.take_while(|start| *start > baseline.start).take(MAX_VOLUMES).collect();
        starts.push(baseline.start);
        starts.reverse();
        let measures = vec![Statistic::Rows.into(), Statistic::Min(TaskColumn::StartedAt.into()).into()];
        let query =
            Aggregate { selection: self.within(&baseline), measures, buckets: starts.clone(), ..Aggregate::default() };
        let found = self.reader.aggregate(query).await?;
        let first = found.total[1].time().unwrap_or(baseline.start);
        let mut volumes = vec![0.0; starts.len()];
        for group in &found.groups {
            volumes[group.bucket] = group.values[0].count();
        }
        let volumes = volumes.split_off(starts.partition_point(|start| *start < first).max(1));
        Ok(Baseline { range: first..baseline.end, volumes, tasks: found.total[0].count() })
    }

    fn sides(&self, baseline: &Range<Timestamp>) -> Aggregate {
        let both = baseline.start.min(self.range.start)..baseline.end.max(self.range.end);
        let measures =
            [&self.range, baseline].into_iter().flat_map(|range| side_measures(self.metric, range)).collect();
        Aggregate { selection: self.within(&both), measures, ..Aggregate::default() }
    }

    /// The filter names of the most used custom attributes.
    async fn attributes(&self) -> ApiResult<Vec<String>> {
        let query = Aggregate {
            selection: self.within(&self.range),
            measures: vec![Statistic::Rows.into()],
            group_by: Some(Field::MetaNames),
            top: Some(Top { by: 0, groups: MAX_ATTRIBUTES }),
            ..Aggregate::default()
        };
        let names = self.reader.aggregate(query).await?.groups.into_iter().filter_map(|group| group.label);
        Ok(names.filter(|name| !name.is_empty()).map(|name| format!("meta.{name}")).collect())
    }

    async fn slices(&self, sides: &Aggregate, dimensions: Vec<&str>) -> ApiResult<Vec<Slice>> {
        let each = dimensions.into_iter().map(|dimension| self.slices_by(sides, dimension));
        Ok(try_join_all(each).await?.concat())
    }

    async fn slices_by(&self, sides: &Aggregate, dimension: &str) -> ApiResult<Vec<Slice>> {
        const SUM_IN_RANGE: usize = 2;
        let field = filter::vocabulary::field(dimension, self.settings).map_err(ApiError::bad_request)?;
        let top = Some(Top { by: SUM_IN_RANGE, groups: MAX_GROUPS });
        let groups = self.reader.aggregate(Aggregate { group_by: Some(field), top, ..sides.clone() }).await?.groups;
        let slices = groups.into_iter().filter_map(|group| {
            let value = group.label?;
            let filter = narrowed(self.filter, &filter::term(dimension, Some(&value)));
            Some(Slice { dimension: dimension.into(), value, filter, sides: read_sides(self.metric, &group.values) })
        });
        Ok(slices.collect())
    }

    async fn top_tasks(&self) -> ApiResult<Vec<Task>> {
        let only = if self.metric == SpikeMetric::Errors { failed() } else { Predicate::TRUE };
        let query = TaskQuery::newest(self.within(&self.range).and(only), TOP_TASKS);
        let found =
            self.reader.tasks(TaskQuery { sort: Sort { by: figure(self.metric), descending: true }, ..query }).await?;
        Ok(found.tasks.into_iter().map(|task| with_limits(task, self.settings)).collect())
    }
}
