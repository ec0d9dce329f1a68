import { useMutation, useQuery, useQueryClient } from "@tanstack/react-query";
import { KeyRound, Trash2 } from "lucide-react";
import { Fragment, useState } from "react";

import { api, body } from "../../api/client";
import type { Schemas } from "../../api/types";
import { useOneProject } from "../../scope/scope";
import { AddButton, IconButton } from "../../ui/buttons";
import { type Column, DataTable } from "../../ui/DataTable";
import { TextField } from "../../ui/fields";
import { Form } from "../../ui/Form";
import { Drawer } from "../../ui/overlays";
import { Panel } from "../../ui/Panel";
import { Empty, Loaded, Refusal } from "../../ui/states";
import { actionsColumn, type Grant, GRANT_COLUMNS, GrantFields, nameColumn, Secret, timeColumn } from "./parts";

type Key = Schemas["Key"];

const PLACES = {
  OpenTelemetry: "OTEL_EXPORTER_OTLP_HEADERS=x-api-key=KEY",
  LangSmith: "LANGSMITH_API_KEY=KEY",
  Langfuse: "LANGFUSE_SECRET_KEY=KEY",
  "Command line": "WAKELINE_API_KEY=KEY",
  HTTP: "Authorization: Bearer KEY",
};

export function Keys() {
  const query = useQuery({ queryKey: ["keys"], queryFn: () => body(api.GET("/api/v1/keys")) });
  const [isAdding, setAdding] = useState(false);
  const revoking = useMutation({
    mutationFn: (key_id: string) => body(api.DELETE("/api/v1/keys/{key_id}", { params: { path: { key_id } } })),
    onSuccess: () => query.refetch(),
  });
  const columns: Column<Key>[] = [
    nameColumn,
    { title: "Starts with", className: "spare", value: ({ id }) => id, cell: ({ id }) => <code>{id}</code> },
    ...GRANT_COLUMNS,
    timeColumn("Created", (key) => key.created_at),
    actionsColumn(({ id, name }) => (
      <IconButton
        icon={Trash2}
        label={`Revoke ${name}`}
        onClick={() => confirm(`Revoke ${name}? Whatever uses it is refused at once.`) && revoking.mutate(id)}
      />
    )),
  ];
  return (
    <Panel title="API keys" tools={<AddButton onClick={() => setAdding(true)}>New key</AddButton>}>
      {revoking.error && (
        <div className="padded">
          <Refusal error={revoking.error} />
        </div>
      )}
      <Loaded query={query}>
        {(keys) =>
          keys.length === 0 ? (
            <Empty icon={KeyRound} title="No keys yet">
              An agent needs an ingest key to send its traces.
            </Empty>
          ) : (
            <DataTable label="API keys" rows={keys} columns={columns} />
          )
        }
      </Loaded>
      {isAdding && (
        <Drawer title="New key" onClose={() => setAdding(false)}>
          <div className="padded">
            <NewKey />
          </div>
        </Drawer>
      )}
    </Panel>
  );
}

function NewKey() {
  const [name, setName] = useState("");
  const [grant, setGrant] = useState<Grant>({ role: "ingest", project: useOneProject() });
  const [secret, setSecret] = useState<string>();
  const queries = useQueryClient();
  async function submit() {
    const key = { ...grant, name: name.trim(), all_projects: !grant.project };
    setSecret((await body(api.POST("/api/v1/keys", { body: key }))).secret);
    await queries.invalidateQueries();
  }
  if (secret) {
    return (
      <Secret label="The key" secret={secret}>
        <dl className="facts">
          {Object.entries(PLACES).map(([client, place]) => (
            <Fragment key={client}>
              <dt>{client}</dt>
              <dd className="mono">{place}</dd>
            </Fragment>
          ))}
        </dl>
      </Secret>
    );
  }
  return (
    <Form action="Create the key" submit={submit}>
      <TextField label="Name" placeholder="What it is for" required value="" onChange={setName} />
      <GrantFields roles={["ingest", "read", "admin"]} grant={grant} onChange={setGrant} />
    </Form>
  );
}
