import { useQueryClient } from "@tanstack/react-query";
import { Trash2 } from "lucide-react";
import { useState } from "react";
import { useNavigate } from "react-router";

import { useRights } from "../../access/session";
import { api, body } from "../../api/client";
import type { Task } from "../../api/types";
import { useLinks } from "../../scope/scope";
import { ConfirmDeletion } from "../../ui/ConfirmDeletion";

export function DeleteTask({ task: { task_id, project } }: { task: Task }) {
  const queries = useQueryClient();
  const [navigate, links] = [useNavigate(), useLinks()];
  const [isAsking, setAsking] = useState(false);
  if (!useRights().isAdmin) return null;
  async function remove() {
    await body(api.DELETE("/api/v1/tasks/{task_id}", { params: { path: { task_id }, query: { project } } }));
    // Otherwise the Back button would show the task from the cache.
    queries.removeQueries({ predicate: ({ queryKey }) => JSON.stringify(queryKey).includes(JSON.stringify(task_id)) });
    await navigate(links.page("/tasks"), { replace: true });
    await queries.invalidateQueries();
  }
  return (
    <>
      <button
        className="button square"
        aria-label="Delete this task…"
        title="Delete this task"
        onClick={() => setAsking(true)}
      >
        <Trash2 />
      </button>
      {isAsking && (
        <ConfirmDeletion title="Delete this task" remove={remove} onClose={() => setAsking(false)}>
          The task will be deleted with its steps, content and scores, and will leave the metrics.
        </ConfirmDeletion>
      )}
    </>
  );
}
