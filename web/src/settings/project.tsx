// What the pages that edit a project's settings share.
import { useMutation, useQuery, useQueryClient } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";

import { Needs } from "../access/Needs";
import { api, body } from "../api/client";
import { settingsQuery } from "../api/projects";
import type { Schemas } from "../api/types";
import { useOneProject } from "../scope/scope";
import { submitting } from "../ui/Form";
import { Reason } from "../ui/states";

type Settings = Schemas["ProjectSettings"];

/** A form keeps what it starts from, so this waits for settings that are fresh. */
export function useProjectSettings() {
  const project = useOneProject();
  const query = useQuery({ ...settingsQuery(project), refetchOnMount: "always" });
  return { project, settings: { ...query, data: query.isFetchedAfterMount ? query.data : undefined } };
}

export function useDraft(project: string, saved: Settings) {
  const [draft, setDraft] = useState(saved);
  const queries = useQueryClient();
  const saving = useMutation({
    mutationFn: () =>
      body(api.PUT("/api/v1/projects/{project}/settings", { params: { path: { project } }, body: draft })),
    onSuccess: () => queries.invalidateQueries(),
  });
  function edit(changes: Partial<Settings>) {
    saving.reset();
    setDraft({ ...draft, ...changes });
  }
  return { draft, edit, saving };
}

export function SettingsForm({
  saving,
  children,
}: {
  saving: ReturnType<typeof useDraft>["saving"];
  children: ReactNode;
}) {
  return (
    <form className="panel" aria-label="Project settings" onSubmit={submitting(saving.mutate)}>
      <Needs role="admin">
        {children}
        <footer className="row settings-foot">
          <span className={saving.error ? "grow bad" : "grow soft"} role="status">
            {saving.error ? <Reason error={saving.error} /> : saving.isSuccess && "Saved"}
          </span>
          <button className="button primary" disabled={saving.isPending}>
            Save settings
          </button>
        </footer>
      </Needs>
    </form>
  );
}
