use serde_json::{Value as Json, json};
use wakeline_model::{FinishReason, Message, Outcome, Real, Role, TaskFacts, Usage};

use super::*;
use crate::{Decoded, Options};

fn map(attributes: Json) -> Map {
    Value::from_json(&attributes.to_string()).unwrap().as_map().unwrap().clone()
}

fn event(name: &str, attributes: Json) -> Event {
    Event { name: name.into(), time: Some(Timestamp::from_nanos(5)), attributes: map(attributes) }
}

fn span(name: &str, attributes: Json) -> Span {
    Span {
        trace_id: "trace".into(),
        span_id: "span".into(),
        parent_id: Some("parent".into()),
        name: Some(name.into()),
        started_at: Some(Timestamp::from_nanos(1)),
        ended_at: Some(Timestamp::from_nanos(9)),
        raw: Raw { attributes: map(attributes), ..Raw::default() },
    }
}

fn read(send: impl FnOnce(&mut Reader)) -> Decoded {
    let mut intake = Intake::new(&Options { project: None, now: Timestamp::now() });
    send(&mut Reader::new(&mut intake));
    intake.finish()
}

fn record(span: Span) -> Record {
    read(|reader| reader.span(span)).batch.tasks.remove(0).records.remove(0)
}

fn facts(attributes: Json) -> Facts {
    record(span("step", attributes)).facts
}

fn facts_with(attributes: Json, change: impl FnOnce(&mut Raw)) -> Facts {
    let mut span = span("step", attributes);
    change(&mut span.raw);
    record(span).facts
}

fn usage(counts: Json) -> Usage {
    let prefixed = counts.as_object().unwrap().iter().map(|(name, it)| (format!("gen_ai.usage.{name}"), it.clone()));
    facts(prefixed.collect()).usage
}

#[test]
fn cached_tokens_are_inside_the_input_and_aliases_are_not_summed() {
    for counts in [
        json!({"input_tokens": 10000, "cache_read.input_tokens": 8000, "cache_write.input_tokens": 1000}),
        json!({"prompt_tokens": "10000", "cache_read_input_tokens": 8000, "cache_creation_input_tokens": 1000}),
        json!({"input_tokens": 10000, "input_tokens.cached": 8000, "cache_write.input_tokens": 1000, "cache_creation.input_tokens": 1000}),
        json!({"input_tokens": 1000, "cache_read.input_tokens": 8000, "cache_write_tokens": 1000, "audio.cache_read.input_tokens": 9000}),
    ] {
        let read = usage(counts.clone());
        assert_eq!([read.input, read.cache_read, read.cache_write], [10_000, 8000, 1000].map(Some), "{counts}");
    }
}

#[test]
fn the_total_shows_whether_reasoning_was_left_out() {
    assert_eq!(usage(json!({"output_tokens": 500, "reasoning.output_tokens": 400})).output, Some(500));
    let beside = json!({"input_tokens": 1000, "output_tokens": 400, "reasoning_tokens": 100, "total_tokens": 1500});
    assert_eq!(usage(beside).output, Some(500));
}

#[test]
fn no_usage_or_cost_is_invented() {
    let image = json!([{"role": "user", "parts": [{"type": "blob", "content": "A".repeat(1 << 20)}]}]).to_string();
    let attributes = json!({"gen_ai.operation.name": "chat", "gen_ai.input.messages": image,
        "gen_ai.usage.cost": "NaN", "gen_ai.usage.output_tokens": -1});
    let facts = facts_with(attributes, |raw| (raw.status_code, raw.dropped_attributes) = (2, 19));
    assert_eq!((facts.usage, facts.cost_usd), (Usage::default(), None));
    assert!(facts.failure.is_some() && facts.content.incomplete);
}

#[test]
fn message_ten_follows_message_nine() {
    let mut attributes: Vec<_> = (0..12).map(|n| (format!("llm.input_messages.{n}.message.content"), n)).collect();
    attributes.sort();
    let messages = facts(attributes.into_iter().collect()).content.input_messages;
    assert_eq!(messages, (0..12).map(|n| Message::text(Role::User, n.to_string())).collect::<Vec<_>>());
}

