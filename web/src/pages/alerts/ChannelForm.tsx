import { useState } from "react";

import { api, body } from "../../api/client";
import type { Schemas } from "../../api/types";
import { CopyButton } from "../../ui/buttons";
import { ChoiceField, TextField } from "../../ui/fields";
import { Form, refuseTaken } from "../../ui/Form";

interface Props {
  project: string;
  /** Absent for a new channel. */
  channel?: Schemas["ChannelInfo"];
  takenNames: string[];
  onSaved: () => unknown;
}

/** It is made here, because the server never gives one out. */
const newSecret = () => `whsec_${btoa(String.fromCharCode(...crypto.getRandomValues(new Uint8Array(32))))}`;

export function ChannelForm({ project, channel, takenNames, onSaved }: Props) {
  const [name, setName] = useState(channel?.name ?? "");
  const [kind, setKind] = useState(channel?.kind ?? "slack");
  const [url, setUrl] = useState("");
  const [secret, setSecret] = useState(() => (channel ? undefined : newSecret()));
  async function save() {
    if (!channel) refuseTaken(name, takenNames, "a channel");
    const settings = { kind, url: url || undefined, secret: kind === "webhook" ? secret : undefined };
    const params = { path: { project, name } };
    await body(api.PUT("/api/v1/projects/{project}/channels/{name}", { params, body: settings }));
    await onSaved();
  }
  const replace = kind === "webhook" && !secret && (
    <button type="button" className="button" onClick={() => setSecret(newSecret())}>
      Replace the secret
    </button>
  );
  return (
    <Form action="Save channel" submit={save} beside={replace}>
      {!channel && (
        <div className="fields">
          <TextField label="Name" required maxLength={100} value={name} onChange={setName} />
          <ChoiceField label="Kind" value={kind} choices={{ slack: "Slack", webhook: "Webhook" }} onChange={setKind} />
        </div>
      )}
      <TextField
        label={kind === "slack" ? "Incoming webhook URL" : "URL"}
        type="url"
        autoComplete="off"
        required={!channel}
        placeholder={channel && `Kept, at ${channel.origin}`}
        value=""
        onChange={setUrl}
      />
      {kind === "webhook" && secret && (
        <div className="field">
          <span className="label">Signing secret</span>
          <div className="well row">
            <code className="grow">{secret}</code>
            <CopyButton text={() => secret} label="Copy the secret" />
          </div>
          <p className="small faint">
            Copy it now: it is not shown again. Any Standard Webhooks library can check a notice with it.
          </p>
        </div>
      )}
    </Form>
  );
}
