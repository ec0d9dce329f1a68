//! Fields and conditions as ClickHouse's SQL, with the joins that they turn out to need.

use std::collections::BTreeSet;

use foldhash::HashSet;
use itertools::Itertools;
use strum::VariantNames;
use wakeline_model::search::Search;
use wakeline_model::{FindingKind, Outcome, Project, Text, Timestamp};

use super::client::Client;
use super::history::id_hash;
use super::literal::{text, texts};
use super::rows::day;
use crate::conditions::FeedbackScales;
use crate::query::{Comparison, Field, FieldType, Predicate, Rows, Scope, Selection};
use crate::table::{Column, TaskColumn, micros};

/// What is known without reading anything is folded here, so that ClickHouse reads no column for it.
const TRUE: &str = "1";
const FALSE: &str = "0";
const NULL: &str = "NULL";

/// Orders the scores of one name: a person's or a program's beats a judge's, and then the latest wins.
const DECISIVE: &str = "source != 'judge', created_at, arrival";

/// Renders one query. Its columns come first, and then [`Render::from`].
pub(super) struct Render<'a> {
    client: &'a Client,
    now: Timestamp,
    over: Rows,
    /// Those of all the scores that there are, if they have been read.
    score_names: Option<&'a HashSet<Text>>,
    /// The lists whose items have been spoken of, such as `steps.kind`.
    lists: BTreeSet<String>,
    /// The aggregates over each task's scores that have been spoken of, and the scores that they need.
    of_scores: Vec<(String, String)>,
}

impl<'a> Render<'a> {
    pub(super) fn new(client: &'a Client, now: Timestamp, over: Rows, score_names: Option<&'a HashSet<Text>>) -> Self {
        Self { client, now, over, score_names, lists: BTreeSet::new(), of_scores: Vec::new() }
    }

    pub(super) fn speaks_of_scores(&self) -> bool {
        !self.of_scores.is_empty()
    }

    fn may_have_score(&self, name: &Text) -> bool {
        self.score_names.is_none_or(|names| names.contains(name))
    }

    /// `FROM` and `WHERE`, for the rows of the selected tasks that meet `only`. It ends in a condition.
    pub(super) fn from(&mut self, selection: &Selection, only: &Predicate) -> String {
        let condition = self.condition(&Predicate::all([selection.predicate(), only.clone()]));
        let mut from = format!("FROM {} AS tasks FINAL", self.client.table("tasks"));
        if !self.of_scores.is_empty() {
            from += &format!(
                " GLOBAL LEFT JOIN (SELECT project, task_id, {} FROM {} FINAL WHERE {} AND ({}) GROUP BY project, task_id)
                AS scored USING (project, task_id)",
                self.of_scores.iter().enumerate().map(|(at, (value, _))| format!("{value} AS score_{at}")).join(", "),
                self.client.table("scores"),
                scope_condition(&selection.scope, "project"),
                self.of_scores.iter().map(|(_, needed)| needed).join(" OR "),
            );
        }
        if self.over != Rows::Tasks {
            self.item(if self.over == Rows::Steps { "steps.depth" } else { "usage.calls" }.into());
            from += &format!(
                " ARRAY JOIN {}",
                self.lists.iter().map(|list| format!("`{list}` AS {}", item(list))).join(", ")
            );
        }
        format!("{from} WHERE NOT is_elsewhere AND {condition}")
    }

