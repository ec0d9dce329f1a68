import type { Schemas } from "../../api/types";
import { SettingsForm, useDraft } from "../../settings/project";
import { ListField, NumberField, Setting, TextField } from "../../ui/fields";

type Settings = Schemas["ProjectSettings"];

const RATES = { input: "Input", output: "Output", cache_read: "Cache read", cache_write: "Cache write" };

export function ProjectForm({ project, saved }: { project: string; saved: Settings }) {
  const { draft, edit, saving } = useDraft(project, saved);
  const { limits = {}, summary = {} } = draft;
  const editLimits = (changes: Schemas["Limits"]) => edit({ limits: { ...limits, ...changes } });
  const editSummary = (changes: Schemas["SummarySettings"]) => edit({ summary: { ...summary, ...changes } });
  return (
    <SettingsForm saving={saving}>
      <Setting
        title="Limits"
        about="A task at its budget is over it, and a slower LLM call has timed out. A change shows at once, for past tasks too."
      >
        <div className="fields">
          <NumberField
            label="Budget per task ($)"
            placeholder="None"
            value={limits.task_budget_usd}
            onChange={(task_budget_usd) => editLimits({ task_budget_usd })}
          />
          <NumberField
            label="LLM time limit (seconds)"
            placeholder="None"
            unit={1000}
            value={limits.llm_timeout_ms}
            onChange={(llm_timeout_ms) => editLimits({ llm_timeout_ms })}
          />
        </div>
      </Setting>
      <Setting
        title="Your own prices"
        about="In dollars per million tokens, tried before the price list. A name that ends in * matches any rest. Stored tasks are priced again."
      >
        <ListField<Schemas["ModelPrice"]>
          noun="price"
          items={summary.prices}
          blank={{ model: "", input: 0, output: 0 }}
          onChange={(prices) => editSummary({ prices })}
        >
          {(price, change) => (
            <>
              <TextField label="Model" required value={price.model} onChange={(model) => change({ model })} />
              {(Object.keys(RATES) as (keyof typeof RATES)[]).map((rate) => (
                <NumberField
                  key={rate}
                  label={RATES[rate]}
                  required={!rate.startsWith("cache")}
                  value={price[rate]}
                  onChange={(value) => change({ [rate]: value })}
                />
              ))}
              <TextField
                label="Since (UTC)"
                type="date"
                value={price.since?.slice(0, 10)}
                onChange={(date) => change({ since: date ? `${date}T00:00:00Z` : null })}
              />
            </>
          )}
        </ListField>
      </Setting>
      <Setting
        title="Feedback scales"
        about="Scores that count as user feedback, beside user_feedback (0 to 1) and user_rating (1 to 5)."
      >
        <ListField
          noun="scale"
          items={draft.feedback_scales}
          blank={{ name: "", worst: 0, best: 10 }}
          onChange={(feedback_scales) => edit({ feedback_scales })}
        >
          {(scale, change) => (
            <>
              <TextField label="Score name" required value={scale.name} onChange={(name) => change({ name })} />
              <NumberField
                label="Worst"
                required
                min={undefined}
                value={scale.worst}
                onChange={(worst) => change({ worst })}
              />
              <NumberField
                label="Best"
                required
                min={undefined}
                value={scale.best}
                onChange={(best) => change({ best })}
              />
            </>
          )}
        </ListField>
      </Setting>
      <Setting
        title="How tasks end"
        about="A silent task is abandoned after the idle time. A finishing tool's input is the answer, as that of final_answer, final_result and submit is."
      >
        <div className="fields">
          <NumberField
            label="Idle time (minutes)"
            required
            unit={60}
            value={summary.idle_seconds}
            onChange={(seconds) => editSummary({ idle_seconds: Math.round(seconds ?? 0) })}
          />
          <TextField
            label="Finishing tools"
            placeholder="done, send_reply"
            value={summary.finishing_tools?.join(", ")}
            onChange={(names) =>
              editSummary({
                finishing_tools: names
                  .split(",")
                  .map((name) => name.trim())
                  .filter(Boolean),
              })
            }
          />
        </div>
      </Setting>
      <Setting
        title="Sampling"
        about="For senders that keep a share of their tasks and do not say so. Totals are scaled up, and marked as estimates."
      >
        <div className="fields">
          <NumberField
            label="Share that senders keep (%)"
            placeholder="100"
            max={100}
            unit={0.01}
            value={summary.sender_sample_rate}
            onChange={(sender_sample_rate) => editSummary({ sender_sample_rate })}
          />
        </div>
      </Setting>
    </SettingsForm>
  );
}
