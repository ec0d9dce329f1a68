// What the lists of keys, people and projects share.
import type { ReactNode } from "react";

import { useRights } from "../../access/session";
import type { Maybe, Schemas } from "../../api/types";
import { useProjects } from "../../scope/scope";
import { CopyButton } from "../../ui/buttons";
import type { Column } from "../../ui/DataTable";
import { ChoiceField } from "../../ui/fields";
import { Ago } from "../../ui/figures";
import { sentenceCase, UNKNOWN } from "../../ui/format";
import { Notice } from "../../ui/states";

type Role = Schemas["AccessRole"];

export const ROLES: Record<Role, string> = {
  ingest: "Ingest: sends traces and scores",
  read: "Read: queries and exports",
  viewer: "Viewer: reads everything",
  member: "Member: reads, scores and edits alerts",
  admin: "Admin: changes anything",
};

export interface Grant {
  role: Role;
  /** Null or absent for all. */
  project?: Maybe<string>;
}

interface GrantProps {
  roles: Role[];
  grant: Grant;
  onChange: (grant: Grant) => void;
}

export function GrantFields({ roles, grant, onChange }: GrantProps) {
  const names = [...useProjects().map(({ name }) => name), ...(grant.project ? [grant.project] : [])];
  const projects = Object.fromEntries(names.map((name) => [name, name]));
  const { isServerAdmin } = useRights();
  return (
    <>
      <ChoiceField
        label="Role"
        value={grant.role}
        choices={Object.fromEntries(roles.map((role) => [role, ROLES[role]])) as typeof ROLES}
        onChange={(role) => onChange({ ...grant, role })}
      />
      <ChoiceField
        label="Project"
        value={grant.project ?? ""}
        choices={isServerAdmin ? { ...projects, "": "All projects" } : projects}
        onChange={(project) => onChange({ ...grant, project: project || null })}
      />
    </>
  );
}

export const GRANT_COLUMNS: Column<Grant>[] = [
  { title: "Role", value: ({ role }) => role, cell: ({ role }) => <span className="badge">{sentenceCase(role)}</span> },
  {
    title: "Project",
    value: ({ project }) => project,
    cell: ({ project }) => (
      <div className="clip project" title={project ?? undefined}>
        {project ?? <span className="faint">All</span>}
      </div>
    ),
  },
];

export const nameColumn: Column<{ name: string }> = {
  title: "Name",
  className: "main",
  value: ({ name }) => name,
  cell: ({ name }) => (
    <div className="clip" title={name}>
      {name}
    </div>
  ),
};

export function timeColumn<Row>(title: string, value: (row: Row) => Maybe<string>): Column<Row> {
  function cell(row: Row) {
    const time = value(row);
    return time ? <Ago time={time} /> : UNKNOWN;
  }
  return { title, value, cell, className: "number spare" };
}

export function actionsColumn<Row>(cell: (row: Row) => ReactNode): Column<Row> {
  return { title: "Actions", value: () => undefined, cell, className: "number" };
}

export function Secret({ label, secret, children }: { label: string; secret: string; children: ReactNode }) {
  return (
    <div className="stack">
      <div className="field">
        <span className="label">{label}</span>
        <div className="well row">
          <code className="grow" role="status" aria-label={label}>
            {secret}
          </code>
          <CopyButton text={() => secret} />
        </div>
      </div>
      <Notice>Copy it now. It is not shown again.</Notice>
      {children}
    </div>
  );
}