#[test]
fn content_reads_the_same_from_attributes_and_from_events() {
    let (asked, said) = (
        json!([{"role": "user", "content": "Hi"}]),
        json!([{"role": "assistant", "content": "Hel", "finish_reason": "length"}]),
    );
    let details = json!({"gen_ai.input.messages": asked.to_string(), "gen_ai.output.messages": said});
    let flattened = json!({"gen_ai.prompt.0.role": "user", "gen_ai.prompt.0.content": "Hi",
        "gen_ai.completion.0.content": "Hel", "gen_ai.completion.0.finish_reason": "length"});
    let listed = json!([asked[0], {"event.name": "gen_ai.choice", "message": said[0]}]).to_string();
    let listed = json!({"events": listed, "gen_ai.response.finish_reasons": ["length"]});
    let choice = json!({"finish_reason": "length", "message": {"content": "Hel"}});
    let events = [
        vec![event("gen_ai.client.inference.operation.details", details.clone())],
        vec![
            event("gen_ai.user.message", json!({"content": "Hi"})),
            event("gen_ai.choice", json!({"gen_ai.event.content": choice.to_string()})),
        ],
        vec![
            event("gen_ai.content.prompt", json!({"gen_ai.prompt": asked.to_string()})),
            event("gen_ai.content.completion", json!({"gen_ai.completion": said.to_string()})),
        ],
    ];
    let in_events =
        events.map(|events| facts_with(json!({"gen_ai.operation.name": "chat"}), |raw| raw.events = events));
    for (case, facts) in in_events.into_iter().chain([facts(details), facts(flattened), facts(listed)]).enumerate() {
        assert_eq!(facts.content.input_messages, [Message::text(Role::User, "Hi")], "{case}");
        assert_eq!(facts.content.output_messages, [Message::text(Role::Assistant, "Hel")], "{case}");
        assert_eq!(facts.llm.finish_reason, Some(FinishReason::Length), "{case}");
    }
}

