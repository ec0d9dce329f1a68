import "./task.css";

import { useQuery } from "@tanstack/react-query";
import { Download } from "lucide-react";
import { useParams } from "react-router";

import { Needs } from "../../access/Needs";
import { apiUrl } from "../../api/client";
import { taskQuery } from "../../api/task";
import type { Schemas } from "../../api/types";
import { Page } from "../../app/Page";
import { useScope } from "../../scope/scope";
import { useChoice, useUrl } from "../../scope/url";
import { DetailContext, useSelection } from "../../steps/detail";
import { taskKey, taskTitle } from "../../tasks/marks";
import { Tabs } from "../../ui/buttons";
import { useKeys } from "../../ui/keys";
import { Boundary, Loaded } from "../../ui/states";
import { DiffView } from "../../why/DiffView";
import { WhyView } from "../../why/WhyView";
import { DeleteTask } from "./DeleteTask";
import { ScoresView, Thumbs } from "./Scores";
import { StepPanel } from "./StepPanel";
import { StepSearch, useMatches } from "./StepSearch";
import { StepsView } from "./StepsView";
import { Summary } from "./Summary";
import { TranscriptView } from "./TranscriptView";

const VIEWS = { steps: "Steps", transcript: "Transcript", why: "Why", diff: "Compare", scores: "Scores" };

export default function TaskPage() {
  const { id = "" } = useParams();
  const [params] = useUrl();
  const { project } = useScope();
  const query = useQuery(taskQuery({ task_id: id, project: params.get("in") ?? project }));
  const task = query.data?.task;
  const tools = query.data && (
    <>
      <Needs role="member">
        <Thumbs detail={query.data} />
      </Needs>
      <a
        className="button square"
        download
        aria-label="Download this task"
        title="Download this task, as OTLP JSON"
        href={apiUrl("/api/v1/export", { task_id: id, project: task?.project })}
      >
        <Download />
      </a>
      <DeleteTask task={query.data.task} />
    </>
  );
  return (
    <Page title={task ? taskTitle(task) : id} parent={{ title: "Tasks", path: "/tasks" }} tools={tools} fills>
      <Loaded query={query}>
        {(detail) => (
          <DetailContext key={taskKey(detail.task)} value={detail}>
            <Summary />
            <Views detail={detail} />
          </DetailContext>
        )}
      </Loaded>
    </Page>
  );
}

function Views({ detail: { task, steps, scores } }: { detail: Schemas["TaskDetail"] }) {
  const [view, setView] = useChoice("view", VIEWS);
  const [selectedId, select] = useSelection();
  const selected = steps.find((step) => step.step_id === selectedId);
  const matches = useMatches();
  useKeys({ w: () => setView("why"), Escape: () => select(undefined) });
  return (
    <div className="task-views">
      <section className="panel" aria-label={VIEWS[view]}>
        <header className="panel-head">
          <Tabs
            label="Views of the task"
            tabs={{ ...VIEWS, scores: scores.length > 0 ? `Scores ${scores.length}` : VIEWS.scores }}
            chosen={view}
            onChoose={setView}
          />
          <StepSearch matches={matches} />
        </header>
        <Boundary key={view}>
          {view === "steps" && <StepsView matchIds={matches.ids} />}
          {view === "transcript" && <TranscriptView />}
          {view === "why" && <WhyView />}
          {view === "diff" && <DiffView />}
          {view === "scores" && <ScoresView />}
        </Boundary>
      </section>
      {selected && (
        <StepPanel task={task} step={selected} snippet={matches.snippets.find((one) => one.step_id === selectedId)} />
      )}
    </div>
  );
}
