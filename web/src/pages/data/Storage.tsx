import { useMutation, useQuery, useQueryClient } from "@tanstack/react-query";
import { Download } from "lucide-react";
import { useState } from "react";

import { api, apiUrl, body } from "../../api/client";
import type { Schemas } from "../../api/types";
import { NumberField, Setting } from "../../ui/fields";
import { Meter } from "../../ui/figures";
import { submitting } from "../../ui/Form";
import { bytes } from "../../ui/format";
import { Loaded, Notice, Refusal } from "../../ui/states";

const GB = 1e9;

export function Storage() {
  const storage = useQuery({
    queryKey: ["storage"],
    queryFn: () => body(api.GET("/api/v1/storage")),
    refetchInterval: 15_000,
  });
  return (
    <div className="panel">
      <Setting
        title="Disk"
        about="For the whole server. Past its budget, the oldest tasks of all projects are deleted."
      >
        <Loaded query={storage}>{(storage) => <Budget storage={storage} />}</Loaded>
      </Setting>
      <Setting
        title="Backup"
        about="Of the whole server, as it runs. It holds the secrets of judges and webhooks, so keep it private."
      >
        <a className="button" download href={apiUrl("/api/v1/backup", {})}>
          <Download /> Download a backup
        </a>
        <p className="small faint">
          Bring it back with <code>wakeline restore wakeline-backup.tar</code>. A cluster has no such backup; back up
          its ClickHouse and PostgreSQL.
        </p>
      </Setting>
    </div>
  );
}

function Budget({ storage: { disk_bytes, disk_budget_bytes } }: { storage: Schemas["Storage"] }) {
  const queries = useQueryClient();
  const [budget, setBudget] = useState(disk_budget_bytes ?? undefined);
  const saving = useMutation({
    mutationFn: () => body(api.PUT("/api/v1/storage", { body: { disk_budget_bytes: budget && Math.round(budget) } })),
    onSuccess: () => queries.invalidateQueries(),
  });
  return (
    <>
      <p role="status">
        <strong>{bytes(disk_bytes)}</strong> in use
        <span className="soft">{disk_budget_bytes ? ` of ${bytes(disk_budget_bytes)}` : ", with no budget"}</span>
      </p>
      {disk_budget_bytes != null && <Meter share={disk_bytes / disk_budget_bytes} tone="llm" />}
      <form className="fields with-button" onSubmit={submitting(saving.mutate)}>
        <NumberField label="Budget (GB)" placeholder="None" min={0.001} unit={GB} value={budget} onChange={setBudget} />
        <button className="button" disabled={saving.isPending}>
          Save the budget
        </button>
      </form>
      {budget !== undefined && budget < disk_bytes && (
        <Notice>
          That is less than is in use. With this budget, the oldest tasks are deleted at once and for good.
        </Notice>
      )}
      <Refusal error={saving.error} />
    </>
  );
}
