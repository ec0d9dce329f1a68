import { useMutation, useQueryClient } from "@tanstack/react-query";
import { ThumbsDown, ThumbsUp } from "lucide-react";
import { useState } from "react";

import { Needs } from "../../access/Needs";
import { api, body } from "../../api/client";
import type { Schemas, Task } from "../../api/types";
import { useDetail, useSelection } from "../../steps/detail";
import { StepLinks } from "../../steps/StepLinks";
import { Ago } from "../../ui/figures";
import { submitting } from "../../ui/Form";
import { decimal } from "../../ui/format";
import { Refusal } from "../../ui/states";

function useScoring({ task_id, project }: Task) {
  const queries = useQueryClient();
  return useMutation({
    mutationFn: (score: Schemas["NewScore"]) =>
      body(api.POST("/api/v1/scores", { body: { task_id, project, ...score } })),
    onSuccess: () => queries.invalidateQueries({ queryKey: ["task", project] }),
  });
}

export function Thumbs({ detail: { task, scores } }: { detail: Schemas["TaskDetail"] }) {
  const scoring = useScoring(task);
  const given = scores.findLast(({ name, step_id }) => name === "user_feedback" && step_id == null)?.value;
  // One id for a task, so that a change of mind replaces the thumb. An id has at most 256 bytes.
  const score_id = `thumb:${[...task.project].slice(0, 20).join("")}:${[...task.task_id].slice(-40).join("")}`;
  return (
    <>
      {scoring.error && (
        <span className="bad small" role="alert">
          {scoring.error.message}
        </span>
      )}
      {(
        [
          [1, "Good result", ThumbsUp],
          [0, "Bad result", ThumbsDown],
        ] as const
      ).map(([value, label, Icon]) => (
        <button
          key={label}
          className="button square"
          aria-label={label}
          title={label}
          aria-pressed={given === value}
          onClick={() => scoring.mutate({ score_id, name: "user_feedback", value })}
        >
          <Icon fill={given === value ? "currentColor" : "none"} fillOpacity={0.3} />
        </button>
      ))}
    </>
  );
}

export function ScoresView() {
  const { task, scores, steps } = useDetail();
  const [selectedId] = useSelection();
  const step_id = steps.find((step) => step.step_id === selectedId)?.step_id;
  const [comment, setComment] = useState("");
  const scoring = useScoring(task);
  return (
    <div className="scroll">
      <div className="stack padded scores">
        {scores.length === 0 && <p className="faint">No feedback, comment or judge's score yet.</p>}
        {scores.map((score) => (
          <article key={score.score_id} className="stack tight well">
            <header className="row wrap">
              <b className={score.name === "judge_error" ? "bad" : undefined}>{score.name}</b>
              {score.value != null && <span className="badge accent">{decimal(score.value)}</span>}
              {score.label && <span className="badge">{score.label}</span>}
              {score.step_id && <StepLinks stepIds={[score.step_id]} />}
              <span className="push small faint">
                {score.source} · <Ago time={score.created_at} />
              </span>
            </header>
            {score.comment && <p className="comment">{score.comment}</p>}
          </article>
        ))}
        <Needs role="member">
          <form
            className="stack tight"
            onSubmit={submitting(() =>
              scoring.mutate({ name: "comment", comment, step_id }, { onSuccess: () => setComment("") }),
            )}
          >
            <textarea
              className="input"
              rows={3}
              aria-label="Comment"
              placeholder={`Comment on ${step_id ? "the selected step" : "this task"}`}
              value={comment}
              onChange={({ target }) => setComment(target.value)}
            />
            <Refusal error={scoring.error} />
            <button className="button primary push" disabled={!comment.trim() || scoring.isPending}>
              Add comment
            </button>
          </form>
        </Needs>
      </div>
    </div>
  );
}
