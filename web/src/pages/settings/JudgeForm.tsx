import { useState } from "react";

import { api, body } from "../../api/client";
import type { Schemas } from "../../api/types";
import { Checkbox, ChoiceField, Field, NumberField, TextField } from "../../ui/fields";
import { Form, refuseTaken } from "../../ui/Form";

type Judge = Schemas["Judge"];
type Custom = Exclude<Judge["rubric"], string>["custom"];

const RUBRICS = {
  hallucination: "Does the answer make an unsupported claim?",
  goal_met: "Was the goal met?",
  tool_useful: "Was each tool's result useful?",
  wrong_tool: "Was the wrong tool picked?",
  custom: "A question of your own",
};

interface Props {
  project: string;
  /** Absent for a new judge. */
  info?: Schemas["JudgeInfo"];
  takenNames: string[];
  onSaved: () => unknown;
}

export function JudgeForm({ project, info, takenNames, onSaved }: Props) {
  const [name, setName] = useState(info?.name ?? "");
  const [judge, setJudge] = useState<Judge>(
    info?.judge ?? { url: "", model: "", rubric: "hallucination", sample_rate: 0.1, daily_cap_usd: 1 },
  );
  const edit = (changes: Partial<Judge>) => setJudge({ ...judge, ...changes });
  async function save() {
    if (!info) refuseTaken(name, takenNames, "a judge");
    const params = { path: { project, name } };
    await body(api.PUT("/api/v1/projects/{project}/judges/{name}", { params, body: judge }));
    await onSaved();
  }
  const { rubric, enabled = true } = judge;
  const onOrOff = <Checkbox label="Enabled" checked={enabled} onChange={(enabled) => edit({ enabled })} />;
  return (
    <Form action="Save judge" submit={save} beside={onOrOff}>
      {!info && (
        <TextField
          label="Name"
          required
          pattern="[a-z0-9_\-]{1,64}"
          title="Lower-case letters, digits, _ and -"
          value={name}
          onChange={setName}
        />
      )}
      <TextField
        label="Base URL"
        type="url"
        required
        placeholder="https://api.openai.com/v1"
        value={judge.url}
        onChange={(url) => edit({ url })}
      />
      <div className="fields">
        <TextField label="Model" required value={judge.model} onChange={(model) => edit({ model })} />
        <TextField
          label="API key"
          type="password"
          autoComplete="new-password"
          placeholder={info?.has_api_key ? "Kept, unless the URL changes" : "None"}
          value=""
          onChange={(key) => edit({ api_key: key || undefined })}
        />
      </div>
      <ChoiceField
        label="Rubric"
        value={typeof rubric === "string" ? rubric : "custom"}
        choices={RUBRICS}
        onChange={(chosen) =>
          edit({ rubric: chosen === "custom" ? { custom: { score_name: "", question: "" } } : chosen })
        }
      />
      {typeof rubric === "object" && (
        <CustomRubric custom={rubric.custom} onChange={(custom) => edit({ rubric: { custom } })} />
      )}
      <div className="fields">
        <NumberField
          label="Share of tasks (%)"
          required
          max={100}
          unit={0.01}
          value={judge.sample_rate}
          onChange={(sample_rate) => edit({ sample_rate })}
        />
        <NumberField
          label="Daily cap ($)"
          required
          value={judge.daily_cap_usd}
          onChange={(daily_cap_usd) => edit({ daily_cap_usd })}
        />
      </div>
      <TextField
        label="Only tasks that match"
        placeholder="agent:support env:production"
        value={judge.filter}
        onChange={(filter) => edit({ filter })}
      />
    </Form>
  );
}

function CustomRubric({ custom, onChange }: { custom: Custom; onChange: (custom: Custom) => void }) {
  return (
    <>
      <div className="fields">
        <TextField
          label="Score name"
          required
          value={custom.score_name}
          onChange={(score_name) => onChange({ ...custom, score_name })}
        />
        <ChoiceField
          label="Asked of"
          value={custom.subject ?? "task"}
          choices={{ task: "The task", tool_call: "Each tool call" }}
          onChange={(subject) => onChange({ ...custom, subject })}
        />
      </div>
      <Field label="Question">
        <textarea
          className="input"
          required
          rows={3}
          value={custom.question}
          onChange={({ target }) => onChange({ ...custom, question: target.value })}
        />
      </Field>
    </>
  );
}
