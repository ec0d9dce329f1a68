// The stream of the live feed.
import { useEffect, useState, useSyncExternalStore } from "react";

import { apiUrl } from "../../api/client";
import type { Schemas } from "../../api/types";
import { type Scope, selection } from "../../scope/scope";

const RECONNECT_MS = 3000;

interface State {
  feed?: Schemas["Feed"];
  isConnected: boolean;
}

function onVisibilityChange(listener: () => void) {
  document.addEventListener("visibilitychange", listener);
  return () => document.removeEventListener("visibilitychange", listener);
}

/** A hidden tab lets go of its stream, since a browser allows only six connections to one server. */
export function useFeed(scope: Scope): State {
  const url = apiUrl("/api/v1/live", selection(typeof scope.range === "object" ? scope : { ...scope, range: "all" }));
  const isHidden = useSyncExternalStore(onVisibilityChange, () => document.hidden);
  const [state, setState] = useState<State & { url?: string }>({ isConnected: true });
  const [attempt, setAttempt] = useState(0);
  useEffect(() => {
    if (isHidden) return;
    const source = new EventSource(url);
    let timer: number | undefined;
    source.onmessage = ({ data }) => setState({ url, feed: JSON.parse(data), isConnected: true });
    source.onerror = () => {
      source.close();
      // The last feed stays up, unless it was that of another project or filter.
      setState((last) => ({ ...(last.url === url && last), isConnected: false }));
      timer = window.setTimeout(() => setAttempt(attempt + 1), RECONNECT_MS);
    };
    return () => {
      source.close();
      clearTimeout(timer);
    };
  }, [url, isHidden, attempt]);
  return state;
}
