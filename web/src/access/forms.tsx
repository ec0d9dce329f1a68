// The forms that take a password.
import { useState } from "react";

import { api, body } from "../api/client";
import { TextField } from "../ui/fields";
import { Form } from "../ui/Form";

/** It is typed twice, since a slip would lock its owner out. */
export function NewPassword({ onChange }: { onChange: (password: string) => void }) {
  const [first, setFirst] = useState("");
  const [second, setSecond] = useState("");
  const shared = { type: "password", autoComplete: "new-password", required: true, value: "" };
  function type(password: string) {
    setFirst(password);
    onChange(password);
  }
  return (
    <>
      <TextField label="New password" placeholder="12 characters or more" minLength={12} onChange={type} {...shared} />
      <TextField
        label="Type it again"
        ref={(input) => input?.setCustomValidity(first === second ? "" : "The two passwords differ.")}
        onChange={setSecond}
        {...shared}
      />
    </>
  );
}

export function CurrentPassword({ label, onChange }: { label: string; onChange: (password: string) => void }) {
  return (
    <TextField label={label} type="password" autoComplete="current-password" required value="" onChange={onChange} />
  );
}

/** `known` is the current password, if it has just been typed. */
export function PasswordForm({ known, onChanged }: { known?: string; onChanged: () => void }) {
  const [current, setCurrent] = useState(known ?? "");
  const [chosen, setChosen] = useState("");
  const change = { current_password: current, new_password: chosen };
  return (
    <Form
      action="Change the password"
      submit={() => body(api.PUT("/api/v1/auth/password", { body: change })).then(onChanged)}
    >
      {!known && <CurrentPassword label="Current password" onChange={setCurrent} />}
      <NewPassword onChange={setChosen} />
    </Form>
  );
}
