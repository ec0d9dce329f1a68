use prost::encoding::{WireType, encode_key, encode_varint};
use wakeline_model::Record;

use super::reply::{self, Signal};
use super::*;

const TRACE: [u8; 16] = [0xab; 16];

fn decode(body: impl AsRef<[u8]>, encoding: Encoding) -> Result<Decoded, IngestError> {
    traces(body.as_ref(), encoding, &Options { project: None, now: Timestamp::default() })
}

fn only_record(decoded: Decoded) -> Record {
    assert_eq!(decoded.reasons, [""; 0]);
    decoded.batch.tasks[0].records[0].clone()
}

/// A protobuf field that holds a string or a message.
fn field(number: u32, content: impl AsRef<[u8]>) -> Vec<u8> {
    let mut bytes = Vec::new();
    encode_key(number, WireType::LengthDelimited, &mut bytes);
    encode_varint(content.as_ref().len() as u64, &mut bytes);
    [&bytes, content.as_ref()].concat()
}

fn attribute(name: &str, any_value: Vec<u8>) -> Vec<u8> {
    field(9, [field(1, name), field(2, any_value)].concat())
}

fn span(trace_id: [u8; 16], number: u8, more: Vec<u8>) -> Vec<u8> {
    field(2, [field(1, trace_id), field(2, [number; 8]), more].concat())
}

fn request(spans: impl IntoIterator<Item = Vec<u8>>) -> Vec<u8> {
    field(1, field(2, spans.into_iter().flatten().collect::<Vec<u8>>()))
}

