use std::io::Read;

use serde_json::{Value as Json, json};
use wakeline_model::{Record, StepKind};

use super::*;
use crate::testing::{only_record, options, records, time, tokens};

const PROTOBUF: &[u8] = include_bytes!("../../fixtures/manual-otel/001.bin");

fn step(number: usize) -> String {
    json!({"trace_id": "t", "step_number": number, "step_type": "decision", "note": "} ] \" {", "timestamp": 1_798_851_600 + number}).to_string()
}

fn import(file: impl AsRef<[u8]>) -> (Batch, Report) {
    read(file.as_ref(), Extent::default(), &options()).unwrap()
}

fn refusal(file: &[u8]) -> String {
    read(file, Extent::default(), &options()).unwrap_err().to_string()
}

fn problem_lines(report: &Report) -> Vec<u64> {
    report.problems.iter().filter_map(|problem| problem.line).collect()
}

fn pretty(json: &str) -> String {
    format!("{:#}", json.parse::<Json>().unwrap())
}

fn otlp_request(spans: usize) -> String {
    let span =
        |n: usize| json!({"traceId": format!("{:032x}", 1), "spanId": format!("{:016x}", n + 1), "name": "work"});
    let resource = json!({"attributes": [{"key": "service.name", "value": {"stringValue": "shop"}}]});
    json!({"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": (0..spans).map(span).collect::<Json>()}]}]}).to_string()
}

fn frame(content: &[u8]) -> Vec<u8> {
    [&(content.len() as u32).to_be_bytes(), content].concat()
}

#[test]
fn the_layout_of_the_text_does_not_matter() {
    let (a, b) = (step(1), step(2));
    let lines = format!("{a}\n{b}\n");
    let mut gzipped = Vec::new();
    flate2::read::GzEncoder::new(lines.as_bytes(), flate2::Compression::fast()).read_to_end(&mut gzipped).unwrap();
    let texts = [
        format!("\u{feff}\r\n{a}\r\n\r\n{b}"),
        format!("{a}{b}"),
        format!("[{a},{b}]"),
        pretty(&format!("[{a},{b}]")),
        format!("{}\n{}", pretty(&a), pretty(&b)),
        format!("INFO:agent.trace:{a}\n2027-01-02 [main] {{id=7}} {b} (agent.py:12)\n"),
        format!("{}\n{}", json!({"level": "INFO", "message": a}), json!({"log": format!("INFO {b}\n")})),
    ];
    let utf16: Vec<u8> = format!("\u{feff}{lines}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for file in texts.map(String::into_bytes).into_iter().chain([gzipped, utf16]) {
        assert_eq!(import(&file), import(&lines), "{}", String::from_utf8_lossy(&file));
    }
}

#[test]
fn a_line_cut_off_anywhere_is_reported_and_costs_no_other() {
    let damaged = step(2);
    for length in 2..damaged.len() {
        let (_, report) = import(format!("{}\n{}\n{}\n{}\n", step(1), &damaged[..length], step(3), step(4)));
        assert_eq!((report.steps, problem_lines(&report)), (3, vec![2]), "{}", &damaged[..length]);
    }
}

#[test]
fn other_lines_are_counted_and_are_no_problem() {
    let (_, report) = import(format!("starting\n{}\n{{\"level\": \"info\"}}\nDEBUG body: {{\"cut\n", step(1)));
    assert_eq!((report.steps, report.rejected, report.first_ignored_lines), (1, 0, vec![1, 3, 4]));
}

#[test]
fn a_piece_counts_lines_from_its_place_in_the_file() {
    let piece = Extent { first_line: Some(41), live: true };
    let (batch, report) = read(format!("{}\n{{'step_number': 2}}\n", step(1)).as_bytes(), piece, &options()).unwrap();
    assert_eq!((only_record(&batch).form, problem_lines(&report)), (Form::LiveLogLine, vec![42]));
}

#[test]
fn an_unknown_format_is_told_the_supported_ones() {
    for file in [&b"name,cost\na,1\n"[..], br#"{"hello": "world"}"#, b"\x89PNG\r\n\x1a\n\0\0"] {
        assert!(refusal(file).contains(SUPPORTED_FORMATS));
    }
}

