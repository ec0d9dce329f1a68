//! Two versions of an agent, figure by figure, with intervals that keep noise from being called a change.

#[cfg(test)]
mod tests;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use wakeline_model::Text;

use super::words::named;
use super::{Moments, Unit};
use crate::wording::{counted, listed};

/// Standard deviations to each side. Some twenty figures are judged at once, and with this width
/// all their intervals hold together at least 95 times in 100.
const INTERVAL_WIDTH: f64 = 3.1;
/// Below this, a variance is a guess. A percentile needs as many tasks beyond it.
const MIN_SAMPLES: f64 = 10.0;
/// The density around a percentile is taken from the tasks within this factor of it.
pub const PERCENTILE_REACH: f64 = 1.25;

/// One version's value of a figure, and how sure it is.
#[derive(Clone, Copy, Debug, Default)]
pub struct Estimate {
    value: Option<f64>,
    /// The variance of the value, times the samples.
    spread: f64,
    samples: f64,
    clustering: Option<f64>,
}

/// Sums over tasks of some events (`x`), of the calls that they happen in (`y`), and of both together.
#[derive(Clone, Copy, Debug, Default)]
pub struct CallSums {
    pub x: Moments,
    pub y: Moments,
    pub squares_of_both: f64,
}

impl CallSums {
    /// By what factor a rate of calls varies more than if calls were independent, as those of one task are not.
    fn clustering(&self) -> Option<f64> {
        let Self { x, y, squares_of_both } = self;
        let (rate, products) = (x.sum / y.sum, (squares_of_both - x.squares - y.squares) / 2.0);
        let factor = (x.squares - 2.0 * rate * products + rate * rate * y.squares) / (y.sum * rate * (1.0 - rate));
        factor.is_finite().then(|| factor.max(1.0))
    }
}

impl Estimate {
    /// A share of tasks.
    pub fn rate(value: Option<f64>, trials: f64) -> Self {
        // Two made-up trials of each result keep a rate of 0 or 1 from looking certain.
        let smoothed = (value.unwrap_or(0.0) * trials + 2.0) / (trials + 4.0);
        Self { value, spread: smoothed * (1.0 - smoothed), samples: trials, clustering: None }
    }

    /// A share of calls.
    pub fn call_rate(value: Option<f64>, calls: f64, sums: &CallSums) -> Self {
        Self { clustering: sums.clustering(), ..Self::rate(value, calls) }
    }

    pub fn mean(value: Option<f64>, of: &Moments) -> Self {
        Self { value, spread: of.variance(), samples: of.rows, clustering: None }
    }

    /// A total of `rows` amounts whose number varies too.
    pub fn total(value: Option<f64>, of: &Moments) -> Self {
        Self { value, spread: of.squares * of.count, samples: of.rows, clustering: None }
    }

