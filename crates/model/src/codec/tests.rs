use super::*;
use crate::{Map, Message, Raw, Role};

const RECEIPT: Timestamp = Timestamp::from_nanos(1_800_000_000_000_000_000);

fn call(history: &[String]) -> Record {
    let nested = Value::from_json(r#"{"n": [1, -2, 2.5, NaN, 18446744073709551617, null, true], "o": {}}"#).unwrap();
    let mut record = Record {
        step_id: "00f067aa0ba902b7".into(),
        parent_id: Some("00F067AA0BA902B7".into()),
        started_at: Some(Timestamp::MIN),
        ..Record::default()
    };
    record.ended_at = Some(Timestamp::MAX);
    record.facts.content.input = Some(nested.clone());
    record.facts.content.input_messages = history.iter().map(|text| Message::text(Role::User, text.as_str())).collect();
    record.raw.attributes =
        Map::from_iter([("json".into(), Value::Json(nested.into())), ("bytes".into(), Value::Bytes([0, 255].into()))]);
    record
}

fn conversation(turns: usize) -> Vec<Record> {
    let history: Vec<String> = (0..turns).map(|turn| format!("{turn} 東京\0 ").repeat(100)).collect();
    (1..=turns).map(|turn| call(&history[..turn])).collect()
}

fn encoded(records: &[Record]) -> Vec<u8> {
    encode(records.iter().map(|record| (record, RECEIPT)))
}

#[test]
fn records_come_back_equal() {
    let records = conversation(3);
    let mut decoded = Vec::new();
    decode(&encoded(&records), &mut decoded).unwrap();
    assert_eq!(decoded, records.into_iter().map(|record| Received { record, at: RECEIPT }).collect::<Vec<_>>());
}

#[test]
fn a_resent_history_is_stored_once() {
    let distinct_bytes = 40 * 1100;
    assert!(encoded(&conversation(40)).len() < distinct_bytes * 3 / 2);
}

#[test]
fn a_history_that_many_chunks_resend_is_in_memory_once() {
    let records = conversation(60);
    let chunks: Vec<_> = records.chunks(1).map(encoded).collect();
    let decoded = decode_all(chunks.iter().map(Vec::as_slice)).unwrap();
    assert!(decoded.iter().map(|received| &received.record).eq(&records));

    let addresses = |Received { record, .. }: &Received| {
        let content = &record.facts.content;
        let text = content.input_messages[0].texts().next().unwrap();
        (text.as_ptr(), content.input.as_ref().unwrap().as_map().unwrap().as_ptr(), record.raw.attributes.as_ptr())
    };
    assert_eq!(addresses(&decoded[0]), addresses(&decoded[59]));
}

#[test]
fn large_sources_that_take_turns_are_stored_once_each() {
    let source = |number: i64| {
        let resource = Map::from_iter([("hosts".into(), Value::List(vec![number.into(); 5000].into()))]);
        Arc::new(Source { resource, ..Source::default() })
    };
    let step = |step: i64| {
        let (step_id, ended_at) = (step.to_string().as_str().into(), Some(Timestamp::from_nanos(step)));
        Received {
            record: Record { step_id, ended_at, raw: Raw::new(source(step % 2)), ..Record::default() },
            at: RECEIPT,
        }
    };
    let records = RecordSet::new((0..40).map(step).collect());
    let bytes = encode_task(&records);
    assert!(bytes.len() < 25_000, "{}", bytes.len());
    assert_eq!(task_bytes(&records), bytes.len());
    assert_eq!(RecordSet::new(decode_all([&*bytes].into_iter()).unwrap()), records);
}

#[test]
fn a_record_cut_short_anywhere_is_an_error() {
    let bytes = encoded(&conversation(1));
    assert!((1..bytes.len()).all(|length| decode(&bytes[..length], &mut Vec::new()).is_err()));
}

#[test]
fn an_id_keeps_its_spelling() {
    let packed = ["00f067aa0ba902b7", "fbf92f3577b34da6a3ce929d0e0e4736", "f1e2d3c4-00b5-4a69-8778-0123456789ab"];
    let others =
        ["", "7", "00f067aa0ba902bg", "F1E2D3C4-00B5-4A69-8778-0123456789AB", "f1e2d3c4000b5-4a69-8778-0123456789ab"];
    for id in packed.into_iter().chain(others) {
        assert_eq!(IdForm::read(id.as_bytes()).is_some(), packed.contains(&id), "{id}");
        let mut decoded = Vec::new();
        decode(&encoded(&[Record { step_id: id.into(), ..Record::default() }]), &mut decoded).unwrap();
        assert_eq!(&*decoded[0].record.step_id, id);
    }
}

#[test]
fn a_struct_that_gains_a_field_still_reads_what_was_stored() {
    struct Before {
        name: Text,
    }
    codec_struct!(Before { name });
    struct After {
        name: Text,
        note: Option<Text>,
    }
    codec_struct!(After { name, note });
    fn reread<T: Codec>(value: &impl Codec) -> Result<T, Damaged> {
        let mut encoder = Encoder::default();
        value.encode(&mut encoder);
        T::decode(&mut Decoder { shape: &encoder.shape, ..Decoder::default() })
    }

    let after: After = reread(&Before { name: "plan".into() }).unwrap();
    assert_eq!((after.name.as_str(), after.note), ("plan", None));
    assert!(reread::<Before>(&After { name: "plan".into(), note: Some("new".into()) }).is_err());
}
