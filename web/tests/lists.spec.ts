import { expect, test } from "./fixtures";
import { agent, llm, taskId, tool } from "./spans";

test.beforeEach(async ({ server }) => {
  const chat = { attributes: { "session.id": "chat-1" } };
  await server.send(taskId(1), [
    agent("Plan a trip", 9, chat),
    llm(2, [0, 9], "Plan a trip", "Take the funicular up."),
  ]);
  await server.send(taskId(2), [
    agent("Book it", 4, { ...chat, at: [10, 14], error: "no seats" }),
    { ...tool(2, [10, 11], "book", "{}", "Error: no seats"), error: "no seats" },
  ]);
  await server.send(taskId(3), [
    agent("Sum it up", 2, { at: [20, 22] }),
    llm(2, [20, 21], "Sum", "One"),
    llm(3, [21, 22], "More", "Two", "house-model"),
  ]);
});

test("the table sorts, and a row opens in place", async ({ page, server }) => {
  await page.goto(server.url);
  const titles = page.locator(".task-title");
  await expect(titles).toHaveText(["Sum it up", "Book it", "Plan a trip"]);
  await page.getByRole("button", { name: "Duration" }).click();
  await expect(titles).toHaveText(["Plan a trip", "Book it", "Sum it up"]);
  await page.getByRole("button", { name: "Status" }).click();
  await expect(titles.first()).toHaveText("Book it");
  await page.keyboard.press("j");
  await page.keyboard.press("x");
  await page.getByRole("treeitem").last().click();
  await expect(page.getByRole("complementary", { name: "Step" })).toContainText("no seats");
  await page.goBack();
  await expect(page.getByRole("treeitem")).toHaveCount(2);
});

test("an unknown cost is not zero, and a partly known one is a lower bound", async ({ page, server }) => {
  await page.goto(`${server.url}/tasks`);
  await expect(page.locator("[role=cell].col-cost")).toHaveText(["≥ $0.0035", "–", "$0.0035"]);
  await page.goto(`${server.url}/figures`);
  await expect(page.getByRole("article", { name: "User feedback" })).toContainText("No data");
  await expect(page.getByRole("article", { name: "Cost by model" })).toContainText("≥ $0.0070");
});

test("plain words search and show a snippet", async ({ page, server }) => {
  await page.goto(`${server.url}/tasks`);
  await page.getByRole("combobox", { name: "Search and filter" }).fill("FUNICULAR");
  await page.keyboard.press("Enter");
  await expect(page.locator(".task-title")).toHaveText(["Plan a trip"]);
  await expect(page.locator(".snippet mark")).toHaveText("funicular");
});

test("a filter completes by keyboard, follows to other pages, and explains its mistakes", async ({ page, server }) => {
  await page.goto(`${server.url}/tasks`);
  const box = page.getByRole("combobox", { name: "Search and filter" });
  const suggestions = page.getByRole("listbox").getByRole("option");
  await box.pressSequentially("too");
  await expect(suggestions.first()).toHaveText("tooltext");
  await page.keyboard.press("Tab");
  await expect(suggestions).toHaveText(["book1 task"]);
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("Enter");
  await expect(page.locator(".task-title")).toHaveText(["Book it"]);
  await page.keyboard.press("Escape");
  await page.keyboard.type("gm");
  await expect(page.getByRole("article", { name: "Completion rate" })).toContainText("0 of 1 ended tasks");
  await box.fill("outcme:failed");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("alert")).toContainText("did you mean outcome");
});

test("a fixed range is read on the user's clock, and an empty one offers a wider", async ({ page, server }) => {
  await page.goto(`${server.url}/tasks`);
  await page.getByRole("button", { name: "Time range" }).click();
  await page.getByLabel("From").fill("2020-01-01T05:30");
  await page.getByLabel("To", { exact: true }).fill("2020-01-02T05:30");
  await page.getByRole("button", { name: "Apply" }).click();
  await expect(page).toHaveURL(/from=2020-01-01T00%3A00%3A00Z/);
  await page.getByRole("button", { name: "Look through all time" }).click();
  await expect(page.locator(".task-title")).toHaveCount(3);
});

test("an issue and a metric lead to their tasks", async ({ page, server }) => {
  for (const [path, name] of [
    ["/issues", /no seats/],
    ["/figures", "1 of 1 tool calls"],
  ] as const) {
    await page.goto(server.url + path);
    await page.getByRole("link", { name }).click();
    await expect(page.locator(".task-title")).toHaveText(["Book it"]);
  }
});

test("a session tells its tasks in order", async ({ page, server }) => {
  await page.goto(`${server.url}/conversations`);
  await page.getByRole("link", { name: "Plan a trip" }).click();
  await expect(page.getByRole("article")).toContainText(["Plan a trip", "funicular", "Book it"]);
  await expect(page.getByRole("region", { name: "Totals" })).toContainText("Tasks2Failed1");
});