    /// Never null.
    pub(super) fn condition(&mut self, predicate: &Predicate) -> String {
        let test = |value: String, test: &dyn Fn(&str) -> String, field: &Field| match field.field_type() {
            _ if value == NULL => FALSE.into(),
            FieldType::Texts => format!("arrayExists(each -> {}, {value})", test("each")),
            // Left bare, a test can use an index.
            FieldType::Time if field.column().is_some_and(|column| !column.is_nullable()) => test(&value),
            _ => format!("ifNull({}, 0)", test(&value)),
        };
        match predicate {
            Predicate::All(parts) => self.joined(parts, " AND ", TRUE, FALSE),
            Predicate::Any(parts) => self.joined(parts, " OR ", FALSE, TRUE),
            Predicate::Not(inner) => match self.condition(inner).as_str() {
                TRUE => FALSE.into(),
                FALSE => TRUE.into(),
                inner => format!("not({inner})"),
            },
            Predicate::Present(field) => test(self.value(field), &|value| format!("isNotNull({value})"), field),
            Predicate::Compare(field, comparison, limit) => {
                let sign = match comparison {
                    Comparison::Below => "<",
                    Comparison::AtMost => "<=",
                    Comparison::Equal => "=",
                    Comparison::AtLeast => ">=",
                    Comparison::Above => ">",
                };
                let exact = test(self.number(field), &|value| format!("{value} {sign} {limit:?}"), field);
                match field {
                    Field::Task(TaskColumn::StartedAt) => {
                        format!("(day {}= {} AND {exact})", sign.trim_end_matches('='), day(limit.floor() as i64))
                    }
                    _ => exact,
                }
            }
            Predicate::OneOf(_, wanted) if wanted.is_empty() => FALSE.into(),
            Predicate::OneOf(field, wanted) => {
                let exact = test(self.value(field), &|value| format!("{value} IN ({})", texts(wanted)), field);
                match field {
                    Field::Task(TaskColumn::TaskId) => {
                        format!("(id_hash IN ({}) AND {exact})", wanted.iter().map(|id| id_hash(id)).join(","))
                    }
                    Field::Task(TaskColumn::Outcome) if *wanted == [Text::from(<&str>::from(Outcome::Running))] => {
                        self.is_running()
                    }
                    _ => exact,
                }
            }
            Predicate::Like(field, pattern) => {
                // ILIKE folds the case of fewer letters.
                let pieces =
                    pattern.split('*').map(|piece| format!("regexpQuoteMeta({})", text(piece))).join(", '.*', ");
                test(self.value(field), &|value| format!("match({value}, concat('(?is)^', {pieces}, '$'))"), field)
            }
            Predicate::Contains(search) => containing(search),
        }
    }

    fn joined(&mut self, parts: &[Predicate], operator: &str, neutral: &str, decisive: &str) -> String {
        let parts = parts.iter().map(|part| self.condition(part)).filter(|part| part != neutral).collect_vec();
        match parts.len() {
            0 => neutral.into(),
            _ if parts.iter().any(|part| part == decisive) => decisive.into(),
            _ => format!("({})", parts.join(operator)),
        }
    }

    /// As a float, or null.
    pub(super) fn number(&mut self, field: &Field) -> String {
        let value = self.value(field);
        match field.field_type() {
            _ if value == NULL => value,
            FieldType::Time => format!("toFloat64(toUnixTimestamp64Micro({value}))"),
            FieldType::Text => format!("toFloat64OrNull(trimBoth({value}))"),
            _ => format!("toFloat64({value})"),
        }
    }

    pub(super) fn value(&mut self, field: &Field) -> String {
        match field {
            Field::Task(column) => self.as_of_now(*column),
            Field::Step(column) => self.item(format!("steps.{}", column.name())),
            Field::Model(column) => self.item(format!("usage.{}", column.name())),
            Field::Meta(name) => format!("if(mapContains(meta, {0}), meta[{0}], NULL)", text(name)),
            Field::MetaNames => "mapKeys(meta)".into(),
            Field::Score(name) => self.score(name, |named| format!("argMaxIf(value, ({DECISIVE}), {named})")),
            Field::ScoreLabel(name) => self.score(name, |named| format!("argMaxIf(label, ({DECISIVE}), {named})")),
            Field::ScoreNames => self.of_scores("groupUniqArray(name)".into(), TRUE.into()),
            Field::StepScore(name) => self.step_score(name),
            Field::Feedback(scales) => self.feedback(scales),
            Field::StepsWhere(predicate) => {
                let outer = std::mem::take(&mut self.lists);
                let condition = self.condition(predicate);
                self.item("steps.depth".into());
                let lists = std::mem::replace(&mut self.lists, outer);
                if condition == FALSE {
                    return condition;
                }
                let items = lists.iter().map(|list| item(list)).join(", ");
                format!("arrayCount(({items}) -> {condition}, `{}`)", lists.iter().join("`, `"))
            }
            Field::Plus(terms) => {
                let [a, b] = terms.each_ref().map(|term| self.number(term));
                format!("coalesce({a} + {b}, {a}, {b})")
            }
            Field::Lottery => "(bitShiftRight(reinterpretAsUInt64(id_hash), 11) / exp2(53))".into(),
            Field::Rank(inner, order) => {
                format!("(nullIf(indexOf([{}], {}), 0) - 1)", texts(*order), self.value(inner))
            }
        }
    }

