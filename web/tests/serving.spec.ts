import { expect, test } from "./fixtures";
import { agent, llm, stepId, taskId, tool } from "./spans";

const PIXEL =
  "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";

test("pages come under a strict policy, and their assets are cached for good", async ({ server }) => {
  const page = await fetch(`${server.url}/tasks/any.thing`);
  expect(page.status).toBe(200);
  expect(page.headers.get("content-security-policy")).toContain("default-src 'none'; script-src 'self';");
  expect(Object.fromEntries(page.headers)).toMatchObject({
    "x-content-type-options": "nosniff",
    "referrer-policy": "no-referrer",
    "cache-control": "no-cache",
  });
  const script = await fetch(server.url + /\/assets\/[^"]+\.js/.exec(await page.text()));
  expect(script.headers.get("content-type")).toContain("javascript");
  expect(script.headers.get("cache-control")).toContain("immutable");
});

test("an SDK is never answered with a page", async ({ server }) => {
  for (const [method, path, accept] of [
    ["GET", "/api/v1/nothing", "text/html"],
    ["GET", "/v1/nothing", "text/html"],
    ["POST", "/tasks", "text/html"],
    ["GET", "/datasets", "*/*"],
    ["GET", "/assets/gone.js", "*/*"],
  ] as const) {
    const response = await fetch(server.url + path, { method, headers: { accept } });
    expect([response.status, (await response.json()).code], `${method} ${path}`).toEqual([404, "not_found"]);
  }
});

test("an unknown page, task or session says so", async ({ page, server }) => {
  expect((await page.goto(`${server.url}/nowhere`))?.status()).toBe(404);
  await expect(page.getByText("There is no such page")).toBeVisible();
  await page.goto(`${server.url}/tasks/absent`);
  await expect(page.getByRole("alert")).toContainText("There is no task absent");
  await page.goto(`${server.url}/conversations/absent`);
  await expect(page.getByText("There is no such session")).toBeVisible();
});

test("an empty server gives set-up lines that work, and notices the first trace", async ({ page, context, server }) => {
  await context.grantPermissions(["clipboard-read", "clipboard-write"]);
  await page.goto(server.url);
  await expect(page.getByText("Waiting for the first trace")).toBeVisible();
  await expect(page.getByText(`OTEL_EXPORTER_OTLP_ENDPOINT=${server.url}`)).toBeVisible();
  await page.getByRole("tab", { name: "curl" }).click();
  await page.getByRole("button", { name: "Copy" }).first().click();
  await expect(page.getByRole("button", { name: "Copied" })).toBeVisible();

  const [, url = "", before, after] =
    /^curl (\S+) --data-binary '(.*)'\$\(date \+%s\)'(.*)'$/.exec(
      await page.evaluate(() => navigator.clipboard.readText()),
    ) ?? [];
  await fetch(url, { method: "POST", body: `${before}${Math.floor(Date.now() / 1000)}${after}` });
  await expect(page.getByRole("region", { name: "Recent tasks" })).toContainText("$0.0038");
});

test("a server that stops answering is reported, and the figures stay", async ({ page, server }) => {
  await server.send(taskId(1), [agent("Say hello", 1), llm(2, [0, 1], "Say hello", "Hello")]);
  await page.goto(server.url);
  const feed = page.getByRole("region", { name: "Live tasks" });
  await expect(feed).toContainText("Say hello");
  await server.stop();
  await expect(feed).toContainText("Reconnecting");
  await expect(page.getByText("The server is not answering")).toBeVisible({ timeout: 40_000 });
  await expect(feed).toContainText("Say hello");
});

test("an outage behind the server is named, and the page comes up when it is over", async ({ page, server }) => {
  const refusal = { status: 503, json: { code: "unavailable", message: "cannot reach PostgreSQL" } };
  await page.route("**/api/v1/**", (route) => route.fulfill(refusal));
  await page.goto(server.url);
  await expect(page.getByRole("alert")).toContainText("Cannot reach PostgreSQL");
  await page.unrouteAll();
  await expect(page.getByText("Waiting for the first trace")).toBeVisible();

  await page.route("**/api/v1/**", (route) => route.fulfill(refusal));
  await expect(page.getByRole("alert")).toContainText(/Cannot reach PostgreSQL.*out of date/);
});

test("recorded text stays text, wherever it is shown", async ({ page, server }) => {
  const markup = '<img src=x onerror="document.title=1"><script>document.title=1</script>';
  const reply = `${markup}\n\n[run](javascript:document.title=1) ![remote](${server.url}/pixel.png) ![inline](${PIXEL}) **bold**`;
  const root = agent(markup, 3, { attributes: { "gen_ai.agent.name": markup, "session.id": markup }, error: markup });
  await server.send(taskId(1), [
    root,
    { ...tool(2, [0, 1], markup, markup, markup), error: markup },
    llm(3, [1, 2], markup, reply, markup),
  ]);
  const asked: string[] = [];
  page.on("request", (request) => asked.push(request.url()));

  const task = `/tasks/${taskId(1)}`;
  const session = `/conversations/${encodeURIComponent(markup)}`;
  for (const path of [
    "/",
    "/tasks?filter=onerror",
    "/issues",
    "/figures?view=tools",
    "/conversations",
    session,
    "/sql?sql=select goal from tasks",
    `${task}?step=${stepId(2)}`,
    `${task}?view=transcript`,
  ]) {
    await page.goto(server.url + path);
    await expect(page.locator("#content"), path).toContainText("<img src=x onerror=");
    await expect(page.locator("#content script, #content img:not([src^='data:'])")).toHaveCount(0);
    await expect(page).toHaveTitle(/Wakeline$/);
  }
  await expect(page.locator("strong", { hasText: "bold" })).toBeVisible();
  await expect(page.getByRole("img", { name: "inline" })).toHaveJSProperty("naturalWidth", 1);
  await expect(page.getByText("Not loaded: remote")).toBeVisible();
  await expect(page.getByRole("link", { name: "run", exact: true })).toHaveCount(0);
  expect(asked.filter((url) => /\/(x|pixel\.png)$/.test(url))).toEqual([]);
});

test("ids with slashes and percent signs find their task", async ({ page, server }) => {
  const id = "order/17 100%25 ?#東京.json";
  await server.request("POST", "/api/v1/import", {
    trace_id: id,
    session_id: id,
    step_number: 1,
    step_type: "llm_call",
    model: "gpt-4o",
    timestamp: Date.now() / 1000 - 5,
  });
  await page.goto(`${server.url}/tasks`);
  await page.locator(".task-title").click();
  await page.reload();
  await expect(page.getByRole("treeitem")).toContainText("gpt-4o");
  await page.getByRole("link", { name: `session ${id}` }).click();
  await expect(page.getByRole("link", { name: "Open task" })).toBeVisible();
});