test("a task leads to its own session, where another project has one of that id", async ({ page, server }) => {
  for (const [number, project] of ["shop", "bank"].entries()) {
    const root = agent(`Ask the ${project}`, 1, { attributes: { "session.id": "chat-1" } });
    await server.send(taskId(90 + number), [root], { "wakeline.project": project });
  }
  await page.goto(`${server.url}/tasks/${taskId(90)}?in=shop`);
  await page.getByRole("link", { name: "session chat-1" }).click();
  await expect(page.getByRole("region", { name: "Totals" })).toContainText("Tasks1");
});

test("SQL gives exact values, and says why it refuses", async ({ page, server }) => {
  await page.goto(`${server.url}/sql`);
  const statement = page.getByLabel("SQL statement");
  await statement.fill("SELECT 9007199254740993 AS big, cost_usd, goal FROM tasks WHERE outcome = 'failed'");
  await page.keyboard.press("Control+Enter");
  await expect(page.getByRole("cell")).toHaveText(["9007199254740993", "null", "Book it"]);
  await statement.fill("SELECT nonsense FROM tasks");
  await page.getByRole("button", { name: "Run" }).click();
  await expect(page.getByRole("alert")).toContainText("nonsense");
});

test("projects are read together or apart, and a task that is in two opens from either", async ({ page, server }) => {
  await server.send(taskId(1), [agent("Restock", 1, { at: [30, 31] })], { "wakeline.project": "shop" });
  await page.goto(`${server.url}/tasks`);
  await expect(page.locator(".task-title")).toHaveCount(4);
  await page.getByRole("link", { name: "Restock" }).click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("Restock");
  await page.getByLabel("Project").selectOption("shop");
  await expect(page.locator(".task-title")).toHaveText(["Restock"]);
});

test("settings are saved, and change the figures of stored tasks", async ({ page, server }) => {
  await page.goto(`${server.url}/settings`);

  await page.getByLabel("LLM time limit").fill("5");
  await page.getByRole("button", { name: "Add a price" }).click();
  for (const [label, value] of Object.entries({ Model: "house-*", Input: "1000", Output: "0" }))
    await page.getByLabel(label, { exact: true }).fill(value);
  await page.getByRole("button", { name: "Save settings" }).click();
  await expect(page.getByText("Saved", { exact: true })).toBeVisible();
  expect(await server.request("GET", "/api/v1/projects/default/settings")).toMatchObject({
    limits: { llm_timeout_ms: 5000 },
  });

  await page.getByRole("link", { name: "Dashboard" }).click();

  await expect(page.locator("[role=cell].col-cost").first()).toHaveText("$1.00");
  await expect(page.getByRole("row", { name: "Plan a trip" })).toContainText("LLM time-out");
});

test("a price file is loaded, refused or dropped", async ({ page, server }) => {
  await page.goto(`${server.url}/settings`);
  const load = (json: string) =>
    page
      .getByLabel("Load a price file")
      .setInputFiles({ name: "data.json", mimeType: "application/json", buffer: Buffer.from(json) });
  await load("no prices");
  await expect(page.getByRole("alert")).toBeVisible();
  const model = { id: "house-model", match: { equals: "house-model" }, prices: { input_mtok: 1, output_mtok: 1 } };
  await load(JSON.stringify([{ id: "house", name: "House", api_pattern: "house", models: [model] }]));
  await expect(page.getByText("A loaded file is in use")).toBeVisible();
  await page.getByRole("button", { name: "Use the bundled prices" }).click();
  await expect(page.getByText("The bundled prices are in use")).toBeVisible();
});

test("a judge is added, shows its failures, and is removed", async ({ page, server }) => {
  await page.goto(`${server.url}/settings`);
  await page.getByRole("button", { name: "Add a judge" }).click();
  // This server has no chat route, so every call of the judge fails.
  const fields = { Name: "checker", "Base URL": `${server.url}/v1`, Model: "gpt-4o", "Share of tasks (%)": "100" };
  for (const [label, value] of Object.entries(fields)) await page.getByLabel(label, { exact: true }).fill(value);
  await page.getByRole("button", { name: "Save judge" }).click();
  const card = page.getByRole("article", { name: "checker" });
  await expect(card).toContainText("gpt-4o scores hallucination on 100% of tasks");

  const path = "/api/v1/projects/default/judges/checker";
  await server.request("PUT", path, {
    ...(await server.request("GET", path)).judge,
    delay_seconds: 2,
    since: "2020-01-01T00:00:00Z",
  });
  await card.getByText("Latest failures").click();
  await expect(card).toContainText("404");
  page.once("dialog", (dialog) => dialog.accept());
  await card.getByRole("button", { name: "Remove this judge" }).click();
  await expect(card).toHaveCount(0);
});
