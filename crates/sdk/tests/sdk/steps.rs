//! What each kind of step records.

use std::fmt;
use std::time::Duration;

use opentelemetry::trace::Status;
use serde_json::{Value, json};
use wakeline_sdk::{Budget, Message, Outcome, Task, ToolDefinition, Tracer, Usage};

use crate::recorder::{PATIENCE, attribute, recording, recording_with};

const SECOND: Duration = Duration::from_secs(1);

fn log_two_calls_and_a_decision(task: &Task) {
    task.log_llm_call("gpt-4o", Usage::new(1200, 80), 2 * SECOND, Some(0.25));
    task.log_tool_call("search", "{\n\"query\": \"kettle\"\n}", &Err::<&str, _>("403 Forbidden"), SECOND);
    task.decision("route").choice("billing").took(SECOND).finish();
}

/// Every piece of content has the word `secret` in it.
fn converse(tracer: &Tracer) {
    let task = tracer.task("secret goal");
    let prompt = [Message::system("secret rule"), Message::tool_result("call_0", "secret past")];
    let reply =
        Message::assistant("").with_reasoning("secret plan").with_tool_call("call_1", "search", r#"{"secret":1}"#);
    let tools = [ToolDefinition::new("search", "secret use", r#"{"type":"object"}"#)];
    task.llm_call("gpt-4o").prompt(&prompt).tools(&tools).reply(&reply).finish_reason("tool_calls").finish();
    task.log_decision("route", "secret choice");
    task.tool_call("search").arguments("secret query").result("secret result").finish();
    task.answer("secret answer").finish();
    tracer.flush(PATIENCE).unwrap();
}

#[test]
fn a_log_line_has_every_field_of_the_step_log() {
    let (tracer, recorder) = recording();
    let task = tracer.task_with_id(7, "goal");
    log_two_calls_and_a_decision(&task);
    task.finish();
    tracer.flush(PATIENCE).unwrap();

    let [llm, tool, decision] = recorder.lines().try_into().unwrap();
    let span = recorder.span("chat gpt-4o");
    let ended_at = span.end_time.duration_since(std::time::UNIX_EPOCH).unwrap().as_secs_f64();
    assert!((llm["timestamp"].as_f64().unwrap() - ended_at).abs() < 1e-5);
    let expected = json!({
        "trace_id": "00000000000000000000000000000007", "step_number": 1, "step_type": "llm_call", "model": "gpt-4o",
        "input_tokens": 1200, "output_tokens": 80, "tool_name": null, "tool_input": null, "tool_output_summary": null,
        "duration_seconds": 2.0, "cost_usd": 0.25, "error": null, "timestamp": llm["timestamp"],
        "wakeline": {"span_id": span.span_context.span_id().to_string()},
    });
    assert_eq!(llm, expected);
    let fields = ["step_number", "step_type", "tool_name", "tool_input", "error"];
    assert_eq!(
        json!(fields.map(|name| &tool[name])),
        json!([2, "tool_execution", "search", {"query": "kettle"}, "403 Forbidden"])
    );
    assert_eq!(json!(fields.map(|name| &decision[name])), json!([3, "decision", null, null, null]));
}

#[test]
fn a_log_line_keeps_500_characters_of_a_result_and_the_span_all() {
    let (tracer, recorder) = recording();
    tracer.task("goal").tool_call("read").result("ü".repeat(501)).finish();
    tracer.flush(PATIENCE).unwrap();
    assert_eq!(recorder.lines()[0]["tool_output_summary"], "ü".repeat(500));
    assert_eq!(attribute(&recorder.span("execute_tool read"), "gen_ai.tool.call.result"), Some("ü".repeat(501)));
}

#[test]
fn the_summary_covers_sub_agents() {
    let (tracer, _) = recording();
    let task = tracer.task_with_id(7, "goal");
    log_two_calls_and_a_decision(&task);
    log_two_calls_and_a_decision(&task.sub_agent("billing", "refund"));
    let expected = json!({
        "trace_id": "00000000000000000000000000000007", "total_steps": 6, "total_duration": 8.0, "total_cost": 0.5,
        "total_tokens": 2560, "tools_used": ["search"], "errors": ["403 Forbidden", "403 Forbidden"],
    });
    assert_eq!(json!(task.summary()), expected);
}

#[test]
fn content_is_sent_in_the_genai_conventions() {
    let (tracer, recorder) = recording();
    converse(&tracer);
    let call = recorder.span("chat gpt-4o");
    let parsed = |key| serde_json::from_str::<Value>(&attribute(&call, key).unwrap()).unwrap();
    let prompt = json!([
        {"role": "system", "parts": [{"type": "text", "content": "secret rule"}]},
        {"role": "tool", "parts": [{"type": "tool_call_response", "id": "call_0", "response": "secret past"}]},
    ]);
    let reply = json!([{"role": "assistant", "finish_reason": "tool_calls", "parts": [
        {"type": "reasoning", "content": "secret plan"},
        {"type": "tool_call", "id": "call_1", "name": "search", "arguments": {"secret": 1}},
    ]}]);
    let tools =
        json!([{"type": "function", "name": "search", "description": "secret use", "parameters": {"type": "object"}}]);
    let keys = ["gen_ai.input.messages", "gen_ai.output.messages", "gen_ai.tool.definitions"];
    assert_eq!(keys.map(parsed), [prompt, reply, tools]);
}

#[test]
fn with_content_off_none_leaves_the_process() {
    let (tracer, recorder) = recording_with(|builder| builder.record_content(false).announce_steps(true));
    converse(&tracer);
    let sent = format!("{:?} {}", recorder.spans(), recorder.log());
    assert!(sent.contains("execute_tool search") && !sent.contains("secret"), "{sent}");
    let last = |key| recorder.spans().iter().rev().find_map(|span| attribute(span, key));
    assert_eq!(["tool.output_length", "agent.outcome"].map(last), [Some("13".into()), Some("completed".into())]);
}

#[test]
fn a_withheld_answer_is_called_completed_only_if_the_reply_ended_by_itself() {
    let cases = [("END_TURN", true), ("length", false), ("max_output_tokens", false), ("guardrail_intervened", false)];
    for (reason, is_completed) in cases {
        let (tracer, recorder) = recording_with(|builder| builder.record_content(false));
        let task = tracer.task("goal");
        task.llm_call("gpt-4o").finish_reason(reason).finish();
        task.answer("Your parcel is in").finish();
        tracer.flush(PATIENCE).unwrap();
        let outcome = attribute(&recorder.span("invoke_agent support"), "agent.outcome");
        assert_eq!(outcome, is_completed.then(|| "completed".into()), "{reason}");
    }
}

#[test]
fn a_budget_is_used_up_once_it_is_reached() {
    let (tracer, recorder) = recording_with(|builder| builder.budget(Budget { usd: Some(1.0), tokens: None }));
    let task = tracer.task("goal");
    for _ in 0..10 {
        assert!(!task.is_over_budget());
        task.tool_call("search").cost_usd(0.1).finish();
    }
    assert!(task.is_over_budget());
    task.finish();
    tracer.flush(PATIENCE).unwrap();
    assert_eq!(attribute(&recorder.span("invoke_agent support"), "agent.budget_exceeded"), Some("true".into()));

    let task = tracer.task("goal").budget(Budget { usd: None, tokens: Some(2000) });
    log_two_calls_and_a_decision(&task);
    assert_eq!(task.budget_left(), Budget { usd: None, tokens: Some(720) });
}

#[tokio::test]
async fn steps_that_a_panic_cuts_short_say_so() {
    let (tracer, recorder) = recording();
    let task = tracer.task("goal").outcome(Outcome::Completed);
    let agent = tokio::spawn(async move {
        let _call = task.tool_call("search");
        tokio::task::yield_now().await;
        panic!("a bug in the tool");
    });
    assert!(agent.await.unwrap_err().is_panic());
    tracer.flush(PATIENCE).unwrap();
    for span in ["execute_tool search", "invoke_agent support"].map(|name| recorder.span(name)) {
        assert_eq!(span.status, Status::error("cut short by a panic"));
        assert_eq!(attribute(&span, "error.type"), Some("panic".into()));
    }
    assert_eq!(attribute(&recorder.span("invoke_agent support"), "agent.outcome"), Some("failed".into()));
}

#[tokio::test]
async fn a_step_in_a_cancelled_future_says_so() {
    let (tracer, recorder) = recording();
    let task = tracer.task("goal");
    let ask = async {
        let call = task.llm_call("gpt-4o");
        std::future::pending::<()>().await;
        call.finish();
    };
    tokio::select! { biased; () = ask => unreachable!(), () = async {} => {} }
    assert_eq!(task.summary().errors, ["cancelled before it finished"]);
    task.finish();
    tracer.flush(PATIENCE).unwrap();
    assert_eq!(attribute(&recorder.span("chat gpt-4o"), "error.type"), Some("cancelled".into()));
    assert_eq!(recorder.span("invoke_agent support").status, Status::Unset);
}

#[test]
fn only_the_first_chunk_is_timed() {
    let (tracer, recorder) = recording();
    let task = tracer.task("goal");
    let call = task.llm_call("gpt-4o");
    call.chunk_arrived();
    task.log_decision("between", "chunks");
    call.chunk_arrived();
    call.finish();
    tracer.flush(PATIENCE).unwrap();
    let call = recorder.span("chat gpt-4o");
    let waited = attribute(&call, "gen_ai.response.time_to_first_chunk").unwrap().parse().unwrap();
    assert!(call.start_time + Duration::from_secs_f64(waited) <= recorder.span("plan between").end_time);
}

#[test]
fn absurd_values_cost_no_step() {
    struct Unprintable;
    impl fmt::Display for Unprintable {
        fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
            Err(fmt::Error)
        }
    }

    let (tracer, recorder) = recording();
    let task = tracer.task_with_id(0, "");
    for cost in [f64::NAN, f64::INFINITY, -1.0] {
        task.log_llm_call("", Usage::new(u64::MAX, u64::MAX), Duration::MAX, Some(cost));
    }
    task.tool_call("").arguments("[".repeat(100_000)).result(Unprintable).fail(Unprintable);
    assert_eq!((task.summary().total_cost, task.summary().total_tokens), (0.0, u64::MAX));
    task.finish();
    tracer.shutdown(Duration::MAX).unwrap();
    assert_eq!((recorder.lines().len(), recorder.spans().len()), (4, 5));
    assert!(recorder.spans().iter().all(|span| span.span_context.is_valid()));
}
