import "../../ui/entries.css";
import "../lists.css";

import { useQuery } from "@tanstack/react-query";
import { CircleCheck, Plug } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "react-router";

import { api, body } from "../../api/client";
import type { Schemas } from "../../api/types";
import { Page } from "../../app/Page";
import { rangeLabel } from "../../scope/range";
import { RangePicker } from "../../scope/RangePicker";
import { selection, useLinks, useScope } from "../../scope/scope";
import { type Column, DataTable, figureColumn } from "../../ui/DataTable";
import { Ago } from "../../ui/figures";
import { bytes, count, moment, plural } from "../../ui/format";
import { Panel } from "../../ui/Panel";
import { Empty, Loaded } from "../../ui/states";

type Client = Schemas["IngestClient"];

const PROTOCOLS: Record<Schemas["IngestProtocol"], string> = {
  otlp_http: "OTLP over HTTP",
  otlp_grpc: "OTLP over gRPC",
  langsmith: "LangSmith",
  langfuse: "Langfuse",
  import: "Import",
  unknown: "No protocol",
};

const PROBLEMS: Record<Schemas["IngestProblemKind"], string> = {
  malformed: "Unreadable requests",
  too_large: "Requests too large",
  unsupported: "Unsupported format",
  unauthorized: "Not allowed in",
  wrong_path: "Wrong address",
  unavailable: "Asked to retry",
  server_error: "Server error",
  tls: "TLS on a plain port",
  handshake: "TLS handshake failed",
  rejected: "Records left out",
  unknown_dialect: "Unknown dialect",
};

const nameOf = ({ user_agent }: Client) => user_agent ?? "Unnamed client";
const troubles = (title: string, value: (client: Client) => number): Column<Client> => ({
  ...figureColumn(title, value, count),
  cell: (client) => <span className={value(client) > 0 ? "bad" : "faint"}>{count(value(client))}</span>,
});

const COLUMNS: Column<Client>[] = [
  {
    title: "Client",
    value: nameOf,
    cell: (client) => (
      <div className="two-lines">
        <span className="clip" title={nameOf(client)}>
          {nameOf(client)}
        </span>
        <span className="small faint clip">{[PROTOCOLS[client.protocol], ...client.services].join(" · ")}</span>
      </div>
    ),
    className: "main",
  },
  { title: "Project", value: ({ project }) => project, cell: ({ project }) => project ?? "–" },
  figureColumn("Requests", (client) => client.requests, count),
  figureColumn("Spans", (client) => client.spans, count),
  figureColumn("Scores", (client) => client.scores, count),
  figureColumn("Size", (client) => client.bytes, bytes),
  troubles("Refused", (client) => client.refused),
  troubles("Left out", (client) => client.rejected),
  {
    title: "Last heard",
    value: (client) => client.last_seen_at,
    cell: (client) => <Ago time={client.last_seen_at} />,
    className: "number",
  },
];

export default function IngestPage() {
  const scope = { ...useScope(), filter: "" };
  const links = useLinks();
  const query = useQuery({
    queryKey: ["ingest health", scope],
    queryFn: ({ signal }) => body(api.GET("/api/v1/ingest-health", { params: { query: selection(scope) }, signal })),
    refetchInterval: 5000,
  });
  return (
    <Page
      title="Ingest health"
      tools={
        <div className="push">
          <RangePicker />
        </div>
      }
    >
      <Loaded query={query}>
        {({ since, clients, gaps }) => (
          <>
            <Panel title="Clients" tools={<span className="small faint">since {moment(since)}</span>}>
              {clients.length > 0 ? (
                <DataTable label="Clients" rows={clients} columns={COLUMNS} />
              ) : (
                <Empty icon={Plug} title="No client has called">
                  <Link className="link" to={links.page("/connect")}>
                    See how to connect one
                  </Link>
                </Empty>
              )}
            </Panel>
            <Problems clients={clients} />
            <Gaps gaps={gaps} />
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Problems({ clients }: { clients: Client[] }) {
  const problems = clients.flatMap((client) => client.problems.map((problem) => ({ ...problem, client })));
  return (
    <Panel title="Problems">
      {problems.length === 0 && <Empty icon={CircleCheck} title="Nothing was refused or left out" />}
      {problems
        .toSorted((a, b) => Date.parse(b.last_at) - Date.parse(a.last_at))
        .map(({ kind, message, cure, count, last_at, client }, index) => (
          <Trouble key={index} title={PROBLEMS[kind]} amount={plural(count, "request")}>
            <p className="mono soft">{message}</p>
            <p>{cure}</p>
            <p className="small faint">
              {nameOf(client)} · {PROTOCOLS[client.protocol]} · <Ago time={last_at} />
            </p>
          </Trouble>
        ))}
    </Panel>
  );
}

function Gaps({ gaps }: { gaps: Schemas["IngestGap"][] }) {
  const links = useLinks();
  return (
    <Panel title="LLM calls with no cost" tools={<span className="small faint">{rangeLabel(useScope().range)}</span>}>
      {gaps.length === 0 && <Empty icon={CircleCheck} title="Every call in this range has usage and a price" />}
      {gaps.map(({ kind, model, calls, cure, task_id, project }) => (
        <Trouble
          key={`${kind} ${model}`}
          title={`${kind === "unpriced" ? "No price for" : "No usage from"} ${model ?? "an unnamed model"}`}
          amount={plural(calls, "call")}
        >
          <p>{cure}</p>
          {task_id && project && (
            <Link className="link small" to={links.task({ task_id, project })}>
              The latest such task
            </Link>
          )}
        </Trouble>
      ))}
    </Panel>
  );
}

function Trouble({ title, amount, children }: { title: string; amount: string; children: ReactNode }) {
  return (
    <article className="entry" aria-label={title}>
      <header className="row">
        <b className="clip">{title}</b>
        <span className="badge warn">{amount}</span>
      </header>
      {children}
    </article>
  );
}
