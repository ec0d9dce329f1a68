//! Tasks as a file, written page by page while it is downloaded.

mod tables;

use std::io::Write;
use std::sync::Arc;

use axum::extract::State;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use serde::Deserialize;

use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use wakeline_model::Task;
use wakeline_store::query::{MAX_PAGE_TASKS, Selection, TaskQuery};
use wakeline_store::{Reader, filter};

use self::tables::Table;
use super::download::{self, Failure, wait_for};
use super::params::{self, ProjectParam, SelectionParams};
use crate::AppState;
use crate::error::{ApiError, ApiResult};
use crate::extract::Query;

pub(super) fn routes() -> OpenApiRouter<AppState> {
    OpenApiRouter::new().routes(routes!(export))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ExportParams {
    /// `otlp` by default.
    #[serde(default)]
    #[param(inline)]
    format: Format,
    /// What a row of CSV or Parquet stands for. `tasks` by default.
    #[param(inline)]
    table: Option<Table>,
    /// One task, instead of those that the other parameters choose.
    task_id: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum Format {
    #[default]
    Otlp,
    Csv,
    Parquet,
}

/// Export tasks
///
/// The tasks are those that the list gives for the same parameters. OTLP JSON lines hold all that was
/// recorded, and can be imported. CSV and Parquet hold the rows of one table.
#[utoipa::path(get, path = "/api/v1/export", tag = "files", params(SelectionParams, ExportParams), responses(
    (status = OK, content(("application/x-ndjson"), ("text/csv"), ("application/vnd.apache.parquet"))),
    (status = "4XX", body = ApiError)))]
async fn export(
    State(state): State<AppState>,
    Query(chosen): Query<SelectionParams>,
    Query(ExportParams { format, table, task_id }): Query<ExportParams>,
) -> ApiResult<Response> {
    if format == Format::Otlp && table.is_some() {
        return Err(ApiError::bad_request("`table` is for the formats `csv` and `parquet`"));
    }
    let tasks = Tasks::choose(&state, chosen, task_id).await?;
    let table = table.unwrap_or_default();
    let (content_type, extension) = match format {
        Format::Otlp => ("application/x-ndjson", "jsonl"),
        Format::Csv => ("text/csv; charset=utf-8", "csv"),
        Format::Parquet => ("application/vnd.apache.parquet", "parquet"),
    };
    let body = download::written_by(state.shutdown, move |file| match format {
        Format::Otlp => write_otlp(tasks, file),
        Format::Csv => tables::write_csv(table, tasks, file),
        Format::Parquet => tables::write_parquet(table, tasks, file),
    });
    let disposition = format!("attachment; filename=\"wakeline-{}.{extension}\"", table.name());
    Ok(([(header::CONTENT_TYPE, content_type), (header::CONTENT_DISPOSITION, &disposition)], body).into_response())
}

fn write_otlp(mut tasks: Tasks, file: &mut impl Write) -> Result<(), Failure> {
    while let Some(page) = tasks.next_page()? {
        for key in page.iter().map(Task::key) {
            let (records, scores) = (wait_for(tasks.reader.records(&key))?, wait_for(tasks.reader.scores(&key))?);
            wakeline_ingest::export::lines(&key, &records, &scores)
                .try_for_each(|line| file.write_all(line.as_bytes()))?;
        }
    }
    Ok(())
}

/// The tasks to export, as they stood when it began.
struct Tasks {
    reader: Arc<dyn Reader>,
    page: Option<Vec<Task>>,
    /// Gives the page after `page`.
    next: Option<TaskQuery>,
}

impl Tasks {
    /// Reads the first page at once, while a refusal can still be the answer.
    async fn choose(state: &AppState, chosen: SelectionParams, task_id: Option<String>) -> ApiResult<Self> {
        if let Some(task_id) = task_id {
            let (reader, key) = ProjectParam { project: chosen.project }.task(state, &task_id).await?;
            let summary = reader.summary(&key).await?.ok_or_else(|| params::no_task(&task_id))?;
            return Ok(Self { reader, page: Some(vec![summary.task]), next: None });
        }
        let selection = chosen.selection(&state.settings.all())?;
        let selection = Selection { filter: filter::for_list(selection.filter), ..selection };
        let next = Some(TaskQuery::newest(selection, MAX_PAGE_TASKS));
        let mut tasks = Self { reader: state.read().await?, page: None, next };
        tasks.read_page().await?;
        Ok(tasks)
    }

    async fn read_page(&mut self) -> wakeline_store::Result<()> {
        if let Some(query) = self.next.take() {
            let page = self.reader.tasks(query.clone()).await?;
            self.next = page.next.map(|cursor| TaskQuery { after: Some(cursor), ..query });
            self.page = Some(page.tasks);
        }
        Ok(())
    }

    fn next_page(&mut self) -> wakeline_store::Result<Option<Vec<Task>>> {
        if self.page.is_none() {
            wait_for(self.read_page())?;
        }
        Ok(self.page.take())
    }
}
