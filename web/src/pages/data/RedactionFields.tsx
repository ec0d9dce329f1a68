import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useState } from "react";

import { api, body } from "../../api/client";
import type { Schemas } from "../../api/types";
import { Checkbox, Field, ListField, Setting, TextField } from "../../ui/fields";
import { useDebounced } from "../../ui/hooks";
import { Refusal } from "../../ui/states";

type Redaction = Schemas["Redaction"];

const SAMPLE = "Refund order A-20931 to card 4111 1111 1111 1111, and write to ann@example.com.";

interface Props {
  project: string;
  redaction: Redaction;
  onChange: (redaction: Redaction) => void;
}

export function RedactionFields({ project, redaction, onChange }: Props) {
  const edit = (changes: Redaction) => onChange({ ...redaction, ...changes });
  return (
    <Setting
      title="Redaction"
      about="Happens before anything is written, to what arrives from now on. Provider keys, bearer tokens and private keys are always removed."
    >
      <div className="stack tight">
        <Checkbox
          label="E-mail addresses, each replaced by a pseudonym of its own"
          checked={redaction.emails}
          onChange={(emails) => edit({ emails })}
        />
        <Checkbox label="Card numbers" checked={redaction.cards} onChange={(cards) => edit({ cards })} />
      </div>
      <ListField
        noun="pattern"
        items={redaction.patterns}
        blank={{ name: "", regex: "" }}
        onChange={(patterns) => edit({ patterns })}
      >
        {({ name, regex }, change) => (
          <>
            <TextField label="Name" required placeholder="order" value={name} onChange={(name) => change({ name })} />
            <TextField
              label="Regular expression"
              className="input mono"
              required
              placeholder="A-[0-9]{5}"
              value={regex}
              onChange={(regex) => change({ regex })}
            />
          </>
        )}
      </ListField>
      <Trial project={project} redaction={redaction} />
    </Setting>
  );
}

/** The server does the redacting, so that this shows what would really be stored. */
function Trial({ project, redaction }: Omit<Props, "onChange">) {
  const [typed, setTyped] = useState(SAMPLE);
  const [text, rules] = [useDebounced(typed, 250), useDebounced(JSON.stringify(redaction), 250)];
  const { data, error } = useQuery({
    queryKey: ["redaction trial", project, rules, text],
    queryFn: () => {
      const draft = JSON.parse(rules) as Redaction;
      const patterns = draft.patterns?.filter(({ name, regex }) => name && regex);
      const trial = { redaction: { ...draft, patterns }, text };
      return body(api.POST("/api/v1/projects/{project}/redaction/try", { params: { path: { project } }, body: trial }));
    },
    placeholderData: keepPreviousData,
    retry: false,
  });
  return (
    <>
      <Field label="Try it">
        <textarea
          className="input"
          rows={3}
          spellCheck={false}
          defaultValue={SAMPLE}
          onChange={({ target }) => setTyped(target.value)}
        />
      </Field>
      {error ? (
        <Refusal error={error} />
      ) : (
        <Field label="Would be stored as">
          <output className="well redacted">
            {data?.text
              .split(/(\[REDACTED[\w:-]*\])/)
              .map((piece, at) => (at % 2 ? <mark key={at}>{piece}</mark> : piece))}
          </output>
        </Field>
      )}
    </>
  );
}