#[test]
fn a_file_with_only_bad_spans_is_refused_with_the_cause() {
    assert!(
        refusal(br#"{"resourceSpans": [{"scopeSpans": [{"spans": [{"traceId": ""}]}]}]}"#)
            .contains("line 1: a span's trace id")
    );
}

#[test]
fn endless_nesting_is_one_problem() {
    let (_, report) = import(format!("{}\n{}\n", r#"{"a":"#.repeat(100_000), step(1)));
    assert_eq!((report.steps, problem_lines(&report)), (1, vec![1]));
}

#[test]
fn lines_that_each_open_an_object_are_not_all_read_again_for_each() {
    let (_, report) = import(format!("{}\n{}", step(1), "{\"a\":[\n".repeat(50_000)));
    assert!(report.steps == 1 && report.rejected < 5000, "{} were read as objects", report.rejected);
}

#[test]
fn protobuf_is_read_plain_framed_and_with_compressed_frames() {
    let (plain, report) = import(PROTOBUF);
    assert!(report.steps > 0 && report.formats == [Format::OtlpProtobuf].into());
    assert_eq!(import(frame(PROTOBUF)).0, plain);
    assert_eq!(import(frame(&zstd::encode_all(PROTOBUF, 1).unwrap())).0, plain);
    let (taken, report) = import([&frame(PROTOBUF), &frame(PROTOBUF)[..40]].concat());
    assert_eq!((taken, report.rejected), (plain, 1));
}

#[test]
fn a_jaeger_span_has_its_status_and_scope_in_tags() {
    let tags = [("error", json!(true)), ("gen_ai.tool.name", json!("search")), ("otel.scope.name", json!("agents"))];
    let span = json!({"traceID": "ab", "spanID": "2", "references": [{"traceID": "ab", "spanID": "1"}], "processID": "p",
        "startTime": 1_798_851_600_000_000_i64, "duration": 1500, "tags": tags.map(|(key, value)| json!({"key": key, "value": value}))});
    let trace = json!({"traceID": "ab", "spans": [span], "processes": {"p": {"serviceName": "shop"}}});
    let Record { parent_id, ended_at, facts, raw, .. } = only_record(&import(json!({"data": [trace]}).to_string()).0);
    assert_eq!((parent_id, ended_at), (Some("0000000000000001".into()), Some(time("2027-01-02T01:00:00.0015Z"))));
    assert_eq!(
        (facts.kind, facts.failure.is_some(), facts.task.service),
        (Some(StepKind::Tool), true, Some("shop".into()))
    );
    assert_eq!(raw.source.scope_name, Some("agents".into()));
}

#[test]
fn the_console_exporters_spans_are_read() {
    let span = json!({"name": "chat", "context": {"trace_id": "0xab", "span_id": "0x02"}, "parent_id": "0x01",
        "start_time": "2027-01-02T01:00:00Z", "status": {"status_code": "ERROR"}, "attributes": {"llm.input_tokens": 9}});
    let facts = only_record(&import(format!("{span:#}")).0).facts;
    assert_eq!((facts.usage.input, facts.failure.is_some()), (Some(9), true));
}

#[test]
fn a_langsmith_export_counts_only_its_calls() {
    let call = json!({"id": "b", "trace_id": "a", "parent_run_id": "a", "run_type": "llm", "prompt_tokens": 100,
        "completion_tokens": 10, "total_tokens": 110, "prompt_token_details": {"cache_read": 40}, "total_cost": "0.5"});
    let root = json!({"id": "a", "trace_id": "a", "run_type": "chain", "prompt_tokens": 100, "total_cost": "0.5",
        "feedback_stats": {"right": {"n": 2, "avg": 0.5}}, "child_runs": [call]});
    let (batch, _) = import(root.to_string());
    let figures: Vec<_> =
        records(&batch).iter().map(|run| (tokens(run.facts.usage), run.facts.cost_usd.map(|usd| usd.0))).collect();
    assert_eq!(figures, [([0; 5], None), ([100, 40, 0, 10, 0], Some(0.5))]);
    assert_eq!(batch.scores[0].value, Some(0.5));
}

#[test]
fn a_langsmith_run_may_have_its_figures_in_groups() {
    let run = json!({"run_id": "b", "trace_id": "a", "run_type": "llm", "custom_metadata": {"ls_model_name": "gpt-4o"},
        "token_usage": {"prompt_tokens": 100, "completion_tokens": 10}, "costs": {"total_cost": null}});
    let facts = only_record(&import(run.to_string()).0).facts;
    assert_eq!((tokens(facts.usage), facts.llm.request_model), ([100, 0, 0, 10, 0], Some("gpt-4o".into())));
}

#[test]
fn a_langfuse_download_has_its_steps_content_and_scores() {
    let root = json!({"id": "00000000000000aa", "traceId": "t", "type": "SPAN", "startTime": "2027-01-02T01:00:00Z",
        "metadata": json!({"attributes": {"gen_ai.operation.name": "invoke_agent"}}).to_string()});
    let trace = json!({"id": "t", "input": "\"hello\"", "userId": "u", "scores": [{"id": "s", "traceId": "t", "name": "right", "value": 1}]});
    let (batch, report) = import(json!({"trace": trace, "observations": [root]}).to_string());
    let [span, trace] = records(&batch)[..] else { panic!("{batch:?}") };
    assert_eq!((report.steps, report.scores, span.facts.kind), (1, 1, Some(StepKind::Agent)));
    assert_eq!((&trace.facts.content.input, &trace.facts.task.user_id), (&Some("hello".into()), &Some("u".into())));
}

#[test]
fn a_langfuse_storage_export_has_keys_in_snake_case() {
    let call = json!({"id": "a", "trace_id": "t", "type": "GENERATION", "start_time": "2027-01-02 01:00:00.000000",
        "provided_model_name": "gpt-4o", "usage_details": {"input": 5, "output": 2}});
    let facts = only_record(&import(call.to_string()).0).facts;
    assert_eq!((tokens(facts.usage), facts.llm.response_model), ([5, 0, 0, 2, 0], Some("gpt-4o".into())));
}

/// The steps and the lines of the problems, if the file is cut wherever it may be as it arrives.
fn import_as_it_arrives(file: &[u8], bytes_at_a_time: usize) -> (u64, Vec<u64>, u64) {
    let (mut buffer, mut line, mut total) = (Vec::new(), 1, (0, Vec::new(), 0));
    for more in file.chunks(bytes_at_a_time).chain([&[][..]]) {
        buffer.extend(more);
        let length = if more.is_empty() { buffer.len() } else { Layout::of(file).whole_length(&buffer) };
        let piece: Vec<u8> = buffer.drain(..length).collect();
        let (_, report) = read(&piece, Extent { first_line: Some(line), live: false }, &options()).unwrap();
        line += piece.iter().filter(|&&byte| byte == b'\n').count() as u64;
        total = (total.0 + report.steps, [total.1, problem_lines(&report)].concat(), total.2 + report.ignored_lines);
    }
    total
}

#[test]
fn a_file_reads_the_same_in_pieces_of_any_size() {
    let text = format!(
        "hello\n{}\n{}\nINFO {}\n{}\n[{},{}]",
        step(1),
        &step(2)[..31],
        step(3),
        pretty(&step(4)),
        step(5),
        step(6)
    );
    for size in 1..text.len() {
        assert_eq!(import_as_it_arrives(text.as_bytes(), size), (5, vec![3], 1), "{size}");
    }
    let steps = import(PROTOBUF).1.steps;
    for file in [PROTOBUF.repeat(3), frame(PROTOBUF).repeat(3)] {
        assert_eq!(import_as_it_arrives(&file, 100), (3 * steps, vec![], 0));
    }
}

#[test]
fn a_large_document_is_split_between_its_spans() {
    let file = format!("{}\n{}\n{{\"cut", step(1), pretty(&otlp_request(50)));
    let (mut spans, mut problems) = (Vec::new(), Vec::new());
    split_to_fit(file.as_bytes(), 1000, &mut |Piece { lines_before, json }| {
        assert!(json.len() < 1500);
        let (batch, report) = read(&json, Extent { first_line: Some(1 + lines_before), live: false }, &options())?;
        spans.extend(records(&batch).into_iter().cloned());
        problems.extend(report.problems);
        Ok::<_, IngestError>(())
    })
    .unwrap();
    let (whole, report) = import(&file);
    assert!(spans.iter().eq(records(&whole)));
    assert_eq!(problems, report.problems);
}
