//! Finds what a judge has yet to ask.
//!
//! It goes through windows of the time at which tasks ended. Only the start of the window is stored: what was
//! done within it is known from the scores, whose ids follow from what they judge.

use std::collections::VecDeque;
use std::time::Duration;

use wakeline_analysis::Trace;
use wakeline_model::{StepId, TaskId, TaskKey, Text, Timestamp};
use wakeline_store::query::{Comparison, Cursor, Field, MAX_PAGE_TASKS, Predicate, Scope, Selection, Sort, TaskQuery};
use wakeline_store::table::TaskColumn;
use wakeline_store::{Reader, conditions, filter};
use xxhash_rust::xxh3::xxh3_128;

use super::prompt::{self, Prompt};
use super::{Config, JudgeId};
use crate::AppState;
use crate::error::ApiResult;

/// While records pour in, each fresh view of the store costs CPU time, so one serves many questions.
const QUESTIONS_PER_READ: usize = 64;

pub(super) struct Question {
    pub task_id: TaskId,
    pub score_id: Text,
    pub prompt: Prompt,
}

/// The tasks that ended in one window.
pub(super) struct Backlog {
    from: Timestamp,
    pub until: Timestamp,
    /// `None` once the last page has been read.
    next_page: Option<Option<Cursor>>,
    tasks: VecDeque<TaskKey>,
    pub questions: VecDeque<Question>,
}

impl Backlog {
    pub(super) fn new(config: &Config, from: Timestamp) -> Self {
        let until = from.max(Timestamp::now() - Duration::from_secs(config.judge.delay_seconds.into()));
        Self {
            from,
            until,
            next_page: (from < until).then_some(None),
            tasks: VecDeque::new(),
            questions: VecDeque::new(),
        }
    }

    pub(super) fn is_read(&self) -> bool {
        self.tasks.is_empty() && self.next_page.is_none()
    }

    /// Reads the next questions, if there are any, from at most one new page of tasks.
    pub(super) async fn read_on(&mut self, state: &AppState, config: &Config) -> ApiResult<()> {
        let reader = state.store.read_around_damage(Timestamp::now()).await?;
        if let Some(after) = self.next_page.clone().filter(|_| self.tasks.is_empty()) {
            let chosen = filter::parse(&config.judge.filter, &state.settings.all())?;
            let filter = Predicate::all([self.ended_within(), conditions::ended(), conditions::is_agent(), chosen]);
            let selection = Selection { scope: Scope::One(config.id.project.clone()), filter, ..Selection::default() };
            let sort = Sort { descending: false, ..Sort::default() };
            let page = reader.tasks(TaskQuery { sort, after, ..TaskQuery::newest(selection, MAX_PAGE_TASKS) }).await?;
            self.tasks =
                page.tasks.iter().filter(|task| config.judge.samples(&task.task_id)).map(|task| task.key()).collect();
            self.next_page = page.next.map(Some);
        }
        while let Some(key) = self.tasks.front().filter(|_| self.questions.len() < QUESTIONS_PER_READ) {
            self.questions.extend(open_questions(state, &*reader, config, key.clone()).await?);
            self.tasks.pop_front();
        }
        Ok(())
    }

    /// A task ends with its last record, or else when it has been idle for long enough.
    fn ended_within(&self) -> Predicate {
        let within = |column: TaskColumn| {
            let edges = [(Comparison::AtLeast, self.from), (Comparison::Below, self.until)];
            Predicate::all(edges.map(|(side, edge)| Field::from(column).compare(side, (edge.nanos() / 1000) as f64)))
        };
        Predicate::any([within(TaskColumn::LastReceivedAt), within(TaskColumn::RunningUntil)])
    }
}

async fn open_questions(
    state: &AppState,
    reader: &dyn Reader,
    config: &Config,
    key: TaskKey,
) -> ApiResult<Vec<Question>> {
    let (records, scores) = (reader.records(&key).await?, reader.scores(&key).await?);
    let (config, rules) = (config.clone(), state.settings.rules());
    let questions = tokio::task::spawn_blocking(move || {
        let trace = Trace::new(&key, &records, rules.rules(&key.project));
        let prompts = prompt::prompts(&trace, &config.judge.rubric, config.judge.max_prompt_bytes as usize);
        let questions = prompts.into_iter().map(|prompt| Question {
            score_id: score_id(&config.id, &key.task_id, prompt.step_id.as_ref()),
            task_id: key.task_id.clone(),
            prompt,
        });
        // What failed under earlier settings may work under these.
        let closed = || scores.iter().filter(|score| score.value.is_some() || score.created_at >= config.set_at);
        questions.filter(|question| closed().all(|score| score.score_id != question.score_id)).collect()
    });
    Ok(questions.await?)
}

fn score_id(judge: &JudgeId, task_id: &TaskId, step_id: Option<&StepId>) -> Text {
    let subject = serde_json::json!([judge.project, task_id, step_id]).to_string();
    format!("judge:{}:{:032x}", judge.name, xxh3_128(subject.as_bytes())).into()
}
