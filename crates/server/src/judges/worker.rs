//! The loop of one judge: one call at a time, each counted against the cap before it is made.

use std::time::{Duration, Instant};

use wakeline_model::{Batch, Score, TaskId, Text, Timestamp};
use wakeline_store::EncodedBatch;

use super::backlog::{Backlog, Question};
use super::endpoint::{self, Blame, Endpoint, Failure, Reply};
use super::status::{State, Status};
use super::verdict::{self, Verdict};
use super::{BELL, Config, JudgeId, Stored, spend};
use crate::error::ApiResult;
use crate::{AppState, http, ingest};

/// The name of the score, with no value, that marks where a judge gave up.
const ERROR_SCORE: &str = "judge_error";
const MAX_COMMENT_CHARS: usize = 1000;
/// For a prompt that may itself be why the calls fail.
const MAX_TRIES: u32 = 4;
const POLL: Duration = Duration::from_secs(2);
const MAX_POLL: Duration = Duration::from_secs(60);
/// Reading is slow when the server is busy, and then a judge gives way: it rests this many times as long.
const REST_PER_READ: u32 = 4;

pub(super) struct Worker {
    state: AppState,
    config: Config,
    endpoint: Endpoint,
    backlog: Backlog,
    /// Paid for, and not yet stored.
    unsaved: Option<Score>,
    failures_in_a_row: u32,
    tries: u32,
}

/// What came of a call, for the judge's status.
enum Outcome {
    Scored,
    Failed { task_id: TaskId, message: String, gave_up: bool },
    TaskDeleted,
}

impl Worker {
    pub(super) fn new(state: AppState, config: Config, status: &Status) -> Self {
        let backlog = Backlog::new(&config, status.judged_until);
        Self { state, config, endpoint: Endpoint::default(), backlog, unsaved: None, failures_in_a_row: 0, tries: 0 }
    }

    /// Ends at shutdown or when the judge is deleted, but never in the middle of a call.
    pub(super) async fn run(mut self) -> JudgeId {
        let (mut bell, shutdown) = (self.state.documents().changes(&[BELL]), self.state.shutdown.clone());
        while !shutdown.is_cancelled() {
            let pause = match self.step().await {
                Ok(Some(pause)) => pause,
                Ok(None) => break,
                Err(error) => self.recover_from(error.message).await,
            };
            shutdown.run_until_cancelled(tokio::time::timeout(pause, bell.changed())).await;
        }
        self.config.id
    }

    /// Does one piece of work, and gives how long to pause. Gives `None` if the judge has been deleted.
    async fn step(&mut self) -> ApiResult<Option<Duration>> {
        let Some(Stored { config, status }) = self.config.id.get(&self.state).await? else { return Ok(None) };
        self.save_score().await?;
        if !config.is_same_as(&self.config) {
            *self = Self::new(self.state.clone(), config, &status);
        }
        let wait_ms = status.retry_at.map_or(0.0, |at| at.millis_since(Timestamp::now()));
        Ok(Some(if !self.config.judge.enabled {
            self.report(|status| status.enter(State::Disabled)).await?;
            MAX_POLL
        } else if wait_ms > 0.0 {
            Duration::from_secs_f64(wait_ms / 1000.0)
        } else if !self.backlog.questions.is_empty() {
            self.ask().await?
        } else if self.backlog.is_read() {
            self.close_window().await?
        } else {
            let started = Instant::now();
            self.backlog.read_on(&self.state, &self.config).await?;
            started.elapsed() * REST_PER_READ
        }))
    }

    async fn close_window(&mut self) -> ApiResult<Duration> {
        let until = self.backlog.until;
        let close = |status: &mut Status| {
            status.judged_until = until;
            status.enter(State::Idle);
        };
        self.report(close).await?;
        self.backlog = Backlog::new(&self.config, until);
        Ok(Duration::from_secs((self.config.judge.delay_seconds / 2).into()).clamp(POLL, MAX_POLL))
    }

    async fn ask(&mut self) -> ApiResult<Duration> {
        let worst_usage = spend::worst_usage(&self.config, &self.backlog.questions[0].prompt);
        let (reserved, cap) =
            (spend::cost_usd(&self.state, &self.config, worst_usage), self.config.judge.daily_cap_usd);
        if self.report(|status| status.reserve(reserved, cap, Timestamp::now())).await? != Some(true) {
            return Ok(POLL);
        }
        let reply = self.endpoint.ask(&self.config, &self.backlog.questions[0].prompt).await;
        let cost = match &reply {
            Ok(reply) => reply.usage.map_or(reserved, |usage| spend::cost_usd(&self.state, &self.config, usage)),
            Err(failure) if failure.may_be_billed => reserved,
            Err(_) => 0.0,
        };
        if reply.is_ok() {
            self.failures_in_a_row = 0;
        }
        let pause = reply.as_ref().err().map(|failure| self.back_off(failure.retry_after));
        let outcome = self.take(reply).await;

        // The call is settled even if its score has to wait.
        let saved = self.save_score().await;
        let settle = |Stored { status, .. }: &mut Stored| {
            status.settle(reserved, cost);
            match &outcome {
                Outcome::Scored => status.scores += 1,
                Outcome::Failed { task_id, message, gave_up } => {
                    status.note_error(Some(task_id.clone()), message.clone());
                    status.failed_calls += 1;
                    status.given_up += u64::from(*gave_up);
                }
                Outcome::TaskDeleted => {}
            }
        };
        self.config.id.change(&self.state, settle).await?;
        if let Some(pause) = pause {
            self.report(|status| status.back_off(pause)).await?;
        }
        saved.map(|()| Duration::ZERO)
    }

