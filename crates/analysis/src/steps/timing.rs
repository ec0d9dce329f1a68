//! When a step ran, whatever its sender's clock claimed.

use std::time::Duration;

use wakeline_model::{Form, Received, Record, StepNote, Timestamp};

const YEAR: Duration = Duration::from_secs(365 * 24 * 3600);

#[derive(Clone, Copy)]
pub(super) struct Timing {
    /// In whole microseconds, as the tables hold it.
    pub start: Timestamp,
    /// Equal to `start` if there is no duration.
    pub end: Timestamp,
    pub duration_ms: Option<f64>,
    pub open: bool,
    pub flaw: Option<StepNote>,
}

impl Timing {
    pub(super) fn of(record: &Record, received_at: Timestamp) -> Self {
        let sane = |time: &Timestamp| is_sane(*time, received_at);
        let ended_at = record.ended_at.filter(|_| record.form != Form::Event);
        let claimed = record.started_at.or(ended_at).or(record.sent_at).filter(sane);
        let start = claimed.unwrap_or(received_at);
        // A clock that is merely set wrongly still measures a duration.
        let measured = record.started_at.zip(ended_at).filter(|(start, end)| {
            sane(start) == sane(end) && [start, end].iter().all(|time| ![Timestamp::MIN, Timestamp::MAX].contains(time))
        });
        let nanos = measured.and_then(|(start, end)| u64::try_from(end.nanos().checked_sub(start.nanos())?).ok());
        let flaw = if claimed.is_none() || ended_at.is_some_and(|end| !sane(&end)) {
            Some(StepNote::WildTimestamp)
        } else {
            (measured.is_some() && nanos.is_none()).then_some(StepNote::ClockRanBackwards)
        };
        Self {
            start: whole_micros(start),
            end: whole_micros(start + Duration::from_nanos(nanos.unwrap_or(0))),
            duration_ms: nanos.map(|nanos| nanos as f64 / 1e6),
            open: ended_at.is_none(),
            flaw,
        }
    }

    /// Stretches a container over the steps in it.
    pub(super) fn spanning(self, inside: impl Iterator<Item = Self>) -> Self {
        let trusted = inside.filter(|timing| timing.flaw != Some(StepNote::WildTimestamp));
        let Some((start, end, open)) = trusted
            .map(|timing| (timing.start, timing.end, timing.open))
            .reduce(|all, one| (all.0.min(one.0), all.1.max(one.1), all.2 || one.2))
        else {
            return Self { open: false, ..self };
        };
        let start = if self.flaw.is_none() { start.min(self.start) } else { start };
        Self { start, end, duration_ms: (!open).then(|| end.millis_since(start)), open, flaw: None }
    }
}

fn is_sane(time: Timestamp, received_at: Timestamp) -> bool {
    (Timestamp::default() + YEAR..received_at + YEAR).contains(&time)
}

/// A task that has any part of these records starts, to the microsecond, at one of these instants.
pub fn possible_starts(records: &[Received]) -> impl Iterator<Item = Timestamp> {
    let claimed = |Received { record, .. }: &Received| [record.started_at, record.ended_at, record.sent_at];
    let is_in_doubt = records.iter().any(|received| {
        received.record.started_at.is_none()
            || claimed(received).into_iter().flatten().any(|time| !is_sane(time, received.at))
    });
    let receipts = records.iter().filter(move |_| is_in_doubt).map(|received| received.at);
    records.iter().flat_map(claimed).flatten().chain(receipts)
}

pub(crate) fn whole_micros(time: Timestamp) -> Timestamp {
    Timestamp::from_nanos(time.nanos() - time.nanos() % 1000)
}
