//! Scores. One whose target has not arrived waits in a table of its own, until settling that target wakes it.

use arrow::array::AsArray;
use arrow::datatypes::DataType;
use itertools::{Either, Itertools};
use wakeline_model::{Score, Summary};

use super::client::{Client, Columns, columns, names, types};
use super::history::id_hash;
use super::{find, next_arrival};
use crate::Result;
use crate::placement::{Targets, Wanted};
use crate::table::{self, Cell, ScoreColumn, StepColumn};

/// A score, and when it was received. Of two with one id, the later stays.
type Arrived = (i64, Score);

pub(super) async fn add(client: &Client, scores: Vec<Score>) -> Result<()> {
    let (_, waiting) = place(client, scores.into_iter().map(|score| (next_arrival(), score)).collect()).await?;
    insert_waiting(client, &waiting).await?;
    // A task that was settled since the first look did not find these scores waiting.
    place_waiting(client, waiting).await
}

/// Places the scores that wait for these tasks, whose rows are in place.
pub(super) async fn wake(client: &Client, tasks: Vec<&Summary>) -> Result<()> {
    let table = client.table("waiting_scores");
    if !client.has_rows(&format!("FROM {table} FINAL WHERE notEmpty(targets)")).await? {
        return Ok(());
    }
    let mut arrived = Vec::new();
    for Summary { task, steps } in tasks {
        let of_steps = steps.iter().flat_map(|step| step.response_id.iter().chain([&step.step_id.0]));
        arrived.extend(of_steps.chain([&task.task_id.0]).map(|id| id_hash(id)));
    }
    let query = format!(
        "SELECT arrival, {} FROM {table} FINAL WHERE arrayExists(target -> target IN ({}), targets)",
        names::<ScoreColumn>(),
        arrived.iter().join(",")
    );
    let arrays = client.arrays(&query, [vec![DataType::Int64], types::<ScoreColumn>()].concat()).await?;
    let arrivals = arrays[0].as_primitive::<arrow::datatypes::Int64Type>().values().to_vec();
    place_waiting(client, arrivals.into_iter().zip(table::rows::<ScoreColumn>(&arrays[1..])?).collect()).await
}

async fn place_waiting(client: &Client, waiting: Vec<Arrived>) -> Result<()> {
    let (placed, _) = place(client, waiting).await?;
    let emptied =
        |(arrival, Score { project, score_id, .. })| (arrival, Score { project, score_id, ..Score::default() });
    insert_waiting(client, &placed.into_iter().map(emptied).collect_vec()).await
}

/// Stores the scores whose targets are there. Returns those, as they were given, and the rest.
async fn place(client: &Client, scores: Vec<Arrived>) -> Result<(Vec<Arrived>, Vec<Arrived>)> {
    let wanted = Wanted::by(scores.iter().map(|(_, score)| score));
    let targets = Targets {
        tasks: find::tasks(client, &wanted.task_ids).await?,
        steps: find::steps(client, StepColumn::StepId, &wanted.step_ids).await?,
        responses: find::steps(client, StepColumn::ResponseId, &wanted.response_ids).await?,
    };
    let (found, rest): (Vec<_>, Vec<_>) = scores.into_iter().partition_map(|arrived| match targets.place(&arrived.1) {
        Some(placed) => Either::Left(((arrived.0, placed), arrived)),
        None => Either::Right(arrived),
    });
    let (placed, as_given): (Vec<_>, Vec<_>) = found.into_iter().unzip();
    client.insert("scores", score_columns(&placed)).await?;
    Ok((as_given, rest))
}

async fn insert_waiting(client: &Client, scores: &[Arrived]) -> Result<()> {
    let hashes = |(_, score): &Arrived| {
        let Wanted { task_ids, step_ids, response_ids } = Wanted::by([score]);
        task_ids.iter().chain(&step_ids).chain(&response_ids).map(|id| id_hash(id)).collect_vec()
    };
    let (targets, mut columns) = (scores.iter().map(hashes).collect_vec(), score_columns(scores));
    columns.push(("targets".into(), Cell::array(&targets.iter().map(Some).collect_vec())));
    client.insert("waiting_scores", columns).await
}

fn score_columns(scores: &[Arrived]) -> Columns {
    let mut all = columns::<ScoreColumn>(scores.iter().map(|(_, score)| score));
    all.push(("arrival".into(), Cell::array(&scores.iter().map(|(arrival, _)| Some(arrival)).collect_vec())));
    all
}
