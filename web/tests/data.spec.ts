import { statSync } from "node:fs";

import { expect, test } from "./fixtures";
import { agent, llm, stepId, taskId } from "./spans";

const ofUser = (user: string) => [
  agent("Say hello", 1, { attributes: { "user.id": user } }),
  llm(2, [0, 1], `I am ${user}, order A-20931`, "Hello"),
];

test("redaction can be tried before it is saved, and then applies to what arrives", async ({ page, server }) => {
  await page.goto(`${server.url}/data`);
  const stored = page.getByLabel("Would be stored as");
  await expect(stored).toContainText("4111 1111 1111 1111, and write to ann@example.com");
  await page.getByLabel("E-mail addresses").check();
  await page.getByLabel("Card numbers").check();
  await expect(stored).toContainText("[REDACTED:card], and write to [REDACTED:email:");

  await page.getByRole("button", { name: "Add a pattern" }).click();
  await page.getByLabel("Name", { exact: true }).fill("order");
  await page.getByLabel("Regular expression").fill("A-(\\d+");
  await expect(page.getByRole("alert")).toContainText("The redaction pattern order is not a valid");
  await page.getByLabel("Regular expression").fill("A-\\d+");
  await expect(stored).toContainText("Refund order [REDACTED:order]");
  await page.getByRole("button", { name: "Save settings" }).click();
  await expect(page.getByText("Saved")).toBeVisible();

  await server.send(taskId(1), ofUser("ann@example.com"));
  await page.goto(`${server.url}/tasks/${taskId(1)}?view=transcript`);
  await expect(page.locator("#content")).toContainText("order [REDACTED:order]");
  await expect(page.locator("#content")).not.toContainText("example.com");
});

test("a task whose content was dropped says so, and keeps its figures", async ({ page, server }) => {
  await server.send(taskId(1), ofUser("ann"));
  await page.goto(`${server.url}/data`);
  await page.getByLabel("Keep the content of only a share").check();
  await expect(page.getByText("for 24 h after they end")).toBeVisible();
  await page.getByLabel("Keep content for (days)").fill("0.0000001");
  await expect(page.getByText("Saving removes whatever is already older")).toBeVisible();
  await page.getByRole("button", { name: "Save settings" }).click();
  const isDropped = async () => (await server.request("GET", `/api/v1/tasks/${taskId(1)}`)).task.content_dropped;
  await expect.poll(isDropped).toBe(true);
  const { retention } = await server.request("GET", "/api/v1/projects/default/settings");
  expect(retention.sampling).toEqual({ keep_share: 0.1, after_hours: 24 });

  await page.goto(`${server.url}/tasks/${taskId(1)}?view=transcript&step=${stepId(2)}`);
  await expect(page.getByText("The content was dropped", { exact: true })).toHaveCount(2);
  await expect(page.locator("#content")).toContainText("$0.0035");
  await expect(page.locator("#content")).not.toContainText("A-20931");
});

test("a task, a user's tasks and the project are each deleted only once confirmed", async ({ page, server }) => {
  await server.request("PUT", "/api/v1/projects/default/settings", { redaction: { emails: true } });
  for (const [at, user] of ["ann@example.com", "ann@example.com", "bo", "cy"].entries()) {
    await server.send(taskId(at + 1), ofUser(user));
  }
  const total = async () => (await server.request("GET", "/api/v1/tasks")).total;
  const dialog = page.getByRole("dialog");

  await page.goto(`${server.url}/tasks/${taskId(3)}`);
  await page.getByRole("button", { name: "Delete this task…" }).click();
  expect(await total()).toBe(4);
  await dialog.getByRole("button", { name: "Delete this task" }).click();
  await expect(page.locator(".task-title")).toHaveCount(3);

  await page.getByRole("link", { name: "Data", exact: true }).click();
  await page.getByLabel("User id").fill("ann@example.com");
  await page.getByRole("button", { name: "Delete…" }).click();
  await dialog.getByRole("button", { name: "Delete these tasks" }).click();
  await expect(page.getByText("Deleted 2 tasks of ann@example.com.")).toBeVisible();

  await page.getByRole("button", { name: "Delete the project…" }).click();
  await expect(dialog.getByRole("button", { name: "Delete this project" })).toBeDisabled();
  await dialog.getByRole("textbox").fill("default");
  expect(await total()).toBe(1);
  await dialog.getByRole("button", { name: "Delete this project" }).click();
  await expect(page.getByText("Waiting for the first trace")).toBeVisible();
  expect(await total()).toBe(0);
});

test("a disk budget can be set and lifted, and a backup downloaded", async ({ page, server }) => {
  await page.goto(`${server.url}/data`);
  const disk = page.getByRole("region", { name: "Disk" });
  for (const [typed, shown] of [
    ["2.5", "in use of 2.5 GB"],
    ["", "in use, with no budget"],
  ] as const) {
    await disk.getByLabel("Budget (GB)").fill(typed);
    await disk.getByRole("button", { name: "Save the budget" }).click();
    await expect(disk).toContainText(shown);
  }
  const downloading = page.waitForEvent("download");
  await page.getByRole("link", { name: "Download a backup" }).click();
  const download = await downloading;
  expect(download.suggestedFilename()).toBe("wakeline-backup.tar");
  expect(statSync(await download.path()).size).toBeGreaterThan(10_000);
});