#[test]
fn a_tools_arguments_and_result_are_kept_byte_for_byte() {
    let (cut_off, spaced) = (r#"{"city": "Zü"#, r#"{ "id" :  18446744073709551617 }"#);
    let content =
        facts(json!({"input.value": cut_off, "output.value": spaced, "openinference.span.kind": "TOOL"})).content;
    assert_eq!((content.input, content.output), (Some(cut_off.into()), Some(spaced.into())));
}

#[test]
fn content_that_the_sender_cut_off_or_hid_is_marked() {
    let cut_off = facts(json!({"gen_ai.input.messages": r#"[{"role":"user","parts":[{"ty"#})).content;
    assert!(cut_off.incomplete && cut_off.input.is_some());
    let hidden = facts(json!({"input.value": "__REDACTED__"})).content;
    assert!(hidden.incomplete && hidden.input.is_none());
}

#[test]
fn a_span_that_states_no_kind_is_judged_by_what_it_has() {
    for (name, attributes, kind) in [
        ("llm_call_4", json!({}), Some(StepKind::Llm)),
        ("execute_tool clock", json!({}), Some(StepKind::Tool)),
        ("openai.chat", json!({"gen_ai.request.model": "m"}), Some(StepKind::Llm)),
        ("run", json!({"agent.goal": "g", "llm.model": "m"}), Some(StepKind::Agent)),
        ("tools/call clock", json!({"mcp.method.name": "tools/call"}), Some(StepKind::Tool)),
        ("tools/list", json!({"mcp.method.name": "tools/list"}), Some(StepKind::Other)),
        ("chat room", json!({"http.request.method": "GET"}), None),
    ] {
        assert_eq!(record(span(name, attributes)).facts.kind, kind, "{name}");
    }
}

#[test]
fn an_interrupt_is_a_pause_and_keeps_its_status() {
    let mut span = span("approve", json!({}));
    span.raw.status_code = 2;
    span.raw.events = vec![event("exception", json!({"exception.type": "langgraph.errors.GraphInterrupt"}))];
    let record = record(span);
    assert_eq!((record.facts.interrupted, record.facts.failure, record.raw.status_code), (true, None, 2));
}

#[test]
fn an_error_type_is_a_failure_and_a_caught_exception_is_not() {
    assert_eq!(facts(json!({"error.type": "tool_error"})).failure.unwrap().kind.unwrap(), "tool_error");
    let caught = event("exception", json!({"exception.type": "KeyError"}));
    assert_eq!(facts_with(json!({}), |raw| raw.events = vec![caught]).failure, None);
}

#[test]
fn times_to_the_first_token_have_one_unit() {
    for attributes in [json!({"gen_ai.response.time_to_first_chunk": 0.4}), json!({"ttft_ms": 400})] {
        assert_eq!(facts(attributes).llm.first_token_ms, Some(Real(400.0)));
    }
}

#[test]
fn a_sampling_threshold_gives_the_weight() {
    let weight = |state: &str| facts_with(json!({}), |raw| raw.trace_state = Some(state.into())).task.sample_weight;
    assert_eq!(["ot=th:0", "a=b, ot=rv:1;th:c"].map(weight), [Some(Real(1.0)), Some(Real(4.0))]);
    assert!((weight("ot=th:fd70a").unwrap().0 - 99.998).abs() < 0.001);
    assert_eq!(["ot=th:", "ot=th:fffffffffffffff", "ot=th:x", "hot=th:8"].map(weight), [None; 4]);
}

#[test]
fn a_parent_is_remote_only_if_both_flags_say_so() {
    let is_remote = |flags| {
        let mut span = span("step", json!({}));
        span.raw.flags = flags;
        record(span).parent_is_remote
    };
    assert_eq!([0x301, 0x101, 0x200].map(is_remote), [true, false, false]);
}

#[test]
fn the_task_is_described_by_the_span_and_then_by_its_resource() {
    let mut span = span(
        "step",
        json!({"plan": "pro", "retries": 2, "essay": "x".repeat(999), "http.route": "/",
        "metadata": r#"{"thread_id": "t1", "langgraph_step": 3}"#, "agent.outcome": "partial", "agent.budget_exceeded": true}),
    );
    let resource = map(json!({"wakeline.project": "shop", "service.name": "till", "service.version": "2",
        "deployment.environment.name": "prod", "plan": "free", "team": "red", "host.name": "h"}));
    span.raw.source = Arc::new(Source { resource, ..Source::default() });
    let task = read(|reader| reader.span(span)).batch.tasks.remove(0);
    let expected = TaskFacts {
        service: Some("till".into()),
        version: Some("2".into()),
        environment: Some("prod".into()),
        session_id: Some("t1".into()),
        outcome: Some(Outcome::Partial),
        budget_exceeded: true,
        metadata: [("plan", "pro"), ("retries", "2"), ("team", "red")]
            .map(|(name, it)| (name.into(), it.into()))
            .into(),
        ..TaskFacts::default()
    };
    assert_eq!((&*task.key.project, &task.records[0].facts.task), ("shop", &expected));
}

#[test]
fn evaluations_become_scores_that_are_equal_when_resent() {
    let send = |reader: &mut Reader| {
        let mut span = span(
            "step",
            json!({"trace.evaluations.0.evaluation.name": "tone", "trace.evaluations.0.evaluation.label": "kind"}),
        );
        let verdict = json!({"gen_ai.evaluation.name": "relevance", "gen_ai.evaluation.score.value": 0.5});
        span.raw.events = vec![event("gen_ai.evaluation.result", verdict)];
        reader.span(span);
        let attributes = map(
            json!({"event.name": "gen_ai.evaluation.result", "gen_ai.evaluation.name": "safety", "gen_ai.response.id": "r1"}),
        );
        reader.log(Log { attributes, time: Some(Timestamp::from_nanos(7)), ..Log::default() });
    };
    let decoded = read(send);
    let scores: Vec<_> = decoded
        .batch
        .scores
        .iter()
        .map(|it| (&*it.name, it.value, it.step_id.as_deref(), it.response_id.as_deref()))
        .collect();
    assert_eq!(
        scores,
        [("relevance", Some(0.5), Some("span"), None), ("tone", None, None, None), ("safety", None, None, Some("r1"))]
    );
    assert_eq!(decoded, read(send));
    assert_ne!(decoded.batch.scores[0].score_id, decoded.batch.scores[1].score_id);
}

#[test]
fn a_log_record_outside_any_span_is_reported() {
    let decoded = read(|reader| reader.log(Log { body: "started".into(), ..Log::default() }));
    assert_eq!((decoded.batch.tasks.len(), decoded.rejected), (0, 1));
}

#[test]
fn a_pending_span_opens_the_span_that_it_announces() {
    let attributes = json!({"logfire.span_type": "pending_span", "logfire.pending_parent_id": "0000000000000000"});
    let record = record(span("run", attributes));
    assert_eq!((&*record.step_id, record.parent_id, record.ended_at), ("parent", None, None));
}

#[test]
fn the_fields_of_an_event_are_not_labels() {
    let message = event("gen_ai.user.message", json!({"content": "Hi"}));
    assert_eq!(facts_with(json!({}), |raw| raw.events = vec![message]).task.metadata, []);
}

#[test]
fn an_agents_handoff_is_a_decision() {
    let scope_name = Some("openinference.instrumentation.openai_agents".into());
    let mut span = span("handoff to billing", json!({"openinference.span.kind": "TOOL"}));
    span.raw.source = Arc::new(Source { scope_name, ..Source::default() });
    assert_eq!(record(span).facts.kind, Some(StepKind::Decision));
}
