import { useQuery } from "@tanstack/react-query";
import { useMemo } from "react";

import { previewsQuery } from "../../api/task";
import { useUrl } from "../../scope/url";
import { useDetail, useSelection } from "../../steps/detail";
import { hasFailed, isFramework, nextStep } from "../../steps/rows";
import { StepTree } from "../../steps/StepTree";
import { useTree } from "../../steps/tree";
import { TimelineLegend } from "../../tasks/marks";
import { Checkbox } from "../../ui/fields";
import { count, plural } from "../../ui/format";
import { useKeys } from "../../ui/keys";

export function StepsView({ matchIds }: { matchIds: ReadonlySet<string> }) {
  const detail = useDetail();
  const { task, steps } = detail;
  const [params, change] = useUrl();
  const [selectedId, select] = useSelection();
  const showsFramework = params.has("spans");
  const { rows, fold } = useTree(detail, showsFramework, selectedId);
  const previews = useQuery(previewsQuery(task)).data;
  const [frameworkSpans, errors] = useMemo(
    () => [steps.filter(isFramework).length, steps.filter(hasFailed).length],
    [steps],
  );

  function move(by: number) {
    const row = rows[rows.findIndex(({ step }) => step.step_id === selectedId) + by];
    if (row) select(row.step.step_id);
  }
  const nextError = () => select(nextStep(steps, selectedId, hasFailed)?.step_id ?? selectedId);
  const switchFramework = () => change({ spans: showsFramework ? undefined : "all" }, { replace: true });
  useKeys({
    j: () => move(1),
    k: () => move(-1),
    e: nextError,
    x: () => selectedId && fold(selectedId),
    f: switchFramework,
  });
  return (
    <>
      <StepTree
        task={task}
        rows={rows}
        previews={previews}
        selectedId={selectedId}
        matchIds={matchIds}
        onSelect={select}
        onFold={fold}
      />
      <footer className="row wrap small steps-foot">
        {task.is_agent && frameworkSpans > 0 && (
          <span className="soft">
            <Checkbox
              label={`Show ${plural(frameworkSpans, "framework span")}`}
              checked={showsFramework}
              onChange={switchFramework}
            />
          </span>
        )}
        {errors > 0 && (
          <button className="button quiet compact" onClick={nextError}>
            Next error ({count(errors)}) <kbd>e</kbd>
          </button>
        )}
        <TimelineLegend />
      </footer>
    </>
  );
}
