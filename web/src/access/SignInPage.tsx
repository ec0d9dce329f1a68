import "./access.css";

import { useQueryClient } from "@tanstack/react-query";
import { useEffect, useState } from "react";

import { apiUrl } from "../api/client";
import { TextField } from "../ui/fields";
import { Form } from "../ui/Form";
import { Notice } from "../ui/states";
import { CurrentPassword, PasswordForm } from "./forms";
import { here, sessionQuery, SIGN_ON_ERROR, signIn, signOut, startAfresh, useSession } from "./session";

const SIGN_ON_ERRORS = new Map([
  ["expired", "That sign-on took too long, or began in another browser. Try again."],
  ["unverified", "Your identity provider gave no verified e-mail address."],
  ["not_invited", "Your account has no access. Ask an admin to add your e-mail address."],
]);

export default function SignInPage() {
  const { caller, single_sign_on } = useSession();
  const queries = useQueryClient();
  const [name, setName] = useState("");
  const [password, setPassword] = useState("");
  const title = caller ? "Choose your password" : "Sign in";
  useEffect(() => {
    document.title = `${title} · Wakeline`;
  }, [title]);
  async function submit() {
    const { must_change_password } = await signIn({ name, password });
    if (must_change_password) await queries.refetchQueries(sessionQuery);
    else startAfresh();
  }
  return (
    <main className="sign-in">
      <div className="row sign-in-brand">
        <img src="/icon.svg" alt="" width={26} height={26} />
        Wakeline
      </div>
      <div className="panel stack">
        <h1 className="figure">{title}</h1>
        {caller ? (
          <>
            <p className="soft prose">You signed in as {caller.name} with a one-time password.</p>
            <PasswordForm known={password} onChanged={startAfresh} />
            <button className="button quiet" onClick={signOut}>
              Sign out
            </button>
          </>
        ) : (
          <>
            {single_sign_on && <SingleSignOn />}
            <Form action="Sign in" submit={submit}>
              <TextField
                label="Name"
                autoComplete="username"
                autoCapitalize="none"
                autoFocus={!single_sign_on}
                required
                value=""
                onChange={setName}
              />
              <CurrentPassword label="Password" onChange={setPassword} />
            </Form>
          </>
        )}
      </div>
      {!caller && (
        <p className="small faint">
          Lost your password? An admin can reset it on the Access page, or with{" "}
          <code>wakeline users reset-password</code>.
        </p>
      )}
    </main>
  );
}

function SingleSignOn() {
  const error = new URLSearchParams(location.search).get(SIGN_ON_ERROR);
  return (
    <>
      {error && <Notice bad>{SIGN_ON_ERRORS.get(error) ?? "The sign-on failed. The server’s log says why."}</Notice>}
      <a className="button" href={apiUrl("/api/v1/auth/oidc/start", { next: here() })}>
        Continue with single sign-on
      </a>
      <p className="row small faint sign-in-or">or</p>
    </>
  );
}
