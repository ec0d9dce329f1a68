//! Why cost, errors or latency rose in some range, from sums over groups of tasks.

mod suspects;
#[cfg(test)]
mod tests;

use std::ops::Range;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use wakeline_model::{Task, Text, Timestamp};

use super::statistics::{effective_size, mean_surprise, rate_surprise};
use super::words::percent;
use super::{Moments, Unit, Verdict};
use crate::wording::{counted, duration};

/// Fewer tasks than this say nothing of what is usual.
const MIN_BASELINE_TASKS: f64 = 10.0;
/// A change must be this many standard deviations, and this large a factor, to be called one.
const SURPRISING: f64 = 3.0;
const NOTABLE: f64 = 1.15;

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::Display, strum::EnumString,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum SpikeMetric {
    /// Spend, in US dollars.
    #[default]
    Cost,
    /// The share of ended tasks that failed or were abandoned.
    Errors,
    /// The mean duration of a task, in milliseconds.
    Latency,
}

/// The same tasks' figures in the range that is asked about and in the baseline.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sides {
    pub now: Moments,
    pub before: Moments,
}

/// The tasks that share one value of one field.
#[derive(Clone, Debug)]
pub struct Slice {
    /// The field's name in filters.
    pub dimension: Text,
    pub value: Text,
    pub filter: String,
    pub sides: Sides,
}

/// What the store must say for a spike to be explained.
#[derive(Clone, Debug)]
pub struct SpikeFacts {
    pub metric: SpikeMetric,
    pub range: Range<Timestamp>,
    pub baseline: Range<Timestamp>,
    pub all: Sides,
    /// Stored tasks in each stretch of the baseline that is as long as the range.
    pub baseline_volumes: Vec<f64>,
    /// By who and what ran.
    pub slices: Vec<Slice>,
    /// By what went wrong.
    pub symptoms: Vec<Slice>,
    pub top_tasks: Vec<Task>,
}

/// A range of time against its baseline. Totals are in dollars, failed tasks or milliseconds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Spike {
    pub summary: String,
    pub verdict: Verdict,
    pub metric: SpikeMetric,
    pub from: Timestamp,
    pub to: Timestamp,
    pub baseline_from: Timestamp,
    pub baseline_to: Timestamp,
    pub tasks: f64,
    /// The baseline's tasks, scaled to the length of the range.
    pub usual_tasks: f64,
    /// Mean cost, error rate or mean duration.
    pub per_task: Option<f64>,
    pub usual_per_task: Option<f64>,
    pub total: f64,
    pub usual_total: f64,
    /// With `from_each_task`, it sums to `total` less `usual_total`.
    pub from_more_tasks: f64,
    pub from_each_task: f64,
    /// The groups of tasks that account for the rise, best first. They may overlap.
    pub causes: Vec<Suspect>,
    /// The findings and issues that rose with it.
    pub symptoms: Vec<Suspect>,
    /// The dearest, slowest or dearest failed tasks of the range.
    pub top_tasks: Vec<Task>,
}

/// A group of tasks that accounts for much of a rise.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Suspect {
    /// Such as `agent`, `model` or `meta.region`.
    pub dimension: Text,
    pub value: Text,
    /// Of the rise, from 0 to 1.
    pub share: f64,
    /// In the unit of the totals.
    pub amount: f64,
    /// Its tasks in the range.
    pub tasks: f64,
    pub message: String,
    /// Lists those tasks, within the range.
    pub filter: String,
}

/// The whole of the tasks, now and before.
struct Change {
    metric: SpikeMetric,
    all: Sides,
    /// The length of the range over that of the baseline.
    scale: f64,
    mean: f64,
    usual_mean: f64,
    /// Tasks beyond the usual, if there are surprisingly many. They raise spend, but no rate or mean.
    extra_tasks: f64,
}

