//! Ids by their first characters: finding what one means, and how many to show.

use itertools::Itertools;
use wakeline_model::{Project, Step, Task, TaskKey};
use wakeline_store::filter;

use crate::questions::task::TaskDetail;
use crate::questions::tasks::TaskList;
use crate::{Api, Error, Line, Request, Result, figures};

const MATCHES_SHOWN: usize = 10;

/// The task that has this id, or else the only one whose id starts so. With no project named, `demo` is tried last.
pub fn find_task(api: &dyn Api, id: &str, project: Option<&str>) -> Result<TaskKey> {
    let mut found = match matches(api, id, project) {
        Ok(found) => found,
        // A damaged file stops a list of all times, but not the look-up of a whole id.
        Err(refusal) => {
            let detail = Request::get(&["tasks", id]).with("project", project).send::<TaskDetail>(api);
            return detail.map(|detail| detail.task.key()).map_err(|_| refusal);
        }
    };
    if found.tasks.is_empty() && project.is_none() {
        // A key of another project may not look there.
        found = matches(api, id, Some(&Project::DEMO)).unwrap_or(found);
    }
    match found.tasks.as_slice() {
        [] => Err(Error::NotFound(format!("there is no task {id}"))),
        [only] => Ok(only.task.key()),
        several => {
            let is_one_id = several.iter().map(|listed| &listed.task.task_id).all_equal();
            let describe = |task: &Task| {
                let outcome = <&str>::from(task.outcome);
                format!("{}  {}  {}  {outcome}", task.task_id, task.project, figures::agent(task))
            };
            let lines = several.iter().map(|listed| describe(&listed.task));
            Err(ambiguous(
                id,
                found.total,
                "task",
                if is_one_id { "name its project" } else { "give more of it" },
                lines,
            ))
        }
    }
}

fn matches(api: &dyn Api, id: &str, project: Option<&str>) -> Result<TaskList> {
    let list = Request::get(&["tasks"]).with("project", project).with("limit", Some(MATCHES_SHOWN));
    let whole = filter::term("id", Some(id));
    let found: TaskList = list.clone().with("filter", Some(&whole)).send(api)?;
    // What has to be quoted cannot be a pattern.
    if found.total > 0 || whole.ends_with('"') {
        return Ok(found);
    }
    list.with("filter", Some(format!("{whole}*"))).send(api)
}

/// The step that has this id, or else the only one whose id starts so.
pub(crate) fn find_step<'a>(steps: &'a [Step], id: &str) -> Result<&'a Step> {
    let starts_so = |step: &&Step| step.step_id.get(..id.len()).is_some_and(|start| start.eq_ignore_ascii_case(id));
    let whole = steps.iter().find(|step| *step.step_id == *id);
    let found: Vec<_> = whole.map_or_else(|| steps.iter().filter(starts_so).collect(), |step| vec![step]);
    match found.as_slice() {
        [] => Err(Error::NotFound(format!("this task has no step {id}"))),
        [only] => Ok(only),
        several => {
            let lines = several.iter().map(|step| format!("{}  {}", step.step_id, step.name));
            Err(ambiguous(id, several.len() as u64, "step", "give more of it", lines))
        }
    }
}

fn ambiguous(id: &str, total: u64, noun: &str, remedy: &str, lines: impl Iterator<Item = String>) -> Error {
    let mut matches: Vec<_> = lines.take(MATCHES_SHOWN).map(|line| Line::from(line).cut(200).into_plain()).collect();
    matches.extend((total > MATCHES_SHOWN as u64).then(|| "…".into()));
    Error::Ambiguous { message: format!("the id {id} fits {}; {remedy}", figures::counted(total, noun)), matches }
}

/// How much of each id to show, so that those shown together differ.
#[derive(Clone, Copy)]
pub(crate) struct ShortIds(usize);

impl ShortIds {
    pub(crate) const WHOLE: Self = Self(usize::MAX);

    pub(crate) fn among<'a>(ids: impl Iterator<Item = &'a str>, at_least: usize) -> Self {
        let shared = |(a, b): (&str, &str)| a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count();
        let needed = ids.filter(|id| is_hex(id)).sorted_unstable().dedup().tuple_windows().map(shared).max();
        Self(needed.map_or(0, |shared| shared + 2).max(at_least))
    }

    /// An id that someone chose stays whole. A UUID may begin with a time, so what follows that is shown too.
    pub(crate) fn of(self, id: &str) -> &str {
        let is_uuid_v7 = id.as_bytes().get(13..15) == Some(b"-7");
        let length = if is_uuid_v7 { self.0.max(18) } else { self.0 };
        if is_hex(id) { id.get(..length).unwrap_or(id) } else { id }
    }
}

fn is_hex(id: &str) -> bool {
    id.len() >= 16 && id.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-')
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown<const N: usize>(ids: [&str; N]) -> [&str; N] {
        let short = ShortIds::among(ids.into_iter(), 8);
        ids.map(|id| short.of(id))
    }

    #[test]
    fn short_ids_still_differ() {
        assert_eq!(shown(["4bf92f3577b34da6", "order-1700000"]), ["4bf92f35", "order-1700000"]);
        assert_eq!(shown(["4bf92f3577b34da6", "4bf92f3570000000"]), ["4bf92f3577b", "4bf92f35700"]);
        assert_eq!(shown(["019b7c2a-3f10-7a52-9c1d-0242ac120002"]), ["019b7c2a-3f10-7a52"]);
    }
}
