import { Link } from "react-router";

import type { Maybe } from "../../api/types";
import { term } from "../../scope/filter";
import { useLinks } from "../../scope/scope";
import { useUrl } from "../../scope/url";
import { useDetail } from "../../steps/detail";
import { StepLink, StepLinks } from "../../steps/StepLinks";
import { byGravity, FindingBadge, OutcomeBadge } from "../../tasks/marks";
import { CopyButton } from "../../ui/buttons";
import { Stat } from "../../ui/figures";
import {
  compact,
  cost,
  count,
  duration,
  moment,
  percent,
  plural,
  sentenceCase,
  UNKNOWN,
  withoutMarkdown,
} from "../../ui/format";

/** How the task went, what it took, and what was found in it. */
export function Summary() {
  const { task, findings } = useDetail();
  const links = useLinks();
  const [, change] = useUrl();
  const label = (field: string, value: Maybe<string>, name = field) =>
    value != null && (
      <Link
        key={field}
        className="task-label clip"
        to={
          field === "session"
            ? links.session(value, { project: task.project })
            : links.page("/tasks", { filter: term(field, value) })
        }
      >
        <span className="faint">{name}</span> {value}
      </Link>
    );
  const cached = task.cache_read_tokens && task.input_tokens ? task.cache_read_tokens / task.input_tokens : undefined;
  return (
    <section className="panel task-summary" aria-label="Summary">
      <div className="task-summary-top">
        <div className="stack tight grow">
          <div className="row wrap small">
            <OutcomeBadge outcome={task.outcome} />
            {task.root_cause && (
              <StepLink stepId={task.root_cause_step_id}>Root cause: {sentenceCase(task.root_cause)}</StepLink>
            )}
            {task.content_dropped && (
              <span className="badge" title="Sampling or retention has freed its messages, inputs and outputs">
                Content dropped
              </span>
            )}
            <time className="soft">{moment(task.started_at)}</time>
            <span className="row task-id">
              <code className="faint clip">{task.task_id}</code>
              <CopyButton label="Copy the task's id" text={() => task.task_id} />
            </span>
          </div>
          <div className="row wrap small task-labels">
            {label("agent", task.agent)}
            {label("version", task.version)}
            {label("env", task.environment)}
            {label("user", task.user_id)}
            {label("session", task.session_id)}
            {Object.entries(task.meta).map(([name, value]) => label(`meta.${name}`, value, name))}
            {task.tags.map((tag) => (
              <span key={tag} className="badge">
                {tag}
              </span>
            ))}
          </div>
        </div>
        <div className="stats">
          <Stat label="Duration" text={duration(task.duration_ms)}>
            <button className="link small" onClick={() => change({ view: "why" })}>
              Why?
            </button>
          </Stat>
          <Stat label="Steps" text={count(task.step_count)}>
            <span className="small faint">
              {count(task.llm_calls)} LLM, {count(task.tool_calls)} tool
            </span>
          </Stat>
          <Stat
            label="Tokens in, out"
            text={
              (task.input_tokens ?? task.output_tokens) == null
                ? UNKNOWN
                : `${compact(task.input_tokens)} → ${compact(task.output_tokens)}`
            }
          >
            {cached && <span className="small faint">{percent(cached)} cached</span>}
          </Stat>
          <Stat label="Cost" text={cost(task.cost_usd, task.unpriced_calls)}>
            {task.unpriced_calls > 0 ? (
              <Link className="link small" to={links.page("/settings", { project: task.project })}>
                {plural(task.unpriced_calls, "call")} with no price
              </Link>
            ) : (
              <button className="link small" onClick={() => change({ view: "why" })}>
                Why?
              </button>
            )}
          </Stat>
        </div>
      </div>
      {(task.answer || findings.length > 0) && (
        <ul className="task-story" aria-label="Answer and findings">
          {task.answer && (
            <li>
              <span className="label">Answer</span>
              <button className="clip" title="Read it in the transcript" onClick={() => change({ view: "transcript" })}>
                <bdi>{withoutMarkdown(task.answer)}</bdi>
              </button>
            </li>
          )}
          {byGravity(findings).map((finding, index) => (
            <li key={index}>
              <span>
                <FindingBadge finding={finding} />
              </span>
              <span className="prose">
                {finding.message} <StepLinks stepIds={finding.step_ids} limit={4} />
              </span>
            </li>
          ))}
        </ul>
      )}
    </section>
  );
}
