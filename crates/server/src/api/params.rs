//! The parameters that choose tasks, which mean the same on every route.

use std::sync::Arc;

use itertools::Itertools;
use serde::Deserialize;
use utoipa::IntoParams;
use wakeline_ingest::langsmith;
use wakeline_model::search::Search;
use wakeline_model::{Project, TaskId, TaskKey, Timestamp};
use wakeline_store::conditions::AllSettings;
use wakeline_store::query::{Predicate, Scope, Selection};
use wakeline_store::{Reader, filter};

use crate::AppState;
use crate::error::{ApiError, ApiResult, Code};

#[derive(Clone, Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct SelectionParams {
    /// Without it, every project but `demo`.
    pub(crate) project: Option<String>,
    /// Tasks that started at or after this RFC 3339 time.
    pub(crate) from: Option<String>,
    /// Tasks that started before this RFC 3339 time.
    pub(crate) to: Option<String>,
    /// Such as `outcome:failed tool:web_search cost>0.5 meta.plan:pro`.
    pub(crate) filter: Option<String>,
    /// Words or a "quoted phrase" to find in any recorded content, in any letter case.
    pub(crate) search: Option<String>,
}

impl SelectionParams {
    pub(crate) fn selection(&self, settings: &AllSettings) -> ApiResult<Selection> {
        let (from, to) = (time("from", self.from.as_deref())?, time("to", self.to.as_deref())?);
        if from.zip(to).is_some_and(|(from, to)| from > to) {
            return Err(ApiError::bad_request("`from` is after `to`"));
        }
        let filter = filter::parse(self.filter.as_deref().unwrap_or_default(), settings)?;
        let search = Predicate::contains(search(self.search.as_deref().unwrap_or_default())?);
        Ok(Selection { scope: scope(self.project.as_deref()), from, to, filter: Predicate::all([filter, search]) })
    }
}

#[derive(Clone, Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct ProjectParam {
    /// Without it, every project but `demo`.
    pub(crate) project: Option<String>,
}

impl ProjectParam {
    pub(crate) fn scope(&self) -> Scope {
        scope(self.project.as_deref())
    }

    /// The one task of this id, and the view in which it was found.
    pub(crate) async fn task(&self, state: &AppState, task_id: &str) -> ApiResult<(Arc<dyn Reader>, TaskKey)> {
        let reader = state.read().await?;
        let Some(key) = self.find(&*reader, task_id).await? else {
            let scope = self.scope();
            let hiding = state.store.damage(&scope).into_iter().find(|damage| damage.may_hide_tasks_of(&scope));
            return Err(hiding.map_or_else(
                || no_task(task_id),
                |damage| ApiError::damaged(format!("task {task_id} was not found, but {damage}")),
            ));
        };
        Ok((reader, key))
    }

    /// Hex ids are stored in lower case and LangSmith's UUIDs with hyphens. Either is found in any spelling.
    pub(crate) async fn find(&self, reader: &dyn Reader, task_id: &str) -> ApiResult<Option<TaskKey>> {
        let as_hex = task_id.bytes().all(|byte| byte.is_ascii_hexdigit()).then(|| task_id.to_ascii_lowercase().into());
        let spellings = [Some(task_id.into()), as_hex, Some(langsmith::usual_spelling(task_id))];
        let mut keys = Vec::new();
        for spelling in spellings.into_iter().flatten().unique() {
            if keys.is_empty() {
                keys = reader.find(&self.scope(), &TaskId(spelling)).await?;
            }
        }
        if keys.len() > 1 {
            let projects = keys.iter().map(|key| &key.project).join(", ");
            let message = format!("task {task_id} is in several projects ({projects}); choose one with `project`");
            return Err(ApiError::new(Code::Ambiguous, message));
        }
        Ok(keys.pop())
    }
}

pub(crate) fn no_task(task_id: &str) -> ApiError {
    ApiError::new(Code::NotFound, format!("there is no task {task_id}"))
}

fn scope(project: Option<&str>) -> Scope {
    project.filter(|name| !name.is_empty()).map(Project::from).into()
}

pub(crate) fn search(words: &str) -> ApiResult<Search> {
    if words.len() > filter::MAX_FILTER_BYTES {
        return Err(ApiError::bad_request(format!("`search` may have at most {} bytes", filter::MAX_FILTER_BYTES)));
    }
    let search = Search::parse(words);
    if search.is_empty() && !words.trim().is_empty() {
        return Err(ApiError::bad_request("`search` finds words, and this has no letter or digit"));
    }
    Ok(search)
}

pub(crate) fn time(name: &str, text: Option<&str>) -> ApiResult<Option<Timestamp>> {
    let Some(text) = text.filter(|text| !text.is_empty()) else { return Ok(None) };
    // The `+` of an offset that was not escaped in the URL arrives as a space.
    let parsed = if text.contains('T') { text.replace(' ', "+").parse() } else { text.parse() };
    parsed.map(Some).map_err(|_| {
        ApiError::bad_request(format!(
            "`{name}` is `{text}`, which is not an RFC 3339 time such as 2027-01-02T15:04:05Z"
        ))
    })
}

/// A `limit` parameter.
pub(crate) fn limit(given: Option<usize>, usual: usize, most: usize) -> ApiResult<usize> {
    let limit = given.unwrap_or(usual);
    (1..=most)
        .contains(&limit)
        .then_some(limit)
        .ok_or_else(|| ApiError::bad_request(format!("`limit` must be from 1 to {most}")))
}
