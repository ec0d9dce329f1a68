// When the rule in the editor would have fired, over the page's range.
import { keepPreviousData, useQuery } from "@tanstack/react-query";
import clsx from "clsx";
import { Link } from "react-router";

import { ALERT_METRICS, type Condition, type Rule } from "../../alerts/rules";
import { api, body } from "../../api/client";
import type { Schemas } from "../../api/types";
import { TimeChart } from "../../charts/TimeChart";
import { bounds, iso } from "../../scope/range";
import { RangePicker } from "../../scope/RangePicker";
import { useScope } from "../../scope/scope";
import { compact, duration, type Format, moment, plural, usd } from "../../ui/format";
import { useDebounced } from "../../ui/hooks";
import { Notice, Reason, Skeleton } from "../../ui/states";

function measure(condition: Condition): { label: string; format: Format; limit?: number } {
  if (condition.kind === "threshold") return { ...ALERT_METRICS[condition.metric], limit: condition.value };
  if (condition.kind === "budget") return { label: "Spent so far", format: usd, limit: condition.usd };
  return { label: "Tasks in the window", format: compact };
}

export function Preview({ project, condition, filter }: { project: string } & Rule) {
  const { range } = useScope();
  const settled = useDebounced(JSON.stringify({ condition, filter }), 300);
  const { data, error, isPlaceholderData } = useQuery({
    queryKey: ["alert preview", project, settled, range],
    queryFn: async ({ signal }) => {
      const rule = JSON.parse(settled) as Rule;
      const params = { path: { project }, query: { from: iso(0), ...bounds(range, Date.now()) } };
      const preview = await body(api.POST("/api/v1/projects/{project}/alert-preview", { params, body: rule, signal }));
      return { ...preview, of: rule.condition };
    },
    placeholderData: keepPreviousData,
  });
  return (
    <section className="well stack tight" aria-label="Preview">
      <header className="row">
        <h3 className="grow" aria-live="polite">
          {!data
            ? "Preview"
            : data.count
              ? `It would have fired ${data.count === 1 ? "once" : plural(data.count, "time")}`
              : "It would not have fired"}
        </h3>
        <RangePicker />
      </header>
      {error && (
        <Notice>
          <Reason error={error} />
        </Notice>
      )}
      {!data && !error && <Skeleton />}
      {data && (
        <div className={clsx("stack tight", isPlaceholderData && "stale")}>
          {data.points.length > 1 && <Chart points={data.points} condition={data.of} />}
          {data.episodes.length > 0 && (
            <ol className="episodes small" tabIndex={0} aria-label="Firings">
              {data.episodes.map((episode, index) => (
                <Episode key={index} {...episode} />
              ))}
            </ol>
          )}
        </div>
      )}
    </section>
  );
}

function Chart({ points, condition }: { points: Schemas["AlertPoint"][]; condition: Condition }) {
  const { label, format, limit } = measure(condition);
  const times = points.map(({ at }) => Date.parse(at));
  return (
    <div className="preview-chart">
      <TimeChart
        label={label}
        group="preview"
        buckets={times.map((to, index) => ({ from: times[index - 1] ?? to, to, isPartial: false }))}
        lines={[
          { label, tone: "slate", values: points.map(({ value }) => value) },
          { label: "While firing", tone: "error", values: points.map(({ value, firing }) => (firing ? value : null)) },
        ]}
        format={format}
        thresholds={limit === undefined ? [] : [limit]}
      />
    </div>
  );
}

function Episode({ fired_at, resolved_at, summary, page }: Schemas["AlertEpisode"]) {
  return (
    <li>
      <span className="faint">
        {moment(fired_at)}
        {resolved_at && `, for ${duration(Date.parse(resolved_at) - Date.parse(fired_at))}`}
      </span>
      {page ? (
        <Link className="link" to={page}>
          {summary}
        </Link>
      ) : (
        <span>{summary}</span>
      )}
    </li>
  );
}