pub fn explain_spike(facts: SpikeFacts) -> Spike {
    let SpikeFacts { metric, range, baseline, all, .. } = &facts;
    let length = |range: &Range<Timestamp>| range.end.millis_since(range.start).max(1.0);
    let scale = length(range) / length(baseline);
    let (usual_tasks, usual_total) = (all.before.count * scale, all.before.sum * scale);
    let from_more_tasks = (all.now.count - usual_tasks) * all.before.mean().unwrap_or(0.0);
    let mut spike = Spike {
        summary: String::new(),
        verdict: Verdict::NoData,
        metric: *metric,
        from: range.start,
        to: range.end,
        baseline_from: baseline.start,
        baseline_to: baseline.end,
        tasks: all.now.count,
        usual_tasks,
        per_task: all.now.mean(),
        usual_per_task: all.before.mean(),
        total: all.now.sum,
        usual_total,
        from_more_tasks,
        from_each_task: all.now.sum - usual_total - from_more_tasks,
        causes: Vec::new(),
        symptoms: Vec::new(),
        top_tasks: Vec::new(),
    };
    match (spike.per_task, spike.usual_per_task.filter(|_| all.before.rows >= MIN_BASELINE_TASKS)) {
        (None, _) if *metric == SpikeMetric::Cost => spike.summary = "No task in this range has a cost.".into(),
        (None, _) => spike.summary = "No task in this range has ended.".into(),
        (Some(mean), None) => {
            spike.verdict = Verdict::TooFewSimilar;
            spike.summary = format!(
                "{}. The baseline has {}, which is too few to say what is usual.",
                headline(&spike, mean),
                counted(all.before.rows, "task")
            );
        }
        (Some(mean), Some(usual_mean)) => {
            let is_busier = *metric == SpikeMetric::Cost && is_busier(all, scale, &facts.baseline_volumes);
            let extra_tasks = if is_busier { all.now.count - usual_tasks } else { 0.0 };
            judge(&mut spike, &Change { metric: *metric, all: *all, scale, mean, usual_mean, extra_tasks }, &facts);
        }
    }
    Spike { top_tasks: facts.top_tasks, ..spike }
}

/// Traffic has its rhythms, so it is held against the baseline's own ups and downs as well as against chance.
fn is_busier(all: &Sides, scale: f64, volumes: &[f64]) -> bool {
    let usual = all.before.rows * scale;
    let variance = Moments::from_iter(volumes.iter().copied()).variance().max(usual * (1.0 + scale));
    all.now.rows - 1.0 > usual + SURPRISING * variance.sqrt() && all.now.count > NOTABLE * all.before.count * scale
}

fn judge(spike: &mut Spike, change: &Change, facts: &SpikeFacts) {
    let Change { metric, all, mean, usual_mean, .. } = *change;
    let surprise = change.surprise(mean, usual_mean, effective_size(&[all.now.rows, all.before.rows]), &all.before);
    let is_worse = mean > NOTABLE * usual_mean;
    let (level, usual_level) =
        if metric == SpikeMetric::Cost { (spike.total, spike.usual_total) } else { (mean, usual_mean) };
    let usual = format!("{}, against a usual {}", headline(spike, mean), metric.unit().show(usual_level));
    let (causes, clearest) = suspects::rank(change, &facts.slices);
    // A rise in a small group can be plain there and lost in the noise of the whole.
    let each_is_worse =
        is_worse && (surprise > SURPRISING || surprise > SURPRISING / 2.0 && clearest > 2.0 * SURPRISING);
    if level <= NOTABLE * usual_level || !each_is_worse && change.extra_tasks == 0.0 {
        spike.verdict = Verdict::NothingUnusual;
        let remark = match level / usual_level {
            ratio if ratio > NOTABLE => "chance or the baseline's own ups and downs can explain a difference like this",
            ratio if ratio < NOTABLE.recip() => "that is lower",
            _ => "that is about the same",
        };
        spike.summary = format!("Nothing unusual. {usual}: {remark}.");
        return;
    }
    spike.verdict = Verdict::Unusual;
    spike.causes = causes;
    spike.symptoms = suspects::rank(change, &facts.symptoms).0;
    let mut sentences = vec![format!("{usual}.")];
    if metric == SpikeMetric::Cost {
        sentences.push(split(spike, change));
    }
    sentences.extend(lone_task(change, facts.top_tasks.first()));
    sentences.push(match spike.causes.first() {
        Some(cause) => cause.message.clone(),
        None => "No agent, model, tool, user, version or attribute stands out.".into(),
    });
    sentences.extend(suspects::further(&spike.causes, &spike.symptoms));
    spike.summary = sentences.join(" ");
}

