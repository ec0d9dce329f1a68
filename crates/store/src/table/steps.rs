//! The `steps` table. A step's task, project and sample weight are read from `tasks`.

use wakeline_model::Step;

super::columns! {
    /// A column of `steps`.
    pub StepColumn of Step {
        StepId: step_id,
        ParentId: parent_id,
        Depth: depth,
        Kind: kind,
        Name: name,
        StartedAt: started_at,
        DurationMs: duration_ms,
        Model: model,
        Provider: provider,
        ResponseId: response_id,
        FinishReason: finish_reason,
        FirstTokenMs: first_token_ms,
        ToolName: tool_name,
        Error: error,
        InputTokens: input_tokens,
        OutputTokens: output_tokens,
        CacheReadTokens: cache_read_tokens,
        CacheWriteTokens: cache_write_tokens,
        ReasoningTokens: reasoning_tokens,
        CostUsd: cost_usd,
        Unpriced: unpriced,
        Retry: retry,
        TimedOut: timed_out,
        Invalid: invalid,
        Useful: useful,
        DuplicateOf: duplicate_of,
        Notes: notes,
    }
}
