import { useMutation, useQuery } from "@tanstack/react-query";
import { Pencil, Plus, Trash2 } from "lucide-react";
import { useState } from "react";
import { Link } from "react-router";

import { api, body } from "../../api/client";
import type { Schemas } from "../../api/types";
import { useLinks } from "../../scope/scope";
import { IconButton } from "../../ui/buttons";
import { Setting } from "../../ui/fields";
import { Ago, Meter } from "../../ui/figures";
import { count, percent, plural, sentenceCase, usd } from "../../ui/format";
import { Drawer } from "../../ui/overlays";
import { Loaded, Refusal } from "../../ui/states";
import { JudgeForm } from "./JudgeForm";

type Info = Schemas["JudgeInfo"];

const STATE_TONES: Record<Info["status"]["state"], string> = {
  idle: "good",
  judging: "accent",
  backing_off: "bad",
  capped: "warn",
  disabled: "soft",
};

export function Judges({ project }: { project: string }) {
  const query = useQuery({
    queryKey: ["judges", project],
    queryFn: () => body(api.GET("/api/v1/projects/{project}/judges", { params: { path: { project } } })),
    refetchInterval: 3000,
  });
  const [edited, setEdited] = useState<Info | "new">();
  const removing = useMutation({
    mutationFn: (name: string) =>
      body(api.DELETE("/api/v1/projects/{project}/judges/{name}", { params: { path: { project, name } } })),
    onSuccess: () => query.refetch(),
  });
  const close = () => setEdited(undefined);
  return (
    <Setting
      title="Judges"
      about="A model scores a share of ended tasks, at any OpenAI-compatible endpoint. Their content is sent there. Without a judge, nothing leaves this machine."
    >
      <Loaded query={query}>
        {(judges) =>
          judges.map((info) => (
            <Judge
              key={info.name}
              info={info}
              project={project}
              onEdit={() => setEdited(info)}
              onRemove={() => confirm(`Remove the judge ${info.name}? Its scores stay.`) && removing.mutate(info.name)}
            />
          ))
        }
      </Loaded>
      <Refusal error={removing.error} />
      <button className="button" onClick={() => setEdited("new")}>
        <Plus /> Add a judge
      </button>
      {edited && (
        <Drawer title={edited === "new" ? "New judge" : edited.name} onClose={close}>
          <div className="padded">
            <JudgeForm
              project={project}
              info={edited === "new" ? undefined : edited}
              takenNames={query.data?.map(({ name }) => name) ?? []}
              onSaved={() => query.refetch().then(close)}
            />
          </div>
        </Drawer>
      )}
    </Setting>
  );
}

function Judge({
  info: { name, judge, status, priced },
  project,
  onEdit,
  onRemove,
}: {
  info: Info;
  project: string;
  onEdit: () => void;
  onRemove: () => void;
}) {
  const links = useLinks();
  const rubric = typeof judge.rubric === "string" ? judge.rubric : judge.rubric.custom.score_name;
  return (
    <article className="well stack tight" aria-label={name}>
      <header className="row">
        <b className="clip">{name}</b>
        <span className={`badge ${STATE_TONES[status.state]}`}>{sentenceCase(status.state)}</span>
        <span className="push" />
        <IconButton icon={Pencil} label="Edit this judge" onClick={onEdit} />
        <IconButton icon={Trash2} label="Remove this judge" onClick={onRemove} />
      </header>
      <p className="small soft">
        {judge.model} scores {rubric} on {percent(judge.sample_rate)} of tasks. {plural(status.scores, "score")},{" "}
        {plural(status.failed_calls, "failed call")}, {count(status.given_up)} given up.
      </p>
      <Meter share={status.spent_today_usd / (judge.daily_cap_usd || 1)} tone="violet" />
      <p className="small soft">
        {usd(status.spent_today_usd)} of {usd(judge.daily_cap_usd)} spent today (UTC).
        {!priced && " Its model has no price, so calls count at a high assumed rate."}
      </p>
      {status.last_errors.length > 0 && (
        <details className="small">
          <summary className="bad">Latest failures</summary>
          {status.last_errors.map(({ at, message, task_id }, index) => (
            <p key={index}>
              <span className="faint">
                <Ago time={at} />
              </span>{" "}
              {message}{" "}
              {task_id && (
                <Link className="link" to={links.task({ task_id, project })}>
                  Task
                </Link>
              )}
            </p>
          ))}
        </details>
      )}
    </article>
  );
}
