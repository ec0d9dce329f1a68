//! The `scores` table.

use wakeline_model::Score;

super::columns! {
    /// A column of `scores`.
    pub ScoreColumn of Score {
        ScoreId: score_id,
        Project: project,
        TaskId: task_id,
        StepId: step_id,
        ResponseId: response_id,
        Name: name,
        Value: value,
        Label: label,
        Comment: comment,
        Source: source,
        CreatedAt: created_at,
    }
}
