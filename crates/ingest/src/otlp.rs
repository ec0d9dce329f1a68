//! OTLP export requests for traces and logs, as protobuf or as JSON.
//!
//! A request is refused only if its frame cannot be read. A span that cannot is rejected alone.

pub(crate) mod json;
pub(crate) mod protobuf;
pub mod reply;
#[cfg(test)]
mod tests;
mod wire;

use wakeline_model::{StepId, TaskId, Text, Timestamp, Value};

use self::wire::Fault;
use crate::intake::{Intake, MAX_ITEMS};
use crate::{Decoded, IngestError, Options};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Protobuf,
    Json,
}

impl Encoding {
    /// Parameters such as `charset` are ignored.
    pub fn from_content_type(content_type: &str) -> Result<Self, IngestError> {
        match content_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase().as_str() {
            "application/x-protobuf" | "application/protobuf" => Ok(Self::Protobuf),
            "application/json" => Ok(Self::Json),
            _ => Err(IngestError::UnsupportedType {
                sent: content_type.to_owned(),
                supported: "application/x-protobuf or application/json",
            }),
        }
    }

    pub fn content_type(self) -> &'static str {
        match self {
            Self::Protobuf => "application/x-protobuf",
            Self::Json => "application/json",
        }
    }
}

/// Decodes an `ExportTraceServiceRequest` that has been decompressed.
pub fn traces(body: &[u8], encoding: Encoding, options: &Options) -> Result<Decoded, IngestError> {
    let mut intake = Intake::new(options);
    match encoding {
        Encoding::Protobuf => protobuf::traces(body, &mut intake)?,
        Encoding::Json => json::traces(&parse(body, &mut intake)?, &mut intake)?,
    }
    Ok(intake.finish())
}

/// Decodes an `ExportLogsServiceRequest` that has been decompressed.
pub fn logs(body: &[u8], encoding: Encoding, options: &Options) -> Result<Decoded, IngestError> {
    let mut intake = Intake::new(options);
    match encoding {
        Encoding::Protobuf => protobuf::logs(body, &mut intake)?,
        Encoding::Json => json::logs(&parse(body, &mut intake)?, &mut intake)?,
    }
    Ok(intake.finish())
}

fn parse(body: &[u8], intake: &mut Intake) -> Result<Value, IngestError> {
    intake
        .unread_json(if body.is_empty() { b"{}" } else { body })
        .map_err(|cause| IngestError::malformed("OTLP JSON", cause))
}

/// Each of them can be two bytes on the wire.
const MAX_SPAN_MEMBERS: usize = 100_000;

/// Counts one more span or log record of a request.
fn count_item(items: &mut usize) -> Result<(), Fault> {
    *items += 1;
    if *items > MAX_ITEMS { Err(Fault::TooManyItems) } else { Ok(()) }
}

/// Counts a span's attributes, events and links among the values of its request. The last two take the room of three.
fn count_members(attributes: usize, events_and_links: usize, intake: &mut Intake) -> Result<(), Fault> {
    if attributes + events_and_links > MAX_SPAN_MEMBERS {
        return Err(Fault::TooManyMembers);
    }
    Ok(intake.count_values(attributes + 3 * events_and_links)?)
}

const TRACE_ID_BYTES: usize = 16;
const SPAN_ID_BYTES: usize = 8;

/// An id in lower-case hex, unless it has the wrong length or is all zeros.
fn id(bytes: &[u8], length: usize) -> Option<Text> {
    let mut digits = [0; 2 * TRACE_ID_BYTES];
    let digits = &mut digits[..2 * length];
    const_hex::encode_to_slice(bytes, digits).ok().filter(|()| bytes.iter().any(|&byte| byte != 0))?;
    str::from_utf8(digits).ok().map(Text::from)
}

/// The ids of a span, or why it has to be rejected.
fn span_ids(trace: &[u8], span: &[u8], parent: &[u8]) -> Result<(TaskId, StepId, Option<StepId>), &'static str> {
    let trace = id(trace, TRACE_ID_BYTES).ok_or("a span's trace id must be 16 bytes (32 hex digits), not all zero")?;
    let span = id(span, SPAN_ID_BYTES).ok_or("a span's id must be 8 bytes (16 hex digits), not all zero")?;
    let parent = match parent.iter().any(|&byte| byte != 0) {
        true => Some(id(parent, SPAN_ID_BYTES).ok_or("a span's parent id must be 8 bytes (16 hex digits), or empty")?),
        false => None,
    };
    Ok((TaskId(trace), StepId(span), parent.map(StepId)))
}

/// Zero means unknown.
fn time(unix_nanos: u64) -> Option<Timestamp> {
    (unix_nanos != 0).then(|| Timestamp::from_nanos(unix_nanos.try_into().unwrap_or(i64::MAX)))
}
