import { useMutation, useQuery, useQueryClient } from "@tanstack/react-query";
import { Pencil, Trash2 } from "lucide-react";
import { useState } from "react";

import { useSession } from "../../access/session";
import { api, body } from "../../api/client";
import type { Maybe, Schemas } from "../../api/types";
import { AddButton, IconButton } from "../../ui/buttons";
import { type Column, DataTable } from "../../ui/DataTable";
import { ChoiceField, TextField } from "../../ui/fields";
import { Form } from "../../ui/Form";
import { Drawer } from "../../ui/overlays";
import { Panel } from "../../ui/Panel";
import { Loaded, Refusal } from "../../ui/states";
import { actionsColumn, type Grant, GRANT_COLUMNS, GrantFields, nameColumn, Secret, timeColumn } from "./parts";

type User = Schemas["User"];

const ROLES: Grant["role"][] = ["viewer", "member", "admin"];
const WAYS_IN = { password: "Password", single_sign_on: "Single sign-on" };

function wayIn({ kind, must_change_password }: User): string {
  if (kind === "single_sign_on") return WAYS_IN.single_sign_on;
  return must_change_password ? "One-time password" : WAYS_IN.password;
}

export function People() {
  const query = useQuery({ queryKey: ["users"], queryFn: () => body(api.GET("/api/v1/users")) });
  const [edited, setEdited] = useState<User | "new">();
  const [oneTimePassword, setOneTimePassword] = useState<string>();
  const queries = useQueryClient();
  const removing = useMutation({
    mutationFn: (name: string) => body(api.DELETE("/api/v1/users/{name}", { params: { path: { name } } })),
    onSuccess: () => queries.invalidateQueries(),
  });
  function close() {
    setEdited(undefined);
    setOneTimePassword(undefined);
  }
  function onSaved(password?: Maybe<string>) {
    if (password) setOneTimePassword(password);
    else close();
    return queries.invalidateQueries();
  }
  const columns: Column<User>[] = [
    nameColumn,
    {
      title: "Signs in by",
      className: "spare",
      value: wayIn,
      cell: (user) => <div className="clip">{wayIn(user)}</div>,
    },
    ...GRANT_COLUMNS,
    timeColumn("Last sign-in", (user) => user.signed_in_at),
    actionsColumn((user) => (
      <>
        <IconButton icon={Pencil} label={`Edit ${user.name}`} onClick={() => setEdited(user)} />
        <IconButton
          icon={Trash2}
          label={`Remove ${user.name}`}
          onClick={() => confirm(`Remove ${user.name}? They are signed out at once.`) && removing.mutate(user.name)}
        />
      </>
    )),
  ];
  return (
    <Panel title="People" tools={<AddButton onClick={() => setEdited("new")}>Add a person</AddButton>}>
      {removing.error && (
        <div className="padded">
          <Refusal error={removing.error} />
        </div>
      )}
      <Loaded query={query}>{(users) => <DataTable label="People" rows={users} columns={columns} />}</Loaded>
      {edited && (
        <Drawer title={edited === "new" ? "Add a person" : edited.name} onClose={close}>
          <div className="stack padded">
            {oneTimePassword ? (
              <Secret label="One-time password" secret={oneTimePassword}>
                <p className="soft">They sign in with it at {location.origin}, and then choose their own.</p>
              </Secret>
            ) : edited === "new" ? (
              <NewPerson onSaved={onSaved} />
            ) : (
              <Person user={edited} onSaved={onSaved} />
            )}
          </div>
        </Drawer>
      )}
    </Panel>
  );
}

type OnSaved = (oneTimePassword?: Maybe<string>) => unknown;

function NewPerson({ onSaved }: { onSaved: OnSaved }) {
  const hasSignOn = useSession().single_sign_on;
  const [name, setName] = useState("");
  const [way, setWay] = useState<keyof typeof WAYS_IN>(hasSignOn ? "single_sign_on" : "password");
  const [grant, setGrant] = useState<Grant>({ role: "viewer" });
  const single_sign_on = way === "single_sign_on";
  async function submit() {
    onSaved((await body(api.POST("/api/v1/users", { body: { name, single_sign_on, ...grant } }))).one_time_password);
  }
  return (
    <Form action="Add them" submit={submit}>
      {hasSignOn && <ChoiceField label="Signs in by" value={way} choices={WAYS_IN} onChange={setWay} />}
      <TextField
        label={single_sign_on ? "E-mail address" : "Name"}
        type={single_sign_on ? "email" : "text"}
        autoComplete="off"
        required
        value=""
        onChange={setName}
      />
      <GrantFields roles={ROLES} grant={grant} onChange={setGrant} />
    </Form>
  );
}

function Person({ user, onSaved }: { user: User; onSaved: OnSaved }) {
  const [grant, setGrant] = useState<Grant>(user);
  const params = { path: { name: user.name } };
  // A reset of one's own would sign one out before the new password could be read.
  const isOther = useSession().caller?.name !== user.name;
  async function save() {
    await body(api.PUT("/api/v1/users/{name}", { params, body: { role: grant.role, project: grant.project ?? null } }));
    onSaved();
  }
  async function reset() {
    onSaved((await body(api.POST("/api/v1/users/{name}/password-reset", { params }))).one_time_password);
  }
  return (
    <>
      <Form action="Save" submit={save}>
        <GrantFields roles={ROLES} grant={grant} onChange={setGrant} />
      </Form>
      {isOther && user.kind === "password" && (
        <Form action="Reset the password" secondary submit={reset}>
          <p className="soft">A reset signs them out everywhere, and gives you a one-time password for them.</p>
        </Form>
      )}
    </>
  );
}
