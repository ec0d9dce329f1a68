// The real binary, on a free port and in a folder of its own.
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

import { binary } from "../scripts/binary.js";
import { otlp, type Span } from "./spans";

export class Server {
  url = "";
  private log = "";
  readonly data = mkdtempSync(join(tmpdir(), "wakeline-web-"));
  private readonly child: ChildProcess;

  private constructor(flags: string[]) {
    const addresses = ["--listen", "127.0.0.1:0", "--grpc-listen", "127.0.0.1:0"];
    this.child = spawn(binary, ["serve", "--data", this.data, ...addresses, ...flags], { env: { NO_COLOR: "1" } });
    for (const output of [this.child.stdout, this.child.stderr]) output?.on("data", (text) => (this.log += text));
  }

  static async start(...flags: string[]): Promise<Server> {
    const server = new Server(flags);
    await once(server.child, "spawn");
    server.url = await server.logged(/http:\/\/127\.0\.0\.1:\d+(?=\s)/);
    return server;
  }

  /** Waits for the log to match, and gives the match. */
  async logged(pattern: RegExp): Promise<string> {
    for (;;) {
      const found = pattern.exec(this.log);
      if (found) return found[0];
      if (this.child.exitCode !== null) throw new Error(`the server stopped:\n${this.log}`);
      await new Promise((resolve) => setTimeout(resolve, 20));
    }
  }

  async request(method: string, path: string, body?: unknown) {
    const response = await fetch(this.url + path, {
      method,
      headers: { "content-type": "application/json" },
      body: JSON.stringify(body),
    });
    if (!response.ok) throw new Error(`${method} ${path}: ${await response.text()}`);
    return response.json();
  }

  /** Resolves once the task can be read. */
  async send(taskId: string, spans: Span[], resource: Record<string, string> = {}): Promise<void> {
    await this.request("POST", "/v1/traces", otlp(taskId, spans, resource));
    const project = resource["wakeline.project"] ?? "default";
    while (!(await fetch(`${this.url}/api/v1/tasks/${taskId}?project=${project}`, { method: "HEAD" })).ok) {
      await new Promise((resolve) => setTimeout(resolve, 20));
    }
  }

  async stop(): Promise<void> {
    if (this.child.kill("SIGKILL")) await once(this.child, "exit");
    rmSync(this.data, { recursive: true, force: true });
  }
}