/// A request of one span, with these fields beside its ids.
fn json_request(fields: &str) -> String {
    let ids = format!(r#""traceId":"{}","spanId":"0101010101010101""#, "AB".repeat(16));
    format!(r#"{{"resourceSpans":[{{"scopeSpans":[{{"spans":[{{{ids},{fields}}}]}}]}}]}}"#)
}

fn json_value(any_value: &str) -> Value {
    let body = json_request(&format!(r#""attributes":[{{"key":"it","value":{any_value}}}]"#));
    only_record(decode(body, Encoding::Json).unwrap()).raw.attributes[0].1.clone()
}

#[test]
fn json_and_protobuf_give_the_same_record() {
    let link = field(13, [field(1, [0xcd; 16]), field(2, [0xef; 8])].concat());
    let start = [&[7 << 3 | 1], &1_798_851_600_123_456_789_u64.to_le_bytes()[..]].concat();
    let status = field(15, [field(2, "boom"), vec![3 << 3, 2]].concat());
    let fields = [link, start, status, field(4, [2; 8]), attribute("n", vec![3 << 3, 25]), field(99, "unknown")];
    let protobuf = decode(request([span(TRACE, 1, fields.concat())]), Encoding::Protobuf).unwrap();
    assert_eq!(&*protobuf.batch.tasks[0].key.task_id, "ab".repeat(16));
    for fields in [
        r#""parentSpanId":"0202020202020202","startTimeUnixNano":1798851600123456789,"unknown":{},
           "status":{"code":2,"message":"boom"},"attributes":[{"key":"n","value":{"intValue":25}}]"#,
        r#""parent_span_id":"AgICAgICAgI=","start_time_unix_nano":"1798851600123456789",
           "status":{"code":"STATUS_CODE_ERROR","message":"boom"},"attributes":[{"key":"n","value":{"int_value":"25"}}]"#,
    ] {
        let link = format!(r#""links":[{{"traceId":"{}","spanId":"{}"}}]"#, "CD".repeat(16), "EF".repeat(8));
        assert_eq!(decode(json_request(&format!("{fields},{link}")), Encoding::Json).unwrap(), protobuf);
    }
}

#[test]
fn every_type_of_json_value_is_read() {
    assert_eq!(json_value(r#"{"intValue":"9007199254740993"}"#), Value::Int(9_007_199_254_740_993));
    assert_eq!(json_value(r#"{"doubleValue":2}"#), 2.0.into());
    assert_eq!(json_value(r#"{"doubleValue":"NaN"}"#).to_json(), r#""NaN""#);
    assert_eq!(json_value(r#"{"bytesValue":"AQI="}"#), Value::Bytes([1, 2].into()));
    assert_eq!(json_value(r#"{"stringValue":"a\u0000b\ud83d"}"#), "a\0b\u{fffd}".into());
    assert_eq!(json_value("{}"), Value::Null);
    let nested = r#"{"kvlistValue":{"values":[{"key":"k","value":{"arrayValue":{"values":[{"boolValue":false}]}}}]}}"#;
    assert_eq!(json_value(nested).to_json(), r#"{"k":[false]}"#);
}

#[test]
fn invalid_utf8_is_replaced() {
    let fields = [
        field(5, b"a\xffb"),
        attribute("gen_ai.input.messages", field(1, b"[{\"role\":\"user\",\"content\":\"\xff\"}]")),
    ];
    let record = only_record(decode(request([span(TRACE, 1, fields.concat())]), Encoding::Protobuf).unwrap());
    assert_eq!(record.name.unwrap(), "a\u{fffd}b");
    assert_eq!(record.facts.content.input_messages[0].texts().next().unwrap(), "\u{fffd}");
}

#[test]
fn invalid_utf8_is_replaced_only_up_to_a_limit() {
    let binary = vec![0xff; wakeline_model::MAX_INVALID_BYTES + 1];
    let spans = [span(TRACE, 1, field(5, b"a\xffb")), span(TRACE, 2, field(5, &binary))];
    let decoded = decode(request(spans), Encoding::Protobuf).unwrap();
    assert_eq!((decoded.batch.tasks[0].records.len(), decoded.rejected), (1, 1));
    assert!(decoded.reasons[0].contains("more than 8 MiB of the request's text is not UTF-8"), "{:?}", decoded.reasons);

    let refusal = decode([b"{\"note\":\"", &*binary, b"\"}"].concat(), Encoding::Json).unwrap_err();
    assert!(refusal.to_string().contains("is not UTF-8"), "{refusal}");
}

#[test]
fn a_bad_span_does_not_cost_its_batch() {
    let too_deep = (0..1000).fold(Vec::new(), |inner, _| field(5, field(1, inner)));
    for (bad, reason) in [
        (span([0; 16], 1, Vec::new()), "trace id"),
        (span(TRACE, 1, field(4, [1; 3])), "parent id"),
        (span(TRACE, 1, vec![5 << 3 | 2, 100]), "cut off"),
        (span(TRACE, 1, field(9, "").repeat(100_001)), "100000 attributes"),
        (span(TRACE, 1, attribute("deep", too_deep)), "nested"),
    ] {
        let decoded =
            decode(request([span(TRACE, 2, vec![]), bad, span(TRACE, 3, vec![])]), Encoding::Protobuf).unwrap();
        assert_eq!((decoded.batch.tasks[0].records.len(), decoded.rejected), (2, 1));
        assert!(decoded.reasons[0].contains(reason), "{:?}", decoded.reasons);
    }
    assert_eq!(decode(json_request(r#""endTimeUnixNano":"soon""#), Encoding::Json).unwrap().rejected, 1);
}

#[test]
fn a_resource_that_is_copied_to_millions_of_places_is_refused() {
    let labels: Vec<u8> =
        (0..100).flat_map(|n| field(1, [field(1, format!("l{n}")), field(2, field(1, "a"))].concat())).collect();
    let long_list = field(1, [field(1, "list"), field(2, field(5, field(1, "").repeat(100_000)))].concat());
    let one = span(TRACE, 1, Vec::new());
    for (resource, scopes) in [(labels, field(2, one.repeat(60))), (long_list, field(2, &one).repeat(60))] {
        // Room for the resource itself and a few copies.
        let mut intake = Intake::new(&Options { project: None, now: Timestamp::default() });
        intake.count_values(wakeline_model::MAX_VALUES - resource.len()).unwrap();
        protobuf::traces(&field(1, [field(1, resource), scopes].concat()), &mut intake).unwrap();
        let decoded = intake.finish();
        assert!((1..60).contains(&decoded.rejected) && decoded.reasons[0].contains("values"), "{:?}", decoded.reasons);
    }
}

#[test]
fn an_unreadable_frame_is_refused_with_its_cause() {
    let whole = request([span(TRACE, 1, Vec::new())]);
    for (body, encoding, cause) in [
        (&whole[..whole.len() - 1], Encoding::Protobuf, "cut off"),
        (&request([field(2, "").repeat(MAX_ITEMS + 1)]), Encoding::Protobuf, "200000 spans"),
        (b"{}", Encoding::Protobuf, "is it JSON"),
        (b"{\"resourceSpans\": [", Encoding::Json, "line 1"),
        (b"{\"resourceSpans\": 7}", Encoding::Json, "`resourceSpans` is a list"),
        (b"[]", Encoding::Json, "expected an object"),
    ] {
        let error = decode(body, encoding).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn an_empty_request_succeeds() {
    for (body, encoding) in [("", Encoding::Protobuf), ("", Encoding::Json), ("{}", Encoding::Json)] {
        assert_eq!(decode(body, encoding).unwrap(), Decoded::default());
    }
}

#[test]
fn damage_anywhere_in_a_request_is_survived() {
    let recorded = include_bytes!("../../fixtures/openinference-langgraph/001.bin");
    let mut random = fastrand::Rng::with_seed(11);
    let outcomes = (0..150).map(|_| {
        let mut body = recorded.to_vec();
        (0..20).for_each(|_| body[random.usize(..recorded.len())] = random.u8(..));
        decode(body, Encoding::Protobuf)
    });
    assert!(outcomes.flatten().filter(|decoded| decoded.rejected > 0 && !decoded.batch.tasks.is_empty()).count() > 0);
}

#[test]
fn wild_times_do_not_wrap() {
    let body = json_request(r#""startTimeUnixNano":"0","endTimeUnixNano":253402300799000000000"#);
    let record = only_record(decode(body, Encoding::Json).unwrap());
    assert_eq!((record.started_at, record.ended_at), (None, Some(Timestamp::MAX)));
}

#[test]
fn a_content_type_may_have_parameters() {
    assert_eq!(Encoding::from_content_type("Application/JSON; charset=utf-8").unwrap(), Encoding::Json);
    assert!(Encoding::from_content_type("text/plain").unwrap_err().to_string().contains("`text/plain`"));
}

#[test]
fn replies_are_as_the_specification_spells_them() {
    let reasons = ["why".to_owned()];
    assert_eq!(reply::accepted(Signal::Traces, Encoding::Protobuf, 0, &[]), b"");
    assert_eq!(reply::accepted(Signal::Traces, Encoding::Json, 0, &[]), b"{}");
    assert_eq!(reply::accepted(Signal::Traces, Encoding::Protobuf, 1, &reasons), b"\x0a\x07\x08\x01\x12\x03why");
    let partial = br#"{"partialSuccess":{"rejectedLogRecords":"1","errorMessage":"why"}}"#;
    assert_eq!(reply::accepted(Signal::Logs, Encoding::Json, 1, &reasons), partial);
    assert_eq!(reply::refused(Encoding::Protobuf, 3, "why"), b"\x08\x03\x12\x03why");
}
