import "./app.css";

import { useQuery } from "@tanstack/react-query";
import { Compass, WifiOff } from "lucide-react";
import { lazy, useDeferredValue } from "react";
import { Route, Routes, useLocation } from "react-router";

import { ApiError } from "../api/client";
import { projectsQuery } from "../api/projects";
import { DashboardPage } from "../pages/dashboard/DashboardPage";
import { TasksPage } from "../pages/TasksPage";
import { Boundary, Empty, Failure, Reason } from "../ui/states";
import { Page } from "./Page";
import { Sidebar } from "./Sidebar";

const AccessPage = lazy(() => import("../pages/access/AccessPage"));
const AlertsPage = lazy(() => import("../pages/alerts/AlertsPage"));
const ComparePage = lazy(() => import("../pages/ComparePage"));
const ConnectPage = lazy(() => import("../pages/connect/ConnectPage"));
const DataPage = lazy(() => import("../pages/data/DataPage"));
const IngestPage = lazy(() => import("../pages/health/IngestPage"));
const IssuesPage = lazy(() => import("../pages/IssuesPage"));
const MetricsPage = lazy(() => import("../pages/metrics/MetricsPage"));
const SessionPage = lazy(() => import("../pages/SessionPage"));
const SessionsPage = lazy(() => import("../pages/SessionsPage"));
const SettingsPage = lazy(() => import("../pages/settings/SettingsPage"));
const SqlPage = lazy(() => import("../pages/sql/SqlPage"));
const TaskPage = lazy(() => import("../pages/task/TaskPage"));

export function App() {
  const { data, error, refetch } = useQuery(projectsQuery);
  // Deferred, so that the first page waits for its code. React would hold a fallback up for 300 ms.
  const projects = useDeferredValue<typeof data | null>(data, null);
  const { pathname } = useLocation();
  if (!projects) return error && <Failure error={error} retry={refetch} />;
  const isEmpty = projects.every((project) => project.tasks === 0);
  return (
    <div className="app">
      <a className="button skip" href="#content">
        Skip to the content
      </a>
      <Sidebar />

      <Boundary key={pathname}>
        <Routes>
          <Route path="/" element={isEmpty ? <ConnectPage /> : <DashboardPage />} />
          <Route path="/tasks" element={<TasksPage />} />
          <Route path="/tasks/:id" element={<TaskPage />} />
          {/* Prometheus has `/metrics`. */}
          <Route path="/figures" element={<MetricsPage />} />
          <Route path="/issues" element={<IssuesPage />} />
          {/* LangSmith's API has `/sessions`. */}
          <Route path="/conversations" element={<SessionsPage />} />
          <Route path="/conversations/:id" element={<SessionPage />} />
          <Route path="/compare" element={<ComparePage />} />
          <Route path="/sql" element={<SqlPage />} />
          <Route path="/alerts" element={<AlertsPage />} />
          <Route path="/ingest" element={<IngestPage />} />
          <Route path="/connect" element={<ConnectPage />} />
          <Route path="/data" element={<DataPage />} />
          <Route path="/access" element={<AccessPage />} />
          <Route path="/settings" element={<SettingsPage />} />
          <Route path="*" element={<NoSuchPage />} />
        </Routes>
      </Boundary>

      {error && (
        <div className="offline row" role="alert">
          <WifiOff />
          <span>
            {error instanceof ApiError && error.code === "unreachable" ? (
              "The server is not answering"
            ) : (
              <Reason error={error} />
            )}
            <br />
            These figures may be out of date.
          </span>
        </div>
      )}
    </div>
  );
}

function NoSuchPage() {
  return (
    <Page title="Not found">
      <Empty icon={Compass} title="There is no such page" />
    </Page>
  );
}
