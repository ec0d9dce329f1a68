import { useQueryClient } from "@tanstack/react-query";
import { useState } from "react";

import { useRights } from "../../access/session";
import { api, body } from "../../api/client";
import { projectsQuery } from "../../api/projects";
import type { Schemas } from "../../api/types";
import { useProjects } from "../../scope/scope";
import { AddButton } from "../../ui/buttons";
import { type Column, DataTable, figureColumn } from "../../ui/DataTable";
import { TextField } from "../../ui/fields";
import { Form } from "../../ui/Form";
import { count } from "../../ui/format";
import { Drawer } from "../../ui/overlays";
import { Panel } from "../../ui/Panel";
import { Empty } from "../../ui/states";
import { nameColumn, timeColumn } from "./parts";

const COLUMNS: Column<Schemas["ProjectInfo"]>[] = [
  nameColumn,
  figureColumn("Traces", (project) => project.tasks, count),
  timeColumn("Latest", (project) => project.last_started_at),
];

export function Projects() {
  const projects = useProjects();
  const { isServerAdmin } = useRights();
  const [name, setName] = useState<string>();
  const queries = useQueryClient();
  async function create(name: string) {
    await body(api.POST("/api/v1/projects", { body: { name } }));
    await queries.invalidateQueries(projectsQuery);
    setName(undefined);
  }
  return (
    <Panel title="Projects" tools={isServerAdmin && <AddButton onClick={() => setName("")}>New project</AddButton>}>
      {projects.length === 0 ? (
        <Empty title="No projects yet">A project keeps its tasks, settings and keys apart from all others.</Empty>
      ) : (
        <DataTable label="Projects" rows={projects} columns={COLUMNS} />
      )}
      {name !== undefined && (
        <Drawer title="New project" onClose={() => setName(undefined)}>
          <div className="padded">
            <Form action="Create the project" submit={() => create(name.trim())}>
              <TextField label="Name" required value="" onChange={setName} />
            </Form>
          </div>
        </Drawer>
      )}
    </Panel>
  );
}
