import type { Schemas } from "../../api/types";
import { SettingsForm, useDraft } from "../../settings/project";
import { Checkbox, NumberField, Setting } from "../../ui/fields";
import { decimal } from "../../ui/format";
import { Notice } from "../../ui/states";
import { RedactionFields } from "./RedactionFields";

const USUAL_SAMPLING = { keep_share: 0.1, after_hours: 24 };

export function DataForm({ project, saved }: { project: string; saved: Schemas["ProjectSettings"] }) {
  const { draft, edit, saving } = useDraft(project, saved);
  const { retention = {}, redaction = {} } = draft;
  const { sampling, content_days, task_days } = retention;
  const editRetention = (changes: Schemas["Retention"]) => edit({ retention: { ...retention, ...changes } });
  const isStricter = (days: "content_days" | "task_days") =>
    (retention[days] ?? Infinity) < (saved.retention?.[days] ?? Infinity);
  return (
    <SettingsForm saving={saving}>
      <Setting
        title="Content sampling"
        about="Frees the messages, inputs and outputs of most ordinary tasks. Every figure stays, so the metrics are still exact."
      >
        <Checkbox
          label="Keep the content of only a share of ordinary tasks"
          checked={sampling != null}
          onChange={(isOn) => editRetention({ sampling: isOn ? USUAL_SAMPLING : null })}
        />
        {sampling && (
          <div className="fields">
            <NumberField
              label="Share to keep (%)"
              required
              max={100}
              unit={0.01}
              value={sampling.keep_share}
              onChange={(keep_share = 0) => editRetention({ sampling: { ...sampling, keep_share } })}
            />
            <NumberField
              label="Drop after (hours)"
              required
              value={sampling.after_hours}
              onChange={(after_hours) => editRetention({ sampling: { ...sampling, after_hours } })}
            />
          </div>
        )}
        <p className="small faint">
          A task always keeps its content if it did not complete, has a finding or a bad score, or is among its agent's
          slowest or dearest tenth.
          {sampling?.after_hours != null &&
            ` The others keep it for ${decimal(sampling.after_hours)} h after they end, so that a late thumbs-down still counts.`}
        </p>
      </Setting>
      <Setting title="Retention" about="By a task's age. A task without its content keeps its steps and figures.">
        <div className="fields">
          <NumberField
            label="Keep content for (days)"
            placeholder="For ever"
            value={content_days}
            onChange={(content_days) => editRetention({ content_days })}
          />
          <NumberField
            label="Keep tasks for (days)"
            placeholder="For ever"
            value={task_days}
            onChange={(task_days) => editRetention({ task_days })}
          />
        </div>
        {(isStricter("content_days") || isStricter("task_days")) && (
          <Notice>Saving removes whatever is already older, at once and for good.</Notice>
        )}
      </Setting>
      <RedactionFields project={project} redaction={redaction} onChange={(redaction) => edit({ redaction })} />
    </SettingsForm>
  );
}
