import { useQueryClient } from "@tanstack/react-query";
import { Trash2 } from "lucide-react";
import { useState } from "react";
import { useNavigate } from "react-router";

import { api, body } from "../../api/client";
import { ConfirmDeletion } from "../../ui/ConfirmDeletion";
import { Setting, TextField } from "../../ui/fields";
import { submitting } from "../../ui/Form";
import { plural } from "../../ui/format";

export function Deletion({ project }: { project: string }) {
  return (
    <div className="panel">
      <UserDeletion project={project} />
      <ProjectDeletion project={project} />
    </div>
  );
}

function UserDeletion({ project }: { project: string }) {
  const queries = useQueryClient();
  const [user, setUser] = useState("");
  const [isAsking, setAsking] = useState(false);
  const [outcome, setOutcome] = useState("");
  async function remove() {
    const params = { path: { user_id: user }, query: { project } };
    const { deleted_tasks } = await body(api.DELETE("/api/v1/end-users/{user_id}", { params }));
    setOutcome(
      deleted_tasks > 0 ? `Deleted ${plural(deleted_tasks, "task")} of ${user}.` : `${user} has no tasks here.`,
    );
    await queries.invalidateQueries();
  }
  return (
    <Setting
      title="Delete a user's tasks"
      about="With their content and scores. Give the id as your agent sends it, also if it is stored as a pseudonym."
    >
      <form className="fields with-button" onSubmit={submitting(() => setAsking(true))}>
        <TextField label="User id" required value={user} onChange={(typed) => setUser(typed.trim())} />
        <button className="button danger" disabled={!user}>
          <Trash2 /> Delete…
        </button>
      </form>
      <p className="soft deleted" role="status">
        {outcome}
      </p>
      {isAsking && (
        <ConfirmDeletion title="Delete these tasks" remove={remove} onClose={() => setAsking(false)}>
          Every task of <strong>{user}</strong> in {project} will be deleted, with its content and scores.
        </ConfirmDeletion>
      )}
    </Setting>
  );
}

function ProjectDeletion({ project }: { project: string }) {
  const queries = useQueryClient();
  const navigate = useNavigate();
  const [isAsking, setAsking] = useState(false);
  async function remove() {
    await body(api.DELETE("/api/v1/projects/{project}", { params: { path: { project } } }));
    await navigate("/");
    await queries.invalidateQueries();
  }
  return (
    <Setting title="Delete the project" about="With its tasks, scores, settings, keys, alerts and judges.">
      <button className="button danger" onClick={() => setAsking(true)}>
        <Trash2 /> Delete the project…
      </button>
      {isAsking && (
        <ConfirmDeletion title="Delete this project" phrase={project} remove={remove} onClose={() => setAsking(false)}>
          Everything in <strong>{project}</strong> will be deleted. Its redaction rules go too, so stop its senders
          first.
        </ConfirmDeletion>
      )}
    </Setting>
  );
}
