//! The `tasks` table.

use itertools::Itertools;
use wakeline_model::{FindingKind, Task};

super::columns! {
    /// A column of `tasks`.
    pub TaskColumn of Task {
        TaskId: task_id,
        Project: project,
        Name: name,
        IsAgent: is_agent,
        Agent: agent,
        Environment: environment,
        Version: version,
        SessionId: session_id,
        UserId: user_id,
        StartedAt: started_at,
        DurationMs: duration_ms,
        Outcome: outcome,
        LastReceivedAt: last_received_at,
        RunningUntil: running_until,
        Goal: goal,
        Answer: answer,
        ContentDropped: content_dropped,
        SpanCount: span_count,
        StepCount: step_count,
        LlmCalls: llm_calls,
        ToolCalls: tool_calls,
        ToolErrors: tool_errors,
        Retries: retries,
        InvalidToolCalls: invalid_tool_calls,
        CheckedToolCalls: checked_tool_calls,
        UsefulToolResults: useful_tool_results,
        CheckedToolResults: checked_tool_results,
        LlmTimeouts: llm_timeouts,
        SlowestLlmCallMs: slowest_llm_call_ms,
        InputTokens: input_tokens,
        OutputTokens: output_tokens,
        CacheReadTokens: cache_read_tokens,
        CacheWriteTokens: cache_write_tokens,
        ReasoningTokens: reasoning_tokens,
        CostUsd: cost_usd,
        UnpricedCalls: unpriced_calls,
        BudgetExceeded: budget_exceeded,
        UnverifiedClaims: unverified_claims,
        SampleWeight: sample_weight,
        Models: models,
        Tools: tools,
        Tags: tags,
        Meta: meta,
        Findings: findings,
        RootCause: root_cause,
        RootCauseStepId: root_cause_step_id,
        Issue: issue,
        Timeline: timeline,
    }
    derived {
        FindingKinds: finding_kinds,
    }
}

impl TaskColumn {
    /// Whether SQL, filters and exports offer it. The rest only serve to rebuild a row.
    pub fn is_public(self) -> bool {
        !matches!(self, Self::Timeline | Self::Findings | Self::RunningUntil)
    }

    /// Whether it reads differently while its task runs.
    pub(crate) fn depends_on_time(self) -> bool {
        matches!(self, Self::Outcome | Self::RootCause | Self::RootCauseStepId | Self::Issue | Self::FindingKinds)
    }
}

fn finding_kinds(task: &Task) -> Vec<FindingKind> {
    task.findings.iter().map(|finding| finding.kind).sorted().dedup().collect()
}
