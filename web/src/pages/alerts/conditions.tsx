// The fields of each kind of alert rule, and what a new one starts from.
import { ALERT_METRICS, type AlertMetric, type Condition } from "../../alerts/rules";
import { timeZone } from "../../scope/range";
import { Checkbox, ChoiceField, NumberField, TextField } from "../../ui/fields";

type Of<Kind> = Extract<Condition, { kind: Kind }>;

interface Props<Kind = Condition["kind"]> {
  condition: Of<Kind>;
  onChange: (condition: Condition) => void;
}

const KINDS: Record<Condition["kind"], string> = {
  threshold: "A metric passes a limit",
  budget: "A spend budget is used up",
  no_traffic: "Traffic stops",
  new_issue: "A new issue appears",
  running_task: "A running task is over budget or looping",
};

const METRIC_LABELS = Object.fromEntries(
  Object.entries(ALERT_METRICS).map(([metric, { label }]) => [metric, label]),
) as Record<AlertMetric, string>;

export function thresholdOn(metric: AlertMetric): Of<"threshold"> {
  const { usual, isBetterHigh, typed } = ALERT_METRICS[metric];
  return {
    kind: "threshold",
    metric,
    model: metric === "cost_by_model" ? "" : null,
    direction: isBetterHigh ? "below" : "above",
    value: usual,
    window_seconds: 3600,
    min_count: typed === "%" ? 10 : 0,
  };
}

const BLANKS: Record<Condition["kind"], Condition> = {
  threshold: thresholdOn("error_rate"),
  budget: { kind: "budget", per: "day", usd: 50, time_zone: timeZone },
  no_traffic: { kind: "no_traffic", window_seconds: 1800 },
  new_issue: { kind: "new_issue" },
  running_task: { kind: "running_task", over_budget: true, looping: true },
};

export function suggestedName(condition: Condition): string {
  if (condition.kind === "threshold") return METRIC_LABELS[condition.metric];
  if (condition.kind === "budget") return `Budget per ${condition.per}`;
  return { no_traffic: "No traffic", new_issue: "New issue", running_task: "Runaway task" }[condition.kind];
}

export function ConditionFields({ condition, onChange }: Props) {
  return (
    <>
      <ChoiceField
        label="Alert when"
        value={condition.kind}
        choices={KINDS}
        onChange={(kind) => onChange(BLANKS[kind])}
      />
      {condition.kind === "threshold" && <ThresholdFields condition={condition} onChange={onChange} />}
      {condition.kind === "budget" && <BudgetFields condition={condition} onChange={onChange} />}
      {condition.kind === "no_traffic" && <MinutesField label="Silence" condition={condition} onChange={onChange} />}
      {condition.kind === "running_task" && <RunningTaskFields condition={condition} onChange={onChange} />}
    </>
  );
}

function MinutesField({ label, condition, onChange }: Props<"threshold" | "no_traffic"> & { label: string }) {
  return (
    <NumberField
      label={`${label} (minutes)`}
      required
      unit={60}
      value={condition.window_seconds}
      onChange={(seconds = 0) => onChange({ ...condition, window_seconds: Math.round(seconds) })}
    />
  );
}

function ThresholdFields({ condition, onChange }: Props<"threshold">) {
  const { metric, window_seconds } = condition;
  const { typed, unit } = ALERT_METRICS[metric];
  const edit = (changes: Partial<typeof condition>) => onChange({ ...condition, ...changes });
  return (
    <>
      <div className="fields">
        <ChoiceField
          label="Metric"
          value={metric}
          choices={METRIC_LABELS}
          onChange={(chosen) => onChange({ ...thresholdOn(chosen), window_seconds })}
        />
        {metric === "cost_by_model" && (
          <TextField label="Model" required value={condition.model} onChange={(model) => edit({ model })} />
        )}
        <ChoiceField
          label="Is"
          value={condition.direction}
          choices={{ above: "Above", below: "Below" }}
          onChange={(direction) => edit({ direction })}
        />
        <NumberField
          key={metric}
          label={`Limit (${typed})`}
          required
          unit={unit}
          value={condition.value}
          onChange={(value = 0) => edit({ value })}
        />
      </div>
      <div className="fields">
        <MinutesField label="Window" condition={condition} onChange={onChange} />
        <NumberField
          key={metric}
          label="Fewest tasks or calls to judge by"
          step={1}
          value={condition.min_count}
          onChange={(min_count) => edit({ min_count })}
        />
      </div>
    </>
  );
}

function BudgetFields({ condition, onChange }: Props<"budget">) {
  return (
    <div className="fields">
      <NumberField
        label="Budget ($)"
        required
        value={condition.usd}
        onChange={(usd = 0) => onChange({ ...condition, usd })}
      />
      <ChoiceField
        label="Per"
        value={condition.per}
        choices={{ hour: "Hour", day: "Day", month: "Month" }}
        onChange={(per) => onChange({ ...condition, per })}
      />
      <TextField
        label="Time zone"
        required
        value={condition.time_zone}
        onChange={(time_zone) => onChange({ ...condition, time_zone })}
      />
    </div>
  );
}

function RunningTaskFields({ condition, onChange }: Props<"running_task">) {
  const { over_budget = true, looping = true } = condition;
  return (
    <>
      <div className="row checks">
        <Checkbox
          label="Over budget"
          checked={over_budget}
          onChange={(over_budget) => onChange({ ...condition, over_budget })}
        />
        <Checkbox label="Looping" checked={looping} onChange={(looping) => onChange({ ...condition, looping })} />
      </div>
      {over_budget && (
        <NumberField
          label="Budget per task ($)"
          placeholder="The project's, from Settings"
          value={condition.budget_usd}
          onChange={(budget_usd) => onChange({ ...condition, budget_usd })}
        />
      )}
    </>
  );
}
