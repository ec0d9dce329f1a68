import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import process from "node:process";

const NAMES = ["chromium", "chromium-browser", "google-chrome"];

export const CHROMIUM_FLAGS = ["--disable-gpu", "--disable-quic"];

/** The browser that `WAKELINE_CHROMIUM` names, or else the first on PATH. With neither, Playwright uses its own. */
export function chromium() {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const onPath = NAMES.flatMap((name) => folders.map((folder) => join(folder, name)));
  return process.env.WAKELINE_CHROMIUM || onPath.find((path) => existsSync(path));
}
