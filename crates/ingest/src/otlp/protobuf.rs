//! OTLP as protobuf. The field numbers are those of `opentelemetry/proto/{common,trace,logs}/v1`.

use std::sync::Arc;

use wakeline_model::{Event, Link, Map, Raw, Source, StepId, TaskId, Text, Value};

use super::wire::Wire::{Bytes, Fixed32, Fixed64, Varint};
use super::wire::{Fault, Fields, MAX_VALUE_DEPTH};
use super::{MAX_SPAN_MEMBERS, SPAN_ID_BYTES, TRACE_ID_BYTES, count_item, count_members, id, span_ids, time};
use crate::IngestError;
use crate::intake::Intake;
use crate::reader::{Log, Reader, Sent, Span};

pub(crate) fn traces(body: &[u8], intake: &mut Intake) -> Result<(), IngestError> {
    let mut attributes = Vec::new();
    each_item(body, intake, |item, source, reader| {
        attributes.clear();
        let span = span(item, source, &mut attributes, reader.intake)?;
        reader.span_with(span, &mut attributes);
        Ok(())
    })
}

pub(crate) fn logs(body: &[u8], intake: &mut Intake) -> Result<(), IngestError> {
    each_item(body, intake, |item, source, reader| log(item, source, reader.intake).map(|log| reader.log(log)))
}

/// Traces and logs have one frame: resources, then scopes, then items.
fn each_item<'a>(
    body: &'a [u8],
    intake: &mut Intake,
    mut read: impl FnMut(&'a [u8], Arc<Source>, &mut Reader) -> Result<(), Fault>,
) -> Result<(), IngestError> {
    let mut reader = Reader::new(intake);
    let mut items = 0;
    let walked = Fields(body).each(1, |of_resource| {
        let mut resource = Map::default();
        Fields(of_resource).each(1, |message| map(message, 1, 0, reader.intake).map(|map| resource = map))?;
        Fields(of_resource).each(2, |of_scope| {
            let mut source = Source { resource: resource.clone(), ..Source::default() };
            Fields(of_scope).each(1, |message| scope(message, &mut source, reader.intake))?;
            let source = Arc::new(source);
            Fields(of_scope).each(2, |item| {
                count_item(&mut items)?;
                read(item, source.clone(), &mut reader).unwrap_or_else(|fault| reader.intake.reject(fault));
                Ok(())
            })
        })
    });
    walked.map_err(|fault| IngestError::malformed("OTLP protobuf", fault))
}

fn scope(message: &[u8], source: &mut Source, intake: &mut Intake) -> Result<(), Fault> {
    source.scope_attributes = map(message, 3, 0, intake)?;
    let mut fields = Fields(message);
    while let Some(field) = fields.next()? {
        match field {
            (1, Bytes(name)) => source.scope_name = text(name, intake),
            (2, Bytes(version)) => source.scope_version = text(version, intake),
            _ => {}
        }
    }
    Ok(())
}

fn span<'a>(
    message: &'a [u8],
    source: Arc<Source>,
    attributes: &mut Vec<(&'a [u8], Sent<'a>)>,
    intake: &mut Intake,
) -> Result<Span, Fault> {
    let [mut trace_id, mut span_id, mut parent_id] = [&[][..]; 3];
    let (mut name, mut started_at, mut ended_at) = (None, None, None);
    let mut raw = Raw::new(source);
    let mut fields = Fields(message);
    while let Some(field) = fields.next()? {
        match field {
            (1, Bytes(id)) => trace_id = id,
            (2, Bytes(id)) => span_id = id,
            (3, Bytes(state)) => raw.trace_state = text(state, intake),
            (4, Bytes(id)) => parent_id = id,
            (5, Bytes(sent)) => name = text(sent, intake),
            (6, Varint(kind)) => raw.span_kind = kind as u32,
            (7, Fixed64(nanos)) => started_at = time(nanos),
            (8, Fixed64(nanos)) => ended_at = time(nanos),
            (9, Bytes(message)) => attributes.push(attribute(message, 0, intake)?),
            (10, Varint(count)) => raw.dropped_attributes = count as u32,
            (11, Bytes(message)) => raw.events.push(event(message, intake)?),
            (12, Varint(count)) => raw.dropped_events = count as u32,
            (13, Bytes(message)) => raw.links.push(link(message, intake)?),
            (14, Varint(count)) => raw.dropped_links = count as u32,
            (15, Bytes(message)) => status(message, &mut raw, intake)?,
            (16, Fixed32(flags)) => raw.flags = flags,
            _ => {}
        }
        if attributes.len() + raw.events.len() + raw.links.len() > MAX_SPAN_MEMBERS {
            break;
        }
    }
    count_members(attributes.len(), raw.events.len() + raw.links.len(), intake)?;
    let (trace_id, span_id, parent_id) = span_ids(trace_id, span_id, parent_id).map_err(Fault::Invalid)?;
    Ok(Span { trace_id, span_id, parent_id, name, started_at, ended_at, raw })
}

