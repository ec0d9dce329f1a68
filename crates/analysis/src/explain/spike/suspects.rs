//! Which groups of tasks account for a rise.

use itertools::Itertools;

use super::{Change, MIN_BASELINE_TASKS, Sides, Slice, SpikeMetric, Suspect};
use crate::explain::statistics::{effective_size, rate_surprise};
use crate::explain::words::{few, named, percent};
use crate::wording::{counted, listed};

/// Higher than the bar for the whole, because many groups are tried.
const STANDS_OUT: f64 = 3.3;
const MIN_SHARE: f64 = 0.25;
const MAX_SUSPECTS: usize = 8;
/// A group with this share of the tasks leaves nothing to compare it with.
const NEARLY_ALL: f64 = 0.95;

struct Case<'a> {
    slice: &'a Slice,
    amount: f64,
    surprise: f64,
    /// Larger for a group that holds more of the rise in fewer tasks, which sets the true group
    /// above both a part of it and a wider one that contains it.
    focus: f64,
}

/// The suspects, and by how many standard deviations the clearest stands out.
pub(super) fn rank(change: &Change, slices: &[Slice]) -> (Vec<Suspect>, f64) {
    let cases = slices.iter().filter_map(|slice| case(change, slice)).sorted_by(|a, b| b.focus.total_cmp(&a.focus));
    let cases = cases.take(MAX_SUSPECTS).collect_vec();
    let clearest = cases.iter().map(|case| case.surprise).fold(0.0, f64::max);
    (cases.iter().map(|case| suspect(change, case)).collect(), clearest)
}

fn case<'a>(change: &Change, slice: &'a Slice) -> Option<Case<'a>> {
    let (all, Sides { now, before }) = (change.all, slice.sides);
    let rest = Sides { now: all.now.without(&now), before: all.before.without(&before) };
    let (mean, rise) = (now.mean()?, change.rise());
    let rest_usual_mean = rest.before.mean().unwrap_or(change.usual_mean);
    let rest_mean = rest.now.mean().unwrap_or(rest_usual_mean);

    // A group accounts for whatever of the rise the other tasks do not show.
    let extra_tasks = (now.count - before.count * change.scale).clamp(0.0, change.extra_tasks.max(0.0));
    let of_each = all.now.count * (change.mean - change.usual_mean) - rest.now.count * (rest_mean - rest_usual_mean);
    let amount = (of_each + extra_tasks * change.usual_mean).min(rise);
    if rise <= 0.0 || amount < MIN_SHARE * rise {
        return None;
    }

    let got_worse = match before.mean().filter(|_| before.rows >= MIN_BASELINE_TASKS && rest.now.rows > 0.0) {
        Some(usual_mean) => {
            let usual_mean =
                if change.metric == SpikeMetric::Errors { usual_mean.max(change.usual_mean) } else { usual_mean };
            let expected = usual_mean * (rest_mean / rest_usual_mean.max(change.usual_mean / 100.0)).max(1.0);
            let samples = effective_size(&[now.rows, before.rows, rest.now.rows]);
            change.surprise(mean, if usual_mean > 0.0 { expected } else { rest_mean }, samples, &before)
        }
        None => 0.0,
    };
    let grew = rate_surprise(
        now.rows / all.now.rows,
        (before.rows + 0.5) / (all.before.rows + 1.0),
        effective_size(&[all.now.rows, all.before.rows]),
    );
    let is_all_new = now.rows >= NEARLY_ALL * all.now.rows && before.rows < NEARLY_ALL * all.before.rows;
    let growth_matters = if is_all_new || extra_tasks * change.usual_mean >= MIN_SHARE * rise {
        f64::MAX
    } else {
        change.surprise(mean, rest_mean, effective_size(&[now.rows, rest.now.rows]), &all.before)
    };
    let surprise = got_worse.max(grew.min(growth_matters));
    let usual_share = (now.count - extra_tasks) / all.now.count;
    (surprise > STANDS_OUT).then(|| Case { slice, amount, surprise, focus: amount / (usual_share + 0.02).sqrt() })
}

/// What a summary adds after the first cause. Groups that are just as large and explain just as much
/// cannot be told apart from it, so they are named beside it.
pub(super) fn further(causes: &[Suspect], symptoms: &[Suspect]) -> Vec<String> {
    let is_twin = |other: &&Suspect| {
        causes.first().is_some_and(|first| first.tasks == other.tasks && (first.share - other.share).abs() < 0.01)
    };
    let twins = causes.iter().skip(1).chain(symptoms).filter(is_twin);
    let twins = twins.map(|twin| format!("{} {}", twin.dimension.trim_start_matches("meta."), named(&twin.value)));
    let twins = Some(listed(&twins.collect_vec(), 4)).filter(|twins| !twins.is_empty());
    let symptom = symptoms.first().filter(|symptom| !is_twin(symptom)).map(|symptom| symptom.message.clone());
    twins.map(|twins| format!("The same figures hold for {twins}.")).into_iter().chain(symptom).collect()
}

fn suspect(change: &Change, case: &Case) -> Suspect {
    let Slice { dimension, value, filter, sides: Sides { now, before } } = case.slice;
    let share = case.amount / change.rise();
    let subject = match dimension.as_str() {
        "model" | "tool" => format!("that used {dimension} {}", named(value)),
        "finding" | "issue" | "tag" => format!("with the {dimension} {}", named(value)),
        _ => format!("of {} {}", dimension.trim_start_matches("meta."), named(value)),
    };
    let each = |mean: Option<f64>| change.metric.unit().show(mean.unwrap_or_default());
    let usual_tasks = before.count * change.scale;
    let figures = match change.metric {
        SpikeMetric::Errors => format!("{:.0} of {} failed", now.sum, counted(now.count, "task")),
        _ if now.count == 1.0 => format!("1 task at {}", each(now.mean())),
        _ => format!("{} at {} each", counted(now.count, "task"), each(now.mean())),
    };
    let usually = match change.metric {
        _ if before.rows == 0.0 => "and none ran in the baseline".into(),
        SpikeMetric::Errors => format!("against {} of {} usually", few(before.sum * change.scale), few(usual_tasks)),
        _ => format!("against {} at {} usually", few(usual_tasks), each(before.mean())),
    };
    Suspect {
        dimension: dimension.clone(),
        value: value.clone(),
        share,
        amount: case.amount,
        tasks: now.count,
        message: format!("Tasks {subject} account for {} of the rise: {figures}, {usually}.", percent(share)),
        filter: filter.clone(),
    }
}
