//! Puts one input through a parser, and whatever that yields through all that a record later meets.
//!
//! An input's first line names the parser, and the rest is the body. Any input may be refused; none may panic.

use std::convert::Infallible;
use std::hint::black_box;
use std::sync::LazyLock;

use wakeline_analysis::{Rules, Trace, explain, summarise, without_content};
use wakeline_ingest::import::{self, Extent, Layout};
use wakeline_ingest::otlp::{self, Encoding};
use wakeline_ingest::redaction::Redactors;
use wakeline_ingest::{Options, WithStrays, export, langfuse, langsmith};
use wakeline_model::search::{Search, words_of};
use wakeline_model::{Batch, Project, Received, RecordSet, Redaction, RedactionPattern, TaskRecords, Timestamp, codec};

pub(crate) const OPTIONS: Options = Options { project: None, now: Timestamp::from_nanos(1_798_851_600_000_000_000) };

static RULES: LazyLock<Rules> = LazyLock::new(Rules::default);
static REDACTORS: LazyLock<Redactors> = LazyLock::new(|| {
    let patterns = vec![RedactionPattern { name: "order".into(), regex: r"ORD-\d+".into() }];
    Redactors::new([(&Project::DEFAULT, &Redaction { emails: true, cards: true, patterns })], b"secret")
        .expect("the pattern is valid")
});

/// The parser's name and the body.
pub(crate) fn parts(input: &[u8]) -> (&[u8], &[u8]) {
    let mut parts = input.splitn(2, |&byte| byte == b'\n');
    (parts.next().unwrap_or_default(), parts.next().unwrap_or_default())
}

pub(crate) fn exercise(input: &[u8]) {
    match parts(input) {
        (b"codec", body) => drop(codec::decode(body, &mut Vec::new())),
        (b"text", body) => text(&String::from_utf8_lossy(body)),
        (parser, body) => REDACTORS.batch(parse(parser, body).unwrap_or_default()).tasks.iter().for_each(task),
    }
}

pub(crate) fn parse(parser: &[u8], body: &[u8]) -> Option<Batch> {
    let joined =
        |WithStrays { decoded, strays }| Batch { tasks: [decoded.batch.tasks, strays].concat(), ..decoded.batch };
    Some(match parser {
        b"traces" => otlp::traces(body, Encoding::Protobuf, &OPTIONS).ok()?.batch,
        b"traces-json" => otlp::traces(body, Encoding::Json, &OPTIONS).ok()?.batch,
        b"logs" => otlp::logs(body, Encoding::Protobuf, &OPTIONS).ok()?.batch,
        b"logs-json" => otlp::logs(body, Encoding::Json, &OPTIONS).ok()?.batch,
        b"runs" => joined(langsmith::create(body, &OPTIONS).ok()?),
        b"patch" => joined(langsmith::update("run", body, &OPTIONS).ok()?),
        b"batch" => joined(langsmith::batch(body, &OPTIONS).ok()?),
        b"feedback" => joined(langsmith::feedback(body, &OPTIONS).ok()?),
        b"multipart" => {
            let boundary = String::from_utf8_lossy(parts(body).0.get(2..)?.trim_ascii());
            joined(langsmith::multipart(body, &format!("multipart/form-data; boundary={boundary}"), &OPTIONS).ok()?)
        }
        b"ingestion" => joined(langfuse::ingestion(body, &OPTIONS).ok()?.0),
        b"scores" => langfuse::scores(body, &OPTIONS).ok()?.batch,
        b"import" => {
            assert!(Layout::of(body).whole_length(body) <= body.len());
            let Ok(()) = import::split_to_fit(body, body.len() / 3 + 1, &mut |_| Ok::<_, Infallible>(()));
            import::read(body, Extent::default(), &OPTIONS).ok()?.0
        }
        _ => return None,
    })
}

fn text(text: &str) {
    black_box(REDACTORS.text(None, text));
    black_box(Search::parse(text).unordered());
}

fn task(TaskRecords { key, records }: &TaskRecords) {
    let mut stored = Vec::new();
    codec::decode(&codec::encode(records.iter().map(|record| (record, OPTIONS.now))), &mut stored)
        .expect("what was encoded can be decoded");
    assert!(stored.iter().map(|Received { record, .. }| record).eq(records), "storing changed a record");

    let records = RecordSet::new(stored);
    let trace = Trace::new(key, &records, &RULES);
    let summary = trace.summary();
    let contents: Vec<_> = summary.steps.iter().map(|step| trace.step_content(&step.step_id)).collect();
    let views = (&summary.task, &summary.steps, contents, trace.transcript(), trace.previews());
    serde_json::to_string(&views).expect("every view can be written as JSON");

    let peers = explain::Peers::choose(&summary.task, Vec::new(), String::new());
    black_box(explain::explain_task(&summary, &peers, &[], &RULES));
    black_box((explain::cache_report(&trace, &RULES), explain::context_bill(&trace, &RULES)));
    black_box(explain::diff(&trace, Some(&trace)));
    black_box(summarise(key, &without_content(key, &records, &RULES), &RULES));
    black_box((words_of(&key.task_id, &records), Search::parse("\"the weather\" 東京").snippets(&records, 3)));
    black_box(export::lines(key, &records, &[]).count());
}
