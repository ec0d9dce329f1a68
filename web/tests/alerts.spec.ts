import { createHmac } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingHttpHeaders } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";

import { expect, test as base } from "./fixtures";
import { agent, llm, taskId } from "./spans";

interface Receiver {
  url: string;
  status: number;
  notices: { headers: IncomingHttpHeaders; body: string }[];
}

const test = base.extend<{ receiver: Receiver }>({
  receiver: async ({}, provide) => {
    const receiver: Receiver = { url: "", status: 200, notices: [] };
    const listener = createServer(async (request, response) => {
      receiver.notices.push({ headers: request.headers, body: await text(request) });
      response.writeHead(receiver.status).end();
    }).listen(0, "127.0.0.1");
    await once(listener, "listening");
    receiver.url = `http://127.0.0.1:${(listener.address() as AddressInfo).port}/hook-token`;
    await provide(receiver);
    listener.close().closeAllConnections();
  },
});

test("an alert made from a chart is previewed, fires, and becomes its orange line", async ({ page, server }) => {
  await server.send(taskId(1), [agent("Restock", 2, { error: "the <b>ledger</b> is locked" })]);
  await server.send(taskId(2), [agent("Refund", 2, { at: [10, 12] })]);
  await page.goto(`${server.url}/?filter=agent:helper`);
  await page.getByRole("link", { name: "Alert on Error rate" }).click();

  const editor = page.getByRole("dialog", { name: "New alert" });
  await expect(editor.getByLabel("Only tasks that match")).toHaveValue("agent:helper");
  await expect(editor.getByRole("region", { name: "Preview" })).toContainText("It would not have fired");
  await editor.getByLabel("Limit (%)").fill("25");
  await editor.getByLabel("Fewest tasks").fill("2");
  await expect(editor.getByRole("region", { name: "Preview" })).toContainText("It would have fired once");
  await editor.getByRole("button", { name: /range/i }).click();
  await editor.getByText("Last 7 days").click();
  await expect(page).toHaveURL(/range=7d/);
  expect(await server.request("GET", "/api/v1/projects/default/alerts")).toEqual([]);
  await editor.getByRole("button", { name: "Save alert" }).click();

  await expect(page.getByRole("region", { name: "Rules" })).toContainText("Firing");
  await expect(page.getByRole("region", { name: "History" })).toContainText("the <b>ledger</b> is locked");
  await page.getByRole("link", { name: "Look into it" }).click();
  await expect(page.locator(".task-title")).toHaveText(["Restock"]);

  await page.goto(`${server.url}/?filter=agent:helper`);
  await expect(page.getByText(/^alert at/)).toHaveText(["alert at 25.0%"]);
});

test("each kind of rule can be made, and a rule can be switched off and deleted", async ({ page, server }) => {
  await page.goto(`${server.url}/alerts`);
  for (const [kind, name, says] of [
    ["budget", "Budget per day", /\$50\.00 in one day \(Asia\//],
    ["no_traffic", "No traffic", /Nothing arrives for 30 min/],
    ["new_issue", "New issue", /fails in a new way/],
    ["running_task", "Runaway task", /is over budget or is looping/],
  ] as const) {
    await page.getByRole("button", { name: "New alert" }).click();
    await page.getByLabel("Alert when").selectOption(kind);
    await page.getByRole("button", { name: "Save alert" }).click();
    await expect(page.getByRole("article", { name })).toContainText(says);
  }
  const rule = page.getByRole("article", { name: "No traffic" });
  await rule.getByRole("button", { name: "Edit this alert" }).click();
  await page.getByLabel("Only tasks that match").fill("agnet:x");
  await expect(page.getByRole("region", { name: "Preview" })).toContainText("did you mean agent?");
  await page.getByLabel("Only tasks that match").clear();
  await page.getByLabel("Enabled").uncheck();
  await page.getByRole("button", { name: "Save alert" }).click();
  await expect(rule).toContainText("Off");
  page.once("dialog", (dialog) => dialog.accept());
  await rule.getByRole("button", { name: "Delete this alert" }).click();
  await expect(rule).toHaveCount(0);
});

test("a webhook is signed with the secret shown once, and its failure is shown", async ({ page, server, receiver }) => {
  await page.goto(`${server.url}/alerts`);
  await page.getByRole("button", { name: "New channel" }).click();
  await page.getByLabel("Name").fill("pager");
  await page.getByLabel("Kind").selectOption("webhook");
  await page.getByLabel("URL").fill(receiver.url);
  const secret = await page.getByText(/^whsec_/).innerText();
  await page.getByRole("button", { name: "Save channel" }).click();
  await page.getByRole("button", { name: "Send a test" }).click();
  await expect(page.getByText("The test notice was delivered.")).toBeVisible();
  await expect(page.locator("body")).not.toContainText(/whsec_|hook-token/);

  const { headers, body } = receiver.notices[0] as Receiver["notices"][number];
  const mac = createHmac("sha256", Buffer.from(secret.slice("whsec_".length), "base64"));
  mac.update(`${headers["webhook-id"]}.${headers["webhook-timestamp"]}.${body}`);
  expect(headers["webhook-signature"]).toBe(`v1,${mac.digest("base64")}`);

  receiver.status = 503;
  await server.send(taskId(1), [agent("Restock", 2), llm(2, [0, 1], "Hello", "Hi")]);
  const condition = { kind: "threshold", metric: "spend_usd.total", direction: "above", value: 0 };
  await server.request("PUT", "/api/v1/projects/default/alerts/spend", { condition });
  await expect(page.getByRole("article", { name: "pager" })).toContainText(/Failing.*1 notice waiting.*503/);
  receiver.status = 200;
  await expect(page.getByRole("region", { name: "History" })).toContainText("Sent to pager");
});

test("ingest health shows each client, what was refused and the calls with no cost", async ({ page, server }) => {
  await page.goto(`${server.url}/ingest`);
  await expect(page.getByText("No client has called")).toBeVisible();
  await server.send(taskId(1), [agent("Restock", 2), llm(2, [0, 1], "Hello", "Hi", "house-7b")]);
  const headers = { "user-agent": "<i>old</i>-sdk", "content-type": "text/csv" };
  await fetch(`${server.url}/v1/traces`, { method: "POST", headers });

  await expect(page.getByRole("table", { name: "Clients" }).getByRole("row")).toHaveCount(3);
  await expect(page.getByRole("article", { name: "Unsupported format" })).toContainText(
    /text\/csv.*OTEL_EXPORTER_OTLP_PROTOCOL.*<i>old<\/i>-sdk/,
  );
  await page.getByRole("article", { name: "No price for house-7b" }).getByRole("link").click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("Restock");
});
