//! OTLP as JSON.
//!
//! What general protobuf libraries and Tempo write is read too: ids in base64, enums by name and keys
//! in snake case.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use wakeline_model::{Event, Link, Map, Raw, Source, StepId, TaskId, Text, Timestamp, Value};

use super::{SPAN_ID_BYTES, TRACE_ID_BYTES, count_item, count_members, span_ids};
use crate::IngestError;
use crate::intake::Intake;
use crate::object::first;
use crate::reader::{Log, Reader, Sent, Span};

pub(crate) const SPAN_KINDS: [&str; 6] = ["UNSPECIFIED", "INTERNAL", "SERVER", "CLIENT", "PRODUCER", "CONSUMER"];
pub(crate) const STATUS_CODES: [&str; 3] = ["UNSET", "OK", "ERROR"];

/// Reads a parsed request. Its strings need not have been through the intake.
pub(crate) fn traces(request: &Value, intake: &mut Intake) -> Result<(), IngestError> {
    let frame = [&["resourceSpans", "batches"][..], &["scopeSpans", "instrumentationLibrarySpans"], &["spans"]];
    each_item(request, frame, intake, |item, source, reader| {
        let span = span(item, source, reader.intake)?;
        let mut attributes = attributes(list(item, "attributes"), reader.intake);
        reader.span_with(span, &mut attributes);
        Ok(())
    })
}

/// Reads a parsed request. Its strings need not have been through the intake.
pub(crate) fn logs(request: &Value, intake: &mut Intake) -> Result<(), IngestError> {
    each_item(request, [&["resourceLogs"], &["scopeLogs"], &["logRecords"]], intake, |item, source, reader| {
        let intake = &mut *reader.intake;
        let log = Log {
            trace_id: super::id(&id_bytes(item, "traceId"), TRACE_ID_BYTES).map(TaskId),
            span_id: super::id(&id_bytes(item, "spanId"), SPAN_ID_BYTES).map(StepId),
            event_name: text(item, "eventName", intake).unwrap_or_default(),
            time: time(item, "timeUnixNano")?.or(time(item, "observedTimeUnixNano")?),
            severity: text(item, "severityText", intake).unwrap_or_default(),
            body: field(item, "body").map(|body| any_value(body, intake).admit(intake)).unwrap_or_default(),
            attributes: map(item, intake),
            source,
        };
        reader.log(log);
        Ok(())
    })
}

/// Traces and logs have one frame: resources, then scopes, then items.
fn each_item(
    request: &Value,
    [resources, scopes, items]: [&[&str]; 3],
    intake: &mut Intake,
    mut read: impl FnMut(&Value, Arc<Source>, &mut Reader) -> Result<(), String>,
) -> Result<(), IngestError> {
    let mut reader = Reader::new(intake);
    let mut seen = 0;
    for of_resource in members(request, resources)? {
        let resource = field(of_resource, "resource").map(|it| map(it, reader.intake)).unwrap_or_default();
        for of_scope in members(of_resource, scopes)? {
            let scope = first(of_scope, &["scope", "instrumentationLibrary"]).unwrap_or(&Value::Null);
            let source = Arc::new(Source {
                resource: resource.clone(),
                scope_name: text(scope, "name", reader.intake),
                scope_version: text(scope, "version", reader.intake),
                scope_attributes: map(scope, reader.intake),
            });
            for item in members(of_scope, items)? {
                count_item(&mut seen).map_err(|cause| IngestError::malformed("OTLP JSON", cause))?;
                read(item, source.clone(), &mut reader).unwrap_or_else(|reason| reader.intake.reject(reason));
            }
        }
    }
    Ok(())
}

fn members<'a>(holder: &'a Value, names: &[&str]) -> Result<&'a [Value], IngestError> {
    let list = names.iter().find_map(|name| field(holder, name));
    holder.as_map().and(list.map_or(Some(&[][..]), Value::as_list)).ok_or_else(|| {
        IngestError::malformed("OTLP JSON", format_args!("expected an object in which `{}` is a list", names[0]))
    })
}

fn span(item: &Value, source: Arc<Source>, intake: &mut Intake) -> Result<Span, String> {
    let [trace_id, span_id, parent_id] = ["traceId", "spanId", "parentSpanId"].map(|name| id_bytes(item, name));
    let (trace_id, span_id, parent_id) = span_ids(&trace_id, &span_id, &parent_id)?;
    let [attributes, events, links] = ["attributes", "events", "links"].map(|name| list(item, name));
    count_members(attributes.len(), events.len() + links.len(), intake).map_err(|fault| fault.to_string())?;
    let status = field(item, "status").unwrap_or(&Value::Null);
    let count = |name| field(item, name).and_then(Value::as_f64).unwrap_or_default() as u32;
    let raw = Raw {
        events: events.iter().map(|item| event(item, intake)).collect::<Result<_, _>>()?,
        links: links.iter().map(|item| link(item, intake)).collect(),
        status_code: variant(field(status, "code"), &STATUS_CODES),
        status_message: text(status, "message", intake),
        span_kind: variant(field(item, "kind"), &SPAN_KINDS),
        trace_state: text(item, "traceState", intake),
        flags: count("flags"),
        dropped_attributes: count("droppedAttributesCount"),
        dropped_events: count("droppedEventsCount"),
        dropped_links: count("droppedLinksCount"),
        ..Raw::new(source)
    };
    let (started_at, ended_at) = (time(item, "startTimeUnixNano")?, time(item, "endTimeUnixNano")?);
    Ok(Span { trace_id, span_id, parent_id, name: text(item, "name", intake), started_at, ended_at, raw })
}

