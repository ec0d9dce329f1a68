import "./lists.css";

import { Link, useParams } from "react-router";

import { api, body } from "../api/client";
import type { Schemas, Task } from "../api/types";
import { Page } from "../app/Page";
import { Message } from "../content/Message";
import { term } from "../scope/filter";
import { type Scope, useLinks, useScope, useScoped } from "../scope/scope";
import { useTaskList } from "../tasks/list";
import { byGravity, FindingBadge, OutcomeBadge, taskKey, taskTitle, Timeline } from "../tasks/marks";
import { Cost, Stat } from "../ui/figures";
import { compact, cost, count, duration, moment, percent, plural } from "../ui/format";
import { Empty, Loaded } from "../ui/states";

export default function SessionPage() {
  const { id = "" } = useParams();
  const scope: Scope = { project: useScope().project, range: "all", filter: term("session", id) };
  const totals = useScoped(scope, ["session"], (query) => body(api.GET("/api/v1/sessions", { params: { query } })))
    .data?.[0];
  const list = useTaskList(scope, "started", true);
  return (
    <Page title={id} parent={{ title: "Sessions", path: "/conversations" }}>
      {totals && <Totals session={totals} />}
      <Loaded query={list}>
        {({ tasks }) =>
          tasks.length === 0 ? (
            <Empty title="There is no such session" />
          ) : (
            <div className="stack session-turns">
              {tasks.map((task) => (
                <Turn key={taskKey(task)} task={task} />
              ))}
              {list.hasNextPage && (
                <button className="button" disabled={list.isFetching} onClick={() => list.fetchNextPage()}>
                  Show later tasks
                </button>
              )}
            </div>
          )
        }
      </Loaded>
    </Page>
  );
}

function Totals({ session }: { session: Schemas["Session"] }) {
  return (
    <section className="panel padded session-turns" aria-label="Totals">
      <div className="stats">
        {session.user_id && <Stat label="User" text={session.user_id} />}
        <Stat label="Tasks" text={count(session.tasks)} />
        <Stat label="Failed" text={count(session.failed_tasks)} />
        <Stat label="Duration" text={duration(session.duration_ms)} />
        <Stat label="Tokens in" text={compact(session.input_tokens)} />
        <Stat label="Tokens out" text={compact(session.output_tokens)} />
        <Stat label="Cost" text={cost(session.cost_usd, session.unpriced_calls)} />
        <Stat label="Feedback" text={percent(session.feedback)} />
      </div>
    </section>
  );
}

function Turn({ task }: { task: Task }) {
  const links = useLinks();
  return (
    <section className="panel" aria-label={taskTitle(task)}>
      <header className="panel-head small">
        <OutcomeBadge outcome={task.outcome} />
        <time className="soft">{moment(task.started_at)}</time>
        <span className="turn-timeline push">
          <Timeline task={task} />
        </span>
        <span className="soft">
          {plural(task.step_count, "step")} · {duration(task.duration_ms)} · <Cost of={task} />
        </span>
        <Link className="link" to={links.task(task)}>
          Open task
        </Link>
      </header>
      <div className="stack padded">
        {task.goal ? (
          <Message message={{ role: "user", parts: [{ text: task.goal }] }} />
        ) : (
          <p className="faint clip">{taskTitle(task)}</p>
        )}
        {task.answer && <Message message={{ role: "assistant", parts: [{ text: task.answer }] }} />}
        {task.issue && task.findings.length === 0 && <p className="small bad prose">{task.issue}</p>}
        {byGravity(task.findings).map((finding, index) => (
          <p key={index} className="small soft prose">
            <FindingBadge finding={finding} /> {finding.message}
          </p>
        ))}
      </div>
    </section>
  );
}
