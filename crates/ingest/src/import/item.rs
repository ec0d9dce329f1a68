//! Tells by its keys what a JSON object in a file is, and hands it to the reader of that format.

use wakeline_model::{Form, JsonError, Value};

use super::{Format, spans};
use crate::intake::Intake;
use crate::object::first;
use crate::{export, langfuse, langsmith, otlp, step_log};

/// Where an API lists its results, and where a logger or a log shipper puts the line that it was given.
const WRAPPERS: [&str; 13] = [
    "data",
    "runs",
    "spans",
    "traces",
    "result",
    "trace",
    "message",
    "msg",
    "log",
    "text",
    "event",
    "textPayload",
    "jsonPayload",
];
const MAX_WRAPPERS: usize = 4;

/// Reads one object. `None` if it is in no known format.
pub(super) fn read(json: &[u8], step_form: Form, intake: &mut Intake) -> Result<Option<Format>, JsonError> {
    // OTLP's reader passes strings through the intake itself, so doing it here too would only cost time.
    if json[1..].trim_ascii_start().starts_with(b"\"resourceSpans\"") {
        return Ok(read_otlp(&intake.unread_json(json)?, intake));
    }
    Ok(read_value(&intake.json(json)?, step_form, MAX_WRAPPERS, intake))
}

fn read_value(item: &Value, step_form: Form, wrappers_left: usize, intake: &mut Intake) -> Option<Format> {
    let (format, read) = if step_log::is_step(item) {
        (Format::StepLog, step_log::read(item, step_form, intake))
    } else if let Some(format) = read_otlp(item, intake) {
        (format, Ok(()))
    } else if item.get("run_type").is_some() && first(item, &["id", "run_id"]).is_some() {
        langsmith::read_exported(item, intake);
        (Format::LangSmith, Ok(()))
    } else if spans::is_jaeger_trace(item) {
        spans::read_jaeger_trace(item, intake);
        (Format::Jaeger, Ok(()))
    } else if spans::is_flat_span(item) {
        (Format::SpanList, spans::read_flat_span(item, intake))
    } else if langfuse::is_exported(item) {
        langfuse::read_exported(item, intake);
        (Format::Langfuse, Ok(()))
    } else {
        let wrappers_left = wrappers_left.checked_sub(1)?;
        return WRAPPERS.iter().find_map(|key| read_wrapped(item.get(key)?, step_form, wrappers_left, intake));
    };
    read.unwrap_or_else(|reason| intake.reject(reason));
    Some(format)
}

fn read_wrapped(inner: &Value, step_form: Form, wrappers_left: usize, intake: &mut Intake) -> Option<Format> {
    match inner {
        Value::List(items) => items.iter().filter_map(|item| read_value(item, step_form, wrappers_left, intake)).max(),
        Value::Text(line) if line.contains("trace_id") => {
            let json = line.get(line.find("{\"")?..=line.rfind('}')?)?;
            read_value(&intake.json(json).ok()?, step_form, wrappers_left, intake)
        }
        other => read_value(other, step_form, wrappers_left, intake),
    }
}

fn read_otlp(request: &Value, intake: &mut Intake) -> Option<Format> {
    let has = |keys: &[&str]| first(request, keys).is_some_and(|resources| resources.as_list().is_some());
    let (format, read) = if has(&["resourceSpans", "resource_spans"]) {
        (Format::OtlpJson, export::read(request, intake))
    } else if has(&["resourceLogs", "resource_logs"]) {
        (Format::OtlpJson, otlp::json::logs(request, intake))
    } else if has(&["batches"]) {
        (Format::Tempo, otlp::json::traces(request, intake))
    } else {
        return None;
    };
    read.unwrap_or_else(|error| intake.reject(error));
    Some(format)
}
