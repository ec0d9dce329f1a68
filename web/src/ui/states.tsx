// What a panel shows while it loads, when it fails and when it has nothing.
import { CircleAlert, Inbox, type LucideIcon, TriangleAlert } from "lucide-react";
import { Component, type ReactNode } from "react";

import { ApiError } from "../api/client";

export function Empty({
  icon: Icon = Inbox,
  title,
  children,
  action,
}: {
  icon?: LucideIcon;
  title: string;
  children?: ReactNode;
  action?: ReactNode;
}) {
  return (
    <div className="empty">
      <Icon />
      <strong>{title}</strong>
      {children && <p>{children}</p>}
      {action}
    </div>
  );
}

export function Skeleton() {
  return (
    <div className="skeleton" role="status" aria-label="Loading">
      <i />
      <i />
      <i />
      <i />
    </div>
  );
}

export function Notice({ bad, children }: { bad?: boolean; children: ReactNode }) {
  return (
    <div className={bad ? "notice bad" : "notice"} role={bad ? "alert" : undefined}>
      {bad ? <CircleAlert /> : <TriangleAlert className="warn" />}
      <div className="grow">{children}</div>
    </div>
  );
}

/** The server writes its messages for a terminal: in lower case, with code between backticks. */
export function Reason({ error }: { error: Error }) {
  const parts = error.message.replace(/^[a-z](?=[a-z]* )/, (first) => first.toUpperCase()).split("`");
  return (
    <span className="refusal">{parts.map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part))}</span>
  );
}

/** Why a change was not made, if it was not. */
export function Refusal({ error }: { error: Error | null }) {
  return (
    error && (
      <Notice bad>
        <Reason error={error} />
      </Notice>
    )
  );
}

const TITLES: Partial<Record<ApiError["code"], string>> = {
  bad_request: "That request needs a fix",
  not_found: "Not found",
  unavailable: "The server cannot answer now",
  unreachable: "No connection",
};

export function Failure({ error, retry }: { error: Error; retry: () => void }) {
  const code = error instanceof ApiError ? error.code : "internal";
  const again = code !== "bad_request" && (
    <button className="button" onClick={retry}>
      Try again
    </button>
  );
  return (
    <div role="alert" className="stack grow">
      <Empty icon={CircleAlert} title={TITLES[code] ?? "This could not be shown"} action={again}>
        <Reason error={error} />
      </Empty>
    </div>
  );
}

interface Answer<T> {
  data: T | undefined;
  error: Error | null;
  refetch: () => unknown;
}

/** Data that has come stays up if a later refresh fails; the shell tells of a lost connection. */
export function Loaded<T>({ query, children }: { query: Answer<T>; children: (data: T) => ReactNode }) {
  if (query.data !== undefined) return children(query.data);
  return query.error ? <Failure error={query.error} retry={query.refetch} /> : <Skeleton />;
}

/** Keeps a fault in drawing one thing from blanking everything around it. */
export class Boundary extends Component<{ fallback?: ReactNode; children: ReactNode }, { error?: Error }> {
  state: { error?: Error } = {};

  static getDerivedStateFromError(error: Error) {
    return { error };
  }

  render() {
    const { error } = this.state;
    if (!error) return this.props.children;
    return this.props.fallback ?? <Failure error={error} retry={() => location.reload()} />;
  }
}
