// Light or dark: the system's choice, until the user makes one.
import { useSyncExternalStore } from "react";

type Theme = "light" | "dark";

const STORED_AS = "wakeline.theme";
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const listeners = new Set<() => void>();

const current = (): Theme => (document.documentElement.dataset.theme === "dark" ? "dark" : "light");

function apply() {
  document.documentElement.dataset.theme = localStorage.getItem(STORED_AS) ?? (systemIsDark.matches ? "dark" : "light");
  listeners.forEach((listener) => listener());
}
apply();
systemIsDark.addEventListener("change", apply);

/** Switching back to the system's theme follows the system again. */
export function switchTheme(): void {
  const next = current() === "dark" ? "light" : "dark";
  if ((next === "dark") === systemIsDark.matches) localStorage.removeItem(STORED_AS);
  else localStorage.setItem(STORED_AS, next);
  apply();
}

function subscribe(listener: () => void) {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export const useTheme = (): Theme => useSyncExternalStore(subscribe, current);