fn status(message: &[u8], raw: &mut Raw, intake: &mut Intake) -> Result<(), Fault> {
    let mut fields = Fields(message);
    while let Some(field) = fields.next()? {
        match field {
            (2, Bytes(message)) => raw.status_message = text(message, intake),
            (3, Varint(code)) => raw.status_code = code as u32,
            _ => {}
        }
    }
    Ok(())
}

fn event(message: &[u8], intake: &mut Intake) -> Result<Event, Fault> {
    let mut event = Event { attributes: map(message, 3, 0, intake)?, ..Event::default() };
    let mut fields = Fields(message);
    while let Some(field) = fields.next()? {
        match field {
            (1, Fixed64(nanos)) => event.time = time(nanos),
            (2, Bytes(name)) => event.name = intake.text(name),
            _ => {}
        }
    }
    Ok(event)
}

fn link(message: &[u8], intake: &mut Intake) -> Result<Link, Fault> {
    let mut link = Link { attributes: map(message, 4, 0, intake)?, ..Link::default() };
    let mut fields = Fields(message);
    while let Some(field) = fields.next()? {
        match field {
            (1, Bytes(id)) => link.trace_id = const_hex::encode(id).into(),
            (2, Bytes(id)) => link.span_id = const_hex::encode(id).into(),
            (3, Bytes(state)) => link.trace_state = text(state, intake),
            _ => {}
        }
    }
    Ok(link)
}

fn log(message: &[u8], source: Arc<Source>, intake: &mut Intake) -> Result<Log, Fault> {
    let mut log = Log { attributes: map(message, 6, 0, intake)?, source, ..Log::default() };
    let mut fields = Fields(message);
    while let Some(field) = fields.next()? {
        match field {
            (1, Fixed64(nanos)) => log.time = time(nanos).or(log.time),
            (3, Bytes(severity)) => log.severity = intake.text(severity),
            (5, Bytes(body)) => log.body = any_value(body, 0, intake)?.admit(intake),
            (9, Bytes(sent)) => log.trace_id = id(sent, TRACE_ID_BYTES).map(TaskId),
            (10, Bytes(sent)) => log.span_id = id(sent, SPAN_ID_BYTES).map(StepId),
            (11, Fixed64(observed)) => log.time = log.time.or(time(observed)),
            (12, Bytes(name)) => log.event_name = intake.text(name),
            _ => {}
        }
    }
    Ok(log)
}

/// The attributes in one field of a message.
fn map(message: &[u8], number: u64, depth: usize, intake: &mut Intake) -> Result<Map, Fault> {
    let mut entries = Vec::new();
    Fields(message).each(number, |entry| {
        let (name, value) = attribute(entry, depth, intake)?;
        entries.push((intake.text(name), value.admit(intake)));
        Ok(intake.count_values(1)?)
    })?;
    Ok(Map(entries.into()))
}

#[inline]
fn attribute<'a>(message: &'a [u8], depth: usize, intake: &mut Intake) -> Result<(&'a [u8], Sent<'a>), Fault> {
    let [mut name, mut value] = [&[][..]; 2];
    let mut fields = Fields(message);
    while let Some(field) = fields.next()? {
        match field {
            (1, Bytes(sent)) => name = sent,
            (2, Bytes(sent)) => value = sent,
            _ => {}
        }
    }
    Ok((name, any_value(value, depth, intake)?))
}

fn any_value<'a>(message: &'a [u8], depth: usize, intake: &mut Intake) -> Result<Sent<'a>, Fault> {
    let mut fields = Fields(message);
    while let Some(field) = fields.next()? {
        return Ok(Sent::Other(match field {
            (1, Bytes(text)) => return Ok(Sent::String(text)),
            (2, Varint(truth)) => Value::Bool(truth != 0),
            (3, Varint(number)) => Value::Int(number as i64),
            (4, Fixed64(bits)) => f64::from_bits(bits).into(),
            (5 | 6, Bytes(_)) if depth == MAX_VALUE_DEPTH => return Err(Fault::TooDeep),
            (5, Bytes(list)) => {
                let mut items = Vec::new();
                Fields(list).each(1, |item| {
                    items.push(any_value(item, depth + 1, intake)?.admit(intake));
                    Ok(intake.count_values(1)?)
                })?;
                Value::List(items.into())
            }
            (6, Bytes(entries)) => Value::Map(map(entries, 1, depth + 1, intake)?),
            (7, Bytes(bytes)) => Value::Bytes(bytes.into()),
            _ => continue,
        }));
    }
    Ok(Sent::Other(Value::Null))
}

/// Protobuf cannot tell an empty string from an absent one.
fn text(sent: &[u8], intake: &mut Intake) -> Option<Text> {
    (!sent.is_empty()).then(|| intake.text(sent))
}