fn headline(spike: &Spike, mean: f64) -> String {
    let (tasks, length) = (counted(spike.tasks, "task"), duration(spike.to.millis_since(spike.from)));
    match spike.metric {
        SpikeMetric::Cost => format!("Spend in this {length} was {}", Unit::Usd.show(spike.total)),
        SpikeMetric::Errors => {
            format!("{:.0} of {tasks} failed or were abandoned, a rate of {}", spike.total, percent(mean))
        }
        SpikeMetric::Latency => format!("The mean duration of {tasks} was {}", duration(mean)),
    }
}

fn split(spike: &Spike, change: &Change) -> String {
    let usd = |amount| Unit::Usd.show(amount);
    let effect = |amount: f64| format!("{} {}", if amount < 0.0 { "saved" } else { "added" }, usd(amount.abs()));
    format!(
        "{} tasks ({:.0} against {:.0}) {}, and {} tasks ({} each against {}) {}.",
        if spike.from_more_tasks < 0.0 { "Fewer" } else { "More" },
        spike.tasks,
        spike.usual_tasks,
        effect(spike.from_more_tasks),
        if spike.from_each_task < 0.0 { "cheaper" } else { "dearer" },
        usd(change.mean),
        usd(change.usual_mean),
        effect(spike.from_each_task),
    )
}

fn lone_task(change: &Change, top: Option<&Task>) -> Option<String> {
    let task = top?;
    let value = match change.metric {
        SpikeMetric::Cost => task.cost_usd?,
        SpikeMetric::Latency => task.duration_ms?,
        SpikeMetric::Errors => return None,
    };
    ((value - change.usual_mean) * task.sample_weight > change.rise() / 2.0)
        .then(|| format!("Most of the rise is one task, {}, at {}.", task.task_id, change.metric.unit().show(value)))
}

impl SpikeMetric {
    fn unit(self) -> Unit {
        match self {
            Self::Cost => Unit::Usd,
            Self::Errors => Unit::Rate,
            Self::Latency => Unit::Ms,
        }
    }
}

impl Change {
    /// What there is to account for, in the unit of the totals.
    fn rise(&self) -> f64 {
        self.all.now.count * (self.mean - self.usual_mean) + self.extra_tasks * self.usual_mean
    }

    /// By how many standard deviations `mean` lies above `expected`, for tasks that vary as `like` did.
    fn surprise(&self, mean: f64, expected: f64, samples: f64, like: &Moments) -> f64 {
        /// Even tasks that never varied are allowed to by a tenth.
        const MIN_DISPERSION: f64 = 0.01;
        if self.metric == SpikeMetric::Errors {
            // A baseline with no failure shows only that failures are rarer than one in its size.
            return rate_surprise(mean, expected.max(1.0 / (like.rows + 2.0)), samples);
        }
        // A small group may not have shown its tail yet, so it borrows from all the tasks.
        let of = |tasks: &Moments| tasks.mean().map_or(0.0, |mean| tasks.variance() / (mean * mean)).max(0.0);
        let own_weight = like.rows / (like.rows + MIN_BASELINE_TASKS);
        let dispersion = own_weight * of(like) + (1.0 - own_weight) * of(&self.all.before);
        mean_surprise(mean, expected, samples, dispersion.max(MIN_DISPERSION))
    }
}
