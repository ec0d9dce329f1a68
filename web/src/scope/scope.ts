// The project, range and filter that apply to a whole page, and the links that carry them along.
import { keepPreviousData, useQuery, useSuspenseQuery } from "@tanstack/react-query";
import { useMemo } from "react";
import { useMatch } from "react-router";

import { projectsQuery } from "../api/projects";
import type { TaskKey } from "../api/task";
import type { Schemas } from "../api/types";
import { both } from "./filter";
import { bounds, DAY, defaultRange, type Range, readRange } from "./range";
import { changed, type Changes, useUrl } from "./url";

type Project = Schemas["ProjectInfo"];

export interface Scope {
  /** Undefined reads every project but the demo. */
  project: string | undefined;
  range: Range;
  filter: string;
}

/** The only project with real tasks, or the demo if there is none. */
function defaultProject(projects: Project[]): string | undefined {
  const real = projects.filter((project) => project.tasks > 0 && !project.simulated);
  if (real.length > 0) return real.length === 1 ? real[0]?.name : undefined;
  return projects.find((project) => project.simulated && project.tasks > 0)?.name;
}

export const useProjects = (): Project[] => useSuspenseQuery(projectsQuery).data;

export function useScope(): Scope {
  const [params] = useUrl();
  const projects = useProjects();
  const project = params.get("project") ?? defaultProject(projects);
  const shown = projects.filter(({ name, simulated }) => (project ? name === project : !simulated));
  const starts = shown.flatMap(({ last_started_at }) => (last_started_at ? [Date.parse(last_started_at)] : []));
  // Versions come days apart.
  const shortest = useMatch("/compare") ? 30 * DAY : DAY;
  const range =
    readRange(params) ?? defaultRange(starts.length > 0 ? Math.max(...starts) : undefined, Date.now(), shortest);
  return { project, range, filter: params.get("filter") ?? "" };
}

/** The project in view, or the first real one while all are. */
export function useOneProject(): string {
  const firstReal = useProjects().find(({ simulated }) => !simulated)?.name;
  return useScope().project ?? firstReal ?? "default";
}

/** The parameters that choose the scope's tasks now. */
export const selection = ({ project, range, filter }: Scope) => ({
  project,
  filter: filter || undefined,
  ...bounds(range, Date.now()),
});

/** A query over the scope's tasks. It follows a range that moves, and keeps the last answer up while the next loads. */
export function useScoped<T>(
  scope: Scope,
  name: unknown[],
  ask: (chosen: ReturnType<typeof selection>, signal: AbortSignal) => Promise<T>,
) {
  return useQuery({
    queryKey: [...name, scope],
    queryFn: ({ signal }) => ask(selection(scope), signal),
    placeholderData: keepPreviousData,
    refetchInterval: typeof scope.range === "string" && 15_000,
  });
}

const CARRIED = ["project", "range", "from", "to", "filter"];

export function useLinks() {
  const [params] = useUrl();
  const { project, filter } = useScope();
  const carried = new URLSearchParams([...params].filter(([name]) => CARRIED.includes(name))).toString();
  return useMemo(() => {
    const page = (path: string, changes: Changes = {}) => path + changed(new URLSearchParams(carried), changes);
    return {
      page,
      /** The scope's tasks that also match `narrower`. */
      tasks: (narrower: string, changes?: Changes) => page("/tasks", { filter: both(filter, narrower), ...changes }),
      /** A link names its task's project, so that it still works when other projects have appeared. */
      task: (task: TaskKey, changes?: Changes) =>
        page(`/tasks/${encodeURIComponent(task.task_id)}`, {
          [project === task.project ? "project" : "in"]: task.project,
          ...changes,
        }),
      session: (id: string, changes?: Changes) => page(`/conversations/${encodeURIComponent(id)}`, changes),
    };
  }, [carried, filter, project]);
}
