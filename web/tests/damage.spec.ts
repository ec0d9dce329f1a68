import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { expect, test } from "./fixtures";
import { agent, llm, taskId } from "./spans";

test("a missing segment is named above every page and instead of the figures, until it is back", async ({
  page,
  server,
}) => {
  await server.send(taskId(1), [agent("Say hello", 1), llm(2, [0, 1], "Say hello", "Hello")]);
  // A backup begins with a seal.
  await (await fetch(`${server.url}/api/v1/backup`)).blob();
  const name = "segments/0000000001.segment";
  const whole = readFileSync(join(server.data, name));
  rmSync(join(server.data, name));

  await page.goto(`${server.url}/ingest`);
  await expect(page.getByRole("alert")).toContainText(name);
  await page.goto(`${server.url}/tasks`);
  await expect(page.getByRole("alert").filter({ hasText: name })).toHaveCount(2);

  writeFileSync(join(server.data, name), whole);
  await server.logged(/back in service/);
  await page.reload();
  await expect(page.getByText("Say hello")).toBeVisible();
  await expect(page.getByRole("alert")).toHaveCount(0);
});
