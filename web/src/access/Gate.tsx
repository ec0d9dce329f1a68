import { usePrefetchQuery, useQuery } from "@tanstack/react-query";
import { lazy, type ReactNode, useEffect } from "react";

import { api } from "../api/client";
import { projectsQuery } from "../api/projects";
import { Failure } from "../ui/states";
import { sessionQuery } from "./session";

const SignInPage = lazy(() => import("./SignInPage"));

/** A page that was opened during an outage comes up by itself. */
const RETRY_MS = 5000;

/** Shows the app to those who may see it. The sign-in page takes its place at the same address, so a link survives. */
export function Gate({ children }: { children: ReactNode }) {
  const { data, error, refetch } = useQuery({
    ...sessionQuery,
    refetchInterval: ({ state }) => state.error !== null && RETRY_MS,
  });
  // The app starts with these, and should not wait for two answers in a row.
  usePrefetchQuery(projectsQuery);
  useEffect(() => {
    const watcher = {
      onResponse({ response }: { response: Response }) {
        if (response.status === 401) void refetch({ cancelRefetch: false });
      },
    };
    api.use(watcher);
    return () => api.eject(watcher);
  }, [refetch]);
  if (!data) return error && <Failure error={error} retry={refetch} />;
  return data.caller && !data.caller.must_change_password ? children : <SignInPage />;
}
