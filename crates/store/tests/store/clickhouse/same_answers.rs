//! The two stores give the same answer to every kind of query, over the same awkward data.

use fastrand::Rng;
use wakeline_model::testing::{at_ms, key};
use wakeline_model::{Batch, Real, Score, TaskRecords};
use wakeline_store::conditions;
use wakeline_store::filter::{self, vocabulary};
use wakeline_store::query::{Aggregate, Field, FieldType, Rows, Selection, Statistic, TaskQuery, Top};
use wakeline_store::table::{ModelColumn, StepColumn, TaskColumn};

use crate::any_order::any_record;
use crate::support::{MINUTE_MS, TestStore, score};

const SCORES: [&str; 5] = ["user_feedback", "user_rating", "hallucination", "tool_useful", "wrong_tool"];

fn any_tasks(random: &mut Rng) -> Batch {
    let mut batch = Batch::default();
    for id in (0..80).map(|number| format!("t{number}")) {
        let (plan, weight) = (random.u8(0..4), [1.0, 1.0, 2.5, 4.0][random.usize(0..4)]);
        let described = |facts: &mut wakeline_model::Facts| {
            facts.task.metadata = (0..plan).map(|at| (format!("k{at}").into(), plan.to_string().into())).collect();
            facts.task.tags = (0..plan).map(|at| format!("Tag {at}").into()).collect();
            facts.task.agent = (plan > 0).then(|| format!("agent {}", plan % 2).into());
            facts.task.sample_weight = Some(Real(weight));
        };
        let records = (0..random.usize(1..9)).map(|_| any_record(random).facts(described).build()).collect();
        batch.tasks.push(TaskRecords { key: key(&id), records });
        batch.scores.extend((0..random.usize(0..6)).map(|number| Score {
            score_id: format!("{id} {number}").into(),
            step_id: random.bool().then(|| format!("s{}", random.u8(0..8)).as_str().into()),
            value: (random.u8(0..5) > 0).then(|| random.u8(0..3).into()),
            label: random.bool().then(|| format!("label {number}").into()),
            source: ["api", "judge"][random.usize(0..2)].into(),
            created_at: at_ms(random.i64(0..3)),
            ..score(&id, SCORES[random.usize(0..SCORES.len())], 0.0)
        }));
    }
    batch
}

/// Without the digits in which two ways of interpolating differ.
fn rounded(answer: impl std::fmt::Debug) -> Vec<String> {
    let round = |word: &str| word.parse().map_or(word.to_owned(), |number: f64| format!("{number:.8e}"));
    format!("{answer:?}").split(['(', ')']).map(round).collect()
}

async fn both() -> [TestStore; 2] {
    let stores = [TestStore::new().await, TestStore::embedded().await];
    assert!(stores[0].database.is_some());
    for store in &stores {
        store.append(any_tasks(&mut Rng::with_seed(11))).await;
    }
    stores
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs ClickHouse: cargo xtask test-cluster"]
async fn filters_and_sorts() {
    let mut stores = both().await;
    let filters = "is:ended, is:hallucinated, is:bad_tool_choice, is:useless_result, is:running, has:issue, has:meta, \
        -has:score, score:wrong_tool, score.user_rating>=1, feedback<0.5, meta.k1>2, -meta.k2:3, tag:tag*, -tag:\"Tag 1\", \
        tokens>110, failed_tool:add, step.duration_ms<5, step.notes:detached, finding:tool_error, cause:tool, has:finding, \
        started<2027-01-01, started>2027-01-01, overflow, \"is 42\", \"42 is\", -17, id:t1*, agent:\"agent 1\" OR -has:cost";
    for minutes in [0, 60] {
        stores.iter_mut().for_each(|store| store.now = at_ms(minutes * MINUTE_MS));
        for filter in filters.split(", ") {
            assert_eq!(stores[0].ids(filter).await, stores[1].ids(filter).await, "{filter} after {minutes} minutes");
        }
    }
    for sort in ["tokens", "-feedback", "meta.k1", "-score.user_rating", "outcome", "-is_agent", "last_received_at"] {
        let query = TaskQuery {
            sort: filter::sort(sort, &stores[0].settings).unwrap(),
            ..TaskQuery::newest(Selection::default(), 70)
        };
        let page = async |store: &TestStore| store.read().await.tasks(query.clone()).await.unwrap();
        assert_eq!(page(&stores[0]).await, page(&stores[1]).await, "{sort}");
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs ClickHouse: cargo xtask test-cluster"]
async fn aggregates() {
    let (stores, mut random) = (both().await, Rng::with_seed(5));
    let named = |name| vocabulary::field(name, &stores[0].settings).unwrap();
    let of_tasks =
        ["agent", "tag", "meta", "meta.k1", "score", "finding", "outcome", "cost", "tokens", "feedback", "started"];
    let of_tasks = of_tasks.map(named).into_iter().chain([
        Field::ScoreLabel("hallucination".into()),
        Field::Score("absent".into()),
        Field::Lottery,
        Field::Rank(Box::new(TaskColumn::Outcome.into()), &["failed", "completed"]),
        Field::steps_where(conditions::step_scored_useful()),
    ]);
    let of_steps = [StepColumn::Kind, StepColumn::Error, StepColumn::Notes, StepColumn::DurationMs, StepColumn::Useful];
    for (over, own) in [
        (Rows::Tasks, Vec::new()),
        (Rows::Steps, of_steps.map(Field::from).into_iter().chain([Field::StepScore("wrong_tool".into())]).collect()),
        (Rows::Models, [ModelColumn::Model, ModelColumn::CostUsd].map(Field::from).into()),
    ] {
        let is_text = |field: &Field| matches!(field.field_type(), FieldType::Text | FieldType::Texts);
        let (texts, numbers): (Vec<_>, Vec<_>) = of_tasks.clone().chain(own).partition(is_text);
        for round in 0..numbers.len().max(texts.len()) {
            let (text, number) = (&texts[round % texts.len()], &numbers[round % numbers.len()]);
            let when = if random.bool() {
                conditions::ended()
            } else {
                !texts[random.usize(..texts.len())].clone().is_present()
            };
            let of_number =
                [Statistic::Sum, Statistic::SumOfSquares, Statistic::Min, Statistic::Max, Statistic::Percentiles];
            let samples =
                [Statistic::Earliest(TaskColumn::TaskId.into(), 3), Statistic::Latest(TaskColumn::Goal.into(), 2)];
            let statistics =
                [Statistic::Count].into_iter().chain(of_number.map(|of| of(number.clone()))).chain(samples);
            let query = Aggregate {
                selection: stores[0].selection(["", "sample_weight:1", "id:none"][round % 7 % 3]),
                over,
                measures: [Statistic::Rows.into()]
                    .into_iter()
                    .chain(statistics.map(|each| each.when(when.clone())))
                    .collect(),
                group_by: Some(text.clone()),
                split_by: random.bool().then(|| TaskColumn::Agent.into()),
                buckets: if random.bool() { [-20, 0, 10].map(at_ms).into() } else { Vec::new() },
                top: random.bool().then_some(Top { by: 1, groups: 3 }),
                ..Aggregate::default()
            };
            let answer = async |store: &TestStore| rounded(store.read().await.aggregate(query.clone()).await.unwrap());
            assert_eq!(answer(&stores[0]).await, answer(&stores[1]).await, "{query:?}");
        }
    }
}