    /// Makes a score of the reply to the first question, unless that is to be asked again.
    async fn take(&mut self, reply: Result<Reply, Failure>) -> Outcome {
        let task_id = self.backlog.questions[0].task_id.clone();
        // A verdict that outlived its task would wait for it, with a comment that may quote it.
        if self.was_deleted(&task_id).await.is_ok_and(|was_deleted| was_deleted) {
            self.backlog.questions.pop_front();
            return Outcome::TaskDeleted;
        }
        match reply.and_then(|reply| self.verdict(&reply)) {
            Ok(Verdict { value, reason }) => {
                self.conclude(Some(value), &reason);
                Outcome::Scored
            }
            Err(Failure { message, blame, .. }) => {
                self.tries += u32::from(blame == Blame::Unknown);
                let gave_up = blame == Blame::Prompt || self.tries == MAX_TRIES;
                if gave_up {
                    self.conclude(None, &format!("{}: {message}", self.config.id.name));
                }
                Outcome::Failed { task_id, message, gave_up }
            }
        }
    }

    /// Whether the task or the judge has gone during the call.
    async fn was_deleted(&self, task_id: &TaskId) -> ApiResult<bool> {
        let Some(stored) = self.config.id.get(&self.state).await? else { return Ok(true) };
        Ok(!stored.config.is_same_as(&self.config) && !self.config.id.has_task(&self.state, task_id).await?)
    }

    fn verdict(&self, reply: &Reply) -> Result<Verdict, Failure> {
        verdict::read(&reply.text, self.config.judge.rubric.scale()).ok_or_else(|| {
            let cause = if reply.is_cut_off { " before it was cut off at `max_reply_tokens`" } else { "" };
            Failure::new(
                Blame::Prompt,
                format!("the reply gave no clear verdict{cause}: {}", endpoint::quote(&reply.text)),
            )
        })
    }

    /// Closes the first question with a score, or without a value with a mark of the failure.
    fn conclude(&mut self, value: Option<f64>, comment: &str) {
        self.tries = 0;
        self.unsaved = self.backlog.questions.pop_front().map(|Question { task_id, score_id, prompt }| Score {
            score_id,
            project: Some(self.config.id.project.clone()),
            task_id: Some(task_id),
            step_id: prompt.step_id,
            name: if value.is_some() { self.config.judge.rubric.score_name() } else { ERROR_SCORE }.into(),
            value,
            comment: Some(Text::from(comment).preview(MAX_COMMENT_CHARS)),
            source: "judge".into(),
            created_at: Timestamp::now(),
            ..Score::default()
        });
    }

    /// After a failure of the server's own. Gives how long to pause.
    async fn recover_from(&mut self, message: String) -> Duration {
        let pause = self.back_off(None).min(MAX_POLL);
        let note = |status: &mut Status| {
            status.note_error(None, message.clone());
            status.back_off(pause);
        };
        if self.report(note).await.is_err() {
            tracing::error!(project = ?&*self.config.id.project, judge = self.config.id.name, "a judge failed: {message}");
        }
        pause
    }

    fn back_off(&mut self, retry_after: Option<Duration>) -> Duration {
        self.failures_in_a_row += 1;
        http::back_off(self.failures_in_a_row - 1, retry_after)
    }

    async fn save_score(&mut self) -> ApiResult<()> {
        if let Some(score) = &self.unsaved {
            let batch = Batch { scores: vec![score.clone()], ..Batch::default() };
            ingest::append(&self.state, EncodedBatch::new(self.state.redactors().batch(batch), score.created_at))
                .await?;
            self.unsaved = None;
        }
        Ok(())
    }

    /// Changes the status, unless the judge has been set anew or deleted, or tasks have been.
    async fn report<R>(&self, mut edit: impl FnMut(&mut Status) -> R) -> ApiResult<Option<R>> {
        let edit = move |stored: &mut Stored| stored.config.is_same_as(&self.config).then(|| edit(&mut stored.status));
        Ok(self.config.id.change(&self.state, edit).await?.flatten())
    }
}
