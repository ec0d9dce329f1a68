import { useMutation, useQuery } from "@tanstack/react-query";
import { useId, useState } from "react";

import { ALERT_METRICS, type AlertMetric, type Rule } from "../../alerts/rules";
import { api, body } from "../../api/client";
import type { Schemas } from "../../api/types";
import { useScope } from "../../scope/scope";
import { useUrl } from "../../scope/url";
import { Checkbox, TextField } from "../../ui/fields";
import { refuseTaken, submitting } from "../../ui/Form";
import { Refusal } from "../../ui/states";
import { ConditionFields, suggestedName, thresholdOn } from "./conditions";
import { Preview } from "./Preview";
import { channelsQuery } from "./queries";

interface Props {
  project: string;
  /** Absent for a new rule. */
  alert?: Schemas["AlertInfo"];
  takenNames: string[];
  onSaved: () => unknown;
}

export function RuleForm({ project, alert, takenNames, onSaved }: Props) {
  const asked = useUrl()[0].get("new") ?? "";
  const metric = Object.hasOwn(ALERT_METRICS, asked) ? (asked as AlertMetric) : "error_rate";
  const form = useId();
  const { filter } = useScope();
  const [rule, setRule] = useState<Rule>(alert?.rule ?? { condition: thresholdOn(metric), filter });
  const [typedName, setTypedName] = useState("");
  const name = alert?.name ?? (typedName.trim() || suggestedName(rule.condition));
  const edit = (changes: Partial<Rule>) => setRule({ ...rule, ...changes });
  const saving = useMutation({
    mutationFn: async () => {
      if (!alert) refuseTaken(name, takenNames, "an alert");
      const params = { path: { project, name } };
      return body(api.PUT("/api/v1/projects/{project}/alerts/{name}", { params, body: rule }));
    },
    onSuccess: onSaved,
  });
  return (
    // The preview stays outside the form, which the buttons of its range picker would submit.
    <div className="stack padded rule-form">
      <form id={form} className="stack" onSubmit={submitting(saving.mutate)}>
        <ConditionFields condition={rule.condition} onChange={(condition) => edit({ condition })} />
        <TextField
          label="Only tasks that match"
          placeholder="agent:support env:production"
          value={rule.filter}
          onChange={(filter) => edit({ filter })}
        />
      </form>
      <Preview project={project} condition={rule.condition} filter={rule.filter} />
      {!alert && (
        <TextField form={form} label="Name" maxLength={100} placeholder={name} value="" onChange={setTypedName} />
      )}
      <ChannelChoice project={project} chosen={rule.channels} onChange={(channels) => edit({ channels })} />
      <Refusal error={saving.error} />
      <div className="row">
        <Checkbox label="Enabled" checked={rule.enabled ?? true} onChange={(enabled) => edit({ enabled })} />
        <button form={form} className="button primary push" disabled={saving.isPending}>
          Save alert
        </button>
      </div>
    </div>
  );
}

interface ChoiceProps {
  project: string;
  chosen: Rule["channels"];
  onChange: (channels: Rule["channels"]) => void;
}

function ChannelChoice({ project, chosen, onChange }: ChoiceProps) {
  const names = useQuery(channelsQuery(project)).data?.map(({ name }) => name) ?? [];
  if (names.length === 0) {
    return <p className="small faint">This project has no channel yet, so notices show only on this page.</p>;
  }
  return (
    <div className="row wrap checks" role="group" aria-label="Channels to tell">
      <span className="label">Tell</span>
      <Checkbox label="Every channel" checked={!chosen} onChange={(all) => onChange(all ? null : names)} />
      {chosen &&
        names.map((name) => (
          <Checkbox
            key={name}
            label={name}
            checked={chosen.includes(name)}
            onChange={(isOn) => onChange(isOn ? [...chosen, name] : chosen.filter((other) => other !== name))}
          />
        ))}
    </div>
  );
}