    /// `above` gives the shares of the tasks that exceed the value divided, and multiplied, by [`PERCENTILE_REACH`].
    pub fn percentile(value: Option<f64>, level: f64, samples: f64, above: [f64; 2]) -> Self {
        let (at, beyond) = (value.unwrap_or(0.0), 1.0 - level);
        let slope = |width: f64, share: f64| width / share.max(samples.recip());
        let below = slope(at - at / PERCENTILE_REACH, above[0] - beyond);
        let slope = below.max(slope(at * PERCENTILE_REACH - at, beyond - above[1]));
        // Only the tasks beyond it count as samples, so that a far percentile needs more tasks.
        Self { value, spread: level * (beyond * slope).powi(2), samples: samples * beyond, clustering: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Better {
    Higher,
    Lower,
    /// It follows the traffic that each version happened to get.
    Neither,
}

/// A figure of both versions.
#[derive(Clone, Debug)]
pub struct Measurement {
    pub metric: String,
    pub label: String,
    pub unit: Unit,
    pub better: Better,
    pub baseline: Estimate,
    pub candidate: Estimate,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct VersionComparison {
    pub summary: String,
    pub baseline: ComparedVersion,
    pub candidate: ComparedVersion,
    /// What got worse, then what got better, then the rest.
    pub metrics: Vec<MetricChange>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ComparedVersion {
    pub version: Text,
    pub tasks: u64,
    /// Lists its tasks.
    pub filter: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct MetricChange {
    /// Its place among the metrics, such as `completion_rate` or `latency_ms.p90`.
    pub metric: String,
    pub label: String,
    pub unit: Unit,
    pub baseline: Option<f64>,
    pub candidate: Option<f64>,
    /// The candidate less the baseline.
    pub difference: Option<f64>,
    /// Of the difference. All the intervals of a comparison hold together at least 95 times in 100.
    pub interval: Option<DifferenceInterval>,
    pub verdict: ChangeVerdict,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct DifferenceInterval {
    pub low: f64,
    pub high: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ChangeVerdict {
    Worse,
    Better,
    /// The interval includes zero.
    NoClearChange,
    /// The figure follows traffic, so neither direction is better.
    NotJudged,
    TooLittleData,
}

pub fn compare_versions(
    baseline: ComparedVersion,
    candidate: ComparedVersion,
    measurements: Vec<Measurement>,
) -> VersionComparison {
    let clarity = |change: &MetricChange| match (change.verdict, change.interval) {
        (ChangeVerdict::Worse | ChangeVerdict::Better, Some(DifferenceInterval { low, high })) => {
            (low + high).abs() / (high - low)
        }
        _ => 0.0,
    };
    let metrics = measurements.into_iter().map(|one| change(one, baseline.tasks.min(candidate.tasks)));
    let metrics =
        metrics.sorted_by(|a, b| a.verdict.cmp(&b.verdict).then(clarity(b).total_cmp(&clarity(a)))).collect_vec();
    VersionComparison { summary: summary(&baseline, &candidate, &metrics), baseline, candidate, metrics }
}

fn change(
    Measurement { metric, label, unit, better, baseline, candidate }: Measurement,
    fewest_tasks: u64,
) -> MetricChange {
    let difference = candidate.value.zip(baseline.value).map(|(candidate, baseline)| candidate - baseline);
    // A version in which the event never happened shows no clustering, so the larger of both stands.
    let clustering = baseline.clustering.into_iter().chain(candidate.clustering).fold(1.0, f64::max);
    let [baseline, candidate] =
        [baseline, candidate].map(|side| Estimate { samples: side.samples / clustering, ..side });
    let (small, large) =
        if baseline.samples < candidate.samples { (baseline, candidate) } else { (candidate, baseline) };
    let interval = difference.filter(|_| small.samples.min(fewest_tasks as f64) >= MIN_SAMPLES).map(|difference| {
        // A small sample of a skewed figure tends to miss its tail, and so to look surer than it is.
        let variance = small.spread.max(large.spread) / small.samples + large.spread / large.samples;
        let margin = INTERVAL_WIDTH * (1.0 + 2.0 / small.samples) * variance.sqrt();
        // Sums of equal figures still differ in their last digits.
        let margin = margin.max(1e-9 * small.value.unwrap_or(0.0).abs());
        DifferenceInterval { low: difference - margin, high: difference + margin }
    });
    let verdict = match (interval, better) {
        (None, _) => ChangeVerdict::TooLittleData,
        (_, Better::Neither) => ChangeVerdict::NotJudged,
        (Some(interval), _) if interval.low <= 0.0 && interval.high >= 0.0 => ChangeVerdict::NoClearChange,
        (Some(interval), _) if (interval.low > 0.0) == (better == Better::Higher) => ChangeVerdict::Better,
        _ => ChangeVerdict::Worse,
    };
    let show = |value: Option<f64>| value.map_or_else(|| "no data".into(), |value| unit.show(value));
    let margin = interval.map(|DifferenceInterval { low, high }| {
        format!(" (a change of {} to {})", unit.show_change(low), unit.show_change(high))
    });
    let message = match (baseline.value, candidate.value) {
        (None, None) => format!("{label}: no data."),
        (from, to) => format!("{label}: from {} to {}{}.", show(from), show(to), margin.unwrap_or_default()),
    };
    MetricChange {
        metric,
        label,
        unit,
        baseline: baseline.value,
        candidate: candidate.value,
        difference,
        interval,
        verdict,
        message,
    }
}

fn summary(baseline: &ComparedVersion, candidate: &ComparedVersion, metrics: &[MetricChange]) -> String {
    let [old, new] =
        [baseline, candidate].map(|side| format!("{} ({})", named(&side.version), counted(side.tasks as f64, "task")));
    let with = |verdict| metrics.iter().filter(move |change| change.verdict == verdict);
    let list = |verdict, heading: &str| {
        let each = with(verdict).filter_map(|change| {
            let (from, to) = (change.unit.show(change.baseline?), change.unit.show(change.candidate?));
            Some(format!("{} ({from} to {to})", change.label[..1].to_lowercase() + &change.label[1..]))
        });
        Some(each.collect_vec())
            .filter(|each| !each.is_empty())
            .map(|each| format!(" {heading}: {}.", listed(&each, 3)))
    };
    match (list(ChangeVerdict::Worse, "Worse"), list(ChangeVerdict::Better, "Better")) {
        (None, None) if with(ChangeVerdict::NoClearChange).next().is_none() => {
            format!("There are too few tasks to compare {new} with {old}.")
        }
        (None, None) => format!("Nothing unusual: {new} differs from {old} by no more than noise."),
        (worse, better) => {
            let (worse, better) =
                (worse.unwrap_or_else(|| " Nothing is clearly worse.".into()), better.unwrap_or_default());
            format!("{new} differs from {old}.{worse}{better}")
        }
    }
}