    fn item(&mut self, list: String) -> String {
        let item = item(&list);
        self.lists.insert(list);
        item
    }

    fn is_running(&self) -> String {
        format!("(ifNull(toUnixTimestamp64Micro(running_until), 0) > {})", micros(self.now))
    }

    /// What [`wakeline_model::Task::at`] does to a row, done to a column.
    fn as_of_now(&self, column: TaskColumn) -> String {
        let (name, running) = (column.name(), self.is_running());
        match column {
            TaskColumn::Outcome => format!("if({running}, {}, {name})", text(Outcome::Running.into())),
            TaskColumn::FindingKinds => {
                let early =
                    FindingKind::VARIANTS.iter().filter(|kind| kind.parse().is_ok_and(FindingKind::needs_an_ending));
                format!("arrayFilter(kind -> NOT ({running} AND kind IN ({})), {name})", texts(early))
            }
            _ if column.depends_on_time() => format!("if({running}, NULL, {name})"),
            _ => name.into(),
        }
    }

    fn of_scores(&mut self, value: String, needed: String) -> String {
        let wanted = (value, needed);
        let at = self.of_scores.iter().position(|known| *known == wanted).unwrap_or_else(|| {
            self.of_scores.push(wanted);
            self.of_scores.len() - 1
        });
        format!("score_{at}")
    }

    /// `aggregate` is given the condition that a score has this name.
    fn score(&mut self, name: &Text, aggregate: impl Fn(&str) -> String) -> String {
        let named = format!("name = {}", text(name));
        if self.may_have_score(name) { self.of_scores(aggregate(&named), named) } else { NULL.into() }
    }

    fn step_score(&mut self, name: &Text) -> String {
        let scores = self.score(name, |named| {
            format!("arrayReverseSort(groupArrayIf(({DECISIVE}, step_id, value), {named} AND isNotNull(value)))")
        });
        if scores == NULL {
            return scores;
        }
        format!("arrayFirst(score -> ifNull(score.4 = {}, 0), {scores}).5", self.item("steps.step_id".into()))
    }

    fn feedback(&mut self, scales: &FeedbackScales) -> String {
        let used = scales.iter().filter(|(_, scale)| self.may_have_score(&scale.name)).collect_vec();
        if used.is_empty() {
            return NULL.into();
        }
        let cases = used.iter().map(|(project, scale)| {
            let own = scope_condition(&project.clone().map_or(Scope::All, Scope::One), "project");
            format!(
                "name = {} AND {own}, (value - ({:?})) / ({:?}), ",
                text(&scale.name),
                scale.worst,
                scale.best - scale.worst
            )
        });
        let share = format!("multiIf({}NULL)", cases.format(""));
        let named = format!("name IN ({})", texts(used.iter().map(|(_, scale)| &scale.name)));
        self.of_scores(format!("argMaxIf({share}, (created_at, arrival), ifNull({share} BETWEEN 0 AND 1, 0))"), named)
    }
}

/// The name of one item of a list.
fn item(list: &str) -> String {
    list.replace('.', "_item_")
}

/// The index narrows the rows by the words, and a phrase is then looked for in their sequence.
fn containing(search: &Search) -> String {
    let list = |words: &[wakeline_model::search::Word]| {
        format!("[{}]::Array(Int64)", words.iter().map(|word| word.0).join(","))
    };
    let phrases = search.phrases().iter().filter(|phrase| phrase.len() > 1);
    let in_order = phrases.map(|phrase| format!(" AND hasSubstr(words, {})", list(phrase)));
    format!("(hasAll(words, {}){})", list(&search.phrases().concat()), in_order.format(""))
}

pub(super) fn scope_condition(scope: &Scope, project: &str) -> String {
    match scope {
        Scope::AllButDemo => format!("{project} != {}", text(&Project::DEMO)),
        Scope::One(only) => format!("{project} = {}", text(only)),
        Scope::All => TRUE.into(),
    }
}
