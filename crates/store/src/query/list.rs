//! Pages of tasks.

use std::cmp::Ordering;
use std::str::FromStr;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde::{Deserialize, Serialize};
use wakeline_model::{Project, Real, Task, TaskId, Text};

use super::{Field, Selection};
use crate::StoreError;
use crate::table::TaskColumn;

pub const MAX_PAGE_TASKS: usize = 1000;

#[derive(Clone, Debug)]
pub struct TaskQuery {
    pub selection: Selection,
    pub sort: Sort,
    pub limit: usize,
    pub after: Option<Cursor>,
    /// Lets a search for a phrase stop reading content once the page is full.
    pub may_overcount: bool,
    /// Without it, the page's `total` may be too low.
    pub needs_total: bool,
}

impl TaskQuery {
    pub fn newest(selection: Selection, limit: usize) -> Self {
        Self { selection, sort: Sort::default(), limit, after: None, may_overcount: false, needs_total: true }
    }
}

/// Ties go to the task that started last, then by id and project.
#[derive(Clone, Debug, PartialEq)]
pub struct Sort {
    pub by: Field,
    pub descending: bool,
}

impl Default for Sort {
    fn default() -> Self {
        Self { by: TaskColumn::StartedAt.into(), descending: true }
    }
}

impl Sort {
    pub(crate) fn order(&self, a: &Option<SortValue>, b: &Option<SortValue>) -> Ordering {
        match (a, b) {
            (Some(a), Some(b)) if self.descending => b.cmp(a),
            (Some(a), Some(b)) => a.cmp(b),
            _ => a.is_none().cmp(&b.is_none()),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct TaskPage {
    pub tasks: Vec<Task>,
    /// How many tasks the selection has, on all pages.
    pub total: u64,
    /// `total` includes tasks that have the words of a phrase, and were not checked for their order.
    pub is_overcounted: bool,
    /// Absent on the last page.
    pub next: Option<Cursor>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(untagged)]
pub enum SortValue {
    Number(Real),
    Text(Text),
}

/// The place of a task in a sorted list. It stays good while tasks come and go.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cursor {
    pub(crate) value: Option<SortValue>,
    pub(crate) started_micros: i64,
    pub(crate) task_id: TaskId,
    pub(crate) project: Project,
}

impl std::fmt::Display for Cursor {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&BASE64_URL_SAFE_NO_PAD.encode(serde_json::json!(self).to_string()))
    }
}

impl FromStr for Cursor {
    type Err = StoreError;

    fn from_str(text: &str) -> Result<Self, StoreError> {
        let cursor = BASE64_URL_SAFE_NO_PAD.decode(text).ok().and_then(|json| serde_json::from_slice(&json).ok());
        cursor.ok_or_else(|| StoreError::InvalidQuery("`cursor` is not a `next_cursor` that this server gave".into()))
    }
}
