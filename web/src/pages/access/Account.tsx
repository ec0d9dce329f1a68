import { useState } from "react";

import { NewPassword, PasswordForm } from "../../access/forms";
import { signIn, startAfresh, useSession } from "../../access/session";
import { api, body } from "../../api/client";
import { Setting, TextField } from "../../ui/fields";
import { Form } from "../../ui/Form";
import { Drawer } from "../../ui/overlays";
import { ROLES } from "./parts";

export function Account() {
  const { caller } = useSession();
  const [password, setPassword] = useState<"changing" | "changed">();
  if (!caller) return null;
  return (
    <section className="panel padded" aria-label="Your account">
      <div className="row wrap">
        <div className="stack tight grow">
          <h2 className="clip">Signed in as {caller.name}</h2>
          <p className="soft prose">
            {ROLES[caller.role]}, in {caller.project ?? "all projects"}.
          </p>
          {password === "changed" && (
            <p className="good" role="status">
              Your password was changed, and your other sessions have ended.
            </p>
          )}
        </div>
        {caller.kind === "password" && (
          <button className="button" onClick={() => setPassword("changing")}>
            Change password
          </button>
        )}
      </div>
      {password === "changing" && (
        <Drawer title="Change your password" onClose={() => setPassword(undefined)}>
          <div className="padded">
            <PasswordForm onChanged={() => setPassword("changed")} />
          </div>
        </Drawer>
      )}
    </section>
  );
}

/** The way out of the open mode. It starts with an account, so that whoever takes it stays in. */
export function FirstAdmin() {
  const [name, setName] = useState("admin");
  const [password, setPassword] = useState("");
  async function submit() {
    await body(api.POST("/api/v1/users", { body: { name, password, role: "admin" } }));
    await signIn({ name, password });
    startAfresh();
  }
  return (
    <div className="panel">
      <Setting
        title="This server is open"
        about="Anyone on this machine can read and send. To use keys and invite people, create an admin first. From then on, every agent needs a key."
      >
        <Form action="Create the admin and sign in" submit={submit}>
          <TextField label="Name" autoComplete="username" required value={name} onChange={setName} />
          <NewPassword onChange={setPassword} />
        </Form>
      </Setting>
    </div>
  );
}