fn event(item: &Value, intake: &mut Intake) -> Result<Event, String> {
    let name = text(item, "name", intake).unwrap_or_default();
    Ok(Event { name, time: time(item, "timeUnixNano")?, attributes: map(item, intake) })
}

fn link(item: &Value, intake: &mut Intake) -> Link {
    let [trace_id, span_id] = ["traceId", "spanId"].map(|name| const_hex::encode(id_bytes(item, name)).into());
    Link { trace_id, span_id, trace_state: text(item, "traceState", intake), attributes: map(item, intake) }
}

fn map(holder: &Value, intake: &mut Intake) -> Map {
    entries(list(holder, "attributes"), intake)
}

fn entries(list: &[Value], intake: &mut Intake) -> Map {
    attributes(list, intake).into_iter().map(|(name, value)| (intake.text(name), value.admit(intake))).collect()
}

fn attributes<'a>(list: &'a [Value], intake: &mut Intake) -> Vec<(&'a [u8], Sent<'a>)> {
    let attribute = |entry: &'a Value| {
        let name = entry.get("key").and_then(Value::as_str).unwrap_or_default();
        (name.as_bytes(), any_value(entry.get("value").unwrap_or(&Value::Null), intake))
    };
    list.iter().map(attribute).collect()
}

fn any_value<'a>(typed: &'a Value, intake: &mut Intake) -> Sent<'a> {
    let is_set = |(name, value): &&(Text, Value)| name.ends_with("alue") && *value != Value::Null;
    let (kind, value) = match typed.as_map().map(|typed| typed.iter().find(is_set)) {
        Some(Some((name, value))) => (name[..name.len() - "alue".len()].trim_end_matches(['V', 'v', '_']), value),
        Some(None) => return Sent::Other(Value::Null),
        None => ("", typed),
    };
    let understood = match (kind, value.as_str()) {
        ("int", Some(digits)) => digits.parse().ok().map(Value::Int),
        ("double", Some(digits)) => digits.parse::<f64>().ok().map(Value::from),
        ("double", None) => value.as_f64().map(Value::from),
        ("bytes", Some(base64)) => BASE64_STANDARD.decode(base64).ok().map(|bytes| Value::Bytes(bytes.into())),
        ("array", _) => {
            Some(Value::List(list(value, "values").iter().map(|item| any_value(item, intake).admit(intake)).collect()))
        }
        ("kvlist", _) => Some(Value::Map(entries(list(value, "values"), intake))),
        _ => None,
    };
    match (understood, value) {
        (Some(value), _) => Sent::Other(value),
        (None, Value::List(_) | Value::Map(_)) => Sent::Other(intake.text(value.to_json()).into()),
        (None, scalar) => scalar.into(),
    }
}

/// The field of this camel-case name, or of the same name in snake case.
fn field<'a>(holder: &'a Value, name: &str) -> Option<&'a Value> {
    let fields = holder.as_map()?;
    fields.get(name).or_else(|| {
        let spells =
            |key: &str| key.bytes().filter(|&byte| byte != b'_').eq(name.bytes().map(|it| it.to_ascii_lowercase()));
        fields
            .iter()
            .find(|(key, value)| key.len() > name.len() && spells(key) && *value != Value::Null)
            .map(|(_, it)| it)
    })
}

fn list<'a>(holder: &'a Value, name: &str) -> &'a [Value] {
    field(holder, name).and_then(Value::as_list).unwrap_or_default()
}

fn text(holder: &Value, name: &str, intake: &mut Intake) -> Option<Text> {
    field(holder, name)?.as_str().filter(|text| !text.is_empty()).map(|text| intake.text(text))
}

/// What is neither hex nor base64 gives a byte that is no valid id.
fn id_bytes(holder: &Value, name: &str) -> Vec<u8> {
    let id = field(holder, name).map(Value::to_text).unwrap_or_default();
    const_hex::decode(id.as_str()).ok().or_else(|| BASE64_STANDARD.decode(id.as_str()).ok()).unwrap_or_else(|| vec![1])
}

fn time(holder: &Value, name: &str) -> Result<Option<Timestamp>, String> {
    let nanos = match field(holder, name) {
        None => Some(0),
        Some(Value::Int(nanos)) => Some((*nanos).max(0) as u64),
        Some(other) => {
            other.as_str().and_then(|digits| digits.parse().ok()).or_else(|| other.as_f64().map(|nanos| nanos as u64))
        }
    };
    nanos.map(super::time).ok_or_else(|| format!("`{name}` must be a number of nanoseconds"))
}

/// An enum's number, whether it was sent as that or by name.
pub(crate) fn variant(sent: Option<&Value>, names: &[&str]) -> u32 {
    let by_name = |sent: &str| names.iter().position(|name| sent.to_ascii_uppercase().ends_with(name));
    let number = sent.and_then(|sent| sent.as_f64().map(|number| number as usize).or_else(|| by_name(sent.as_str()?)));
    number.unwrap_or_default() as u32
}
