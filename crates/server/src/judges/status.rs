//! How far a judge has got, what it has spent and what went wrong. All of it survives a restart.

use std::time::Duration;

use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use wakeline_model::{TaskId, Timestamp};

const MAX_ERRORS: usize = 10;

#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
#[schema(as = JudgeStatus)]
pub(super) struct Status {
    pub state: State,
    /// While it backs off, when it will call again.
    pub retry_at: Option<Timestamp>,
    /// Every chosen task that ended before this has been dealt with.
    pub judged_until: Timestamp,
    /// The `since` that it last went back to.
    since: Option<Timestamp>,
    /// In UTC.
    #[schema(value_type = String, format = Date)]
    day: Date,
    /// A call whose cost is not known counts for the most that it could have cost.
    spent_today_usd: f64,
    pub scores: u64,
    /// Calls that brought no verdict, whether or not a later try did.
    pub failed_calls: u64,
    /// Tasks and tool calls that have a `judge_error` in place of a score.
    pub given_up: u64,
    /// Newest first.
    last_errors: Vec<JudgeError>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = JudgeState)]
pub(super) enum State {
    #[default]
    Idle,
    Judging,
    BackingOff,
    /// The next call could cost more than is left of the day's cap.
    Capped,
    Disabled,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
struct JudgeError {
    at: Timestamp,
    task_id: Option<TaskId>,
    message: String,
}

impl Status {
    pub(super) fn new(now: Timestamp) -> Self {
        Self { judged_until: now, ..Self::default() }
    }

    /// It goes on from `since`, if that is new.
    pub(super) fn go_back_to(&mut self, since: Option<Timestamp>) {
        if std::mem::replace(&mut self.since, since) != since {
            self.judged_until = since.map_or(self.judged_until, |since| since.min(Timestamp::now()));
        }
    }

    pub(super) fn enter(&mut self, state: State) {
        (self.state, self.retry_at) = (state, None);
    }

    pub(super) fn back_off(&mut self, pause: Duration) {
        (self.state, self.retry_at) = (State::BackingOff, Some(Timestamp::now() + pause));
    }

    /// Starts the spend afresh if a new day has begun.
    pub(super) fn turn_day(&mut self, now: Timestamp) {
        let today = TimeZone::UTC.to_datetime(now.into()).date();
        if today > self.day {
            (self.day, self.spent_today_usd) = (today, 0.0);
        }
    }

    /// Counts `usd` as spent, unless that would pass the cap. Gives whether it did.
    pub(super) fn reserve(&mut self, usd: f64, cap_usd: f64, now: Timestamp) -> bool {
        self.turn_day(now);
        let fits = self.spent_today_usd + usd <= cap_usd;
        if fits {
            self.spent_today_usd += usd;
        }
        self.enter(if fits { State::Judging } else { State::Capped });
        fits
    }

    pub(super) fn settle(&mut self, reserved_usd: f64, actual_usd: f64) {
        self.spent_today_usd = (self.spent_today_usd - reserved_usd).max(0.0) + actual_usd;
    }

    pub(super) fn tasks_with_errors(&self) -> Vec<TaskId> {
        self.last_errors.iter().filter_map(|error| error.task_id.clone()).collect()
    }

    /// An error may quote a reply, and so the task.
    pub(super) fn forget_errors_of(&mut self, task_id: &TaskId) {
        self.last_errors.retain(|error| error.task_id.as_ref() != Some(task_id));
    }

    pub(super) fn note_error(&mut self, task_id: Option<TaskId>, message: String) {
        self.last_errors.insert(0, JudgeError { at: Timestamp::now(), task_id, message });
        self.last_errors.truncate(MAX_ERRORS);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cap_starts_afresh_at_midnight_in_utc() {
        let at = |time: &str| time.parse::<Timestamp>().unwrap();
        let mut status = Status::new(at("2027-01-02T10:00:00Z"));
        assert!(status.reserve(0.75, 1.0, at("2027-01-02T10:00:00Z")));
        assert!(!status.reserve(0.5, 1.0, at("2027-01-02T23:59:59Z")));
        assert!(status.reserve(0.5, 1.0, at("2027-01-03T00:00:00Z")));
    }
}
