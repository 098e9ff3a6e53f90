// An action applies to what was on the screen, exactly as it was typed, and once.

import assert from "node:assert/strict";
import type { Locator, Page } from "playwright-core";
import type { Dag, Run, RunGraph } from "../../src/ui/api/types";
import { button, link, runBecomes } from "./browser";
import { until } from "./daemon";
import { describePage } from "./suite";

const question = (page: Page, text: string) => page.getByRole("group", { name: "Approval" }).getByText(text).waitFor();

/** The second click comes only once the first has had its effect, as it does on a fast machine. */
async function doubleClick(page: Page, target: Locator, between: () => Promise<unknown>): Promise<void> {
  const box = await target.boundingBox();
  assert(box);
  await target.click();
  await between();
  // Firefox's driver counts clicks only within one command, so the second is made by hand.
  await page.evaluate(({ x, y, width, height }) => {
    const pressed = document.elementFromPoint(x + width / 2, y + height / 2)?.closest("button");
    if (!pressed) throw new Error("no button is under the pointer");
    pressed.dispatchEvent(new MouseEvent("click", { detail: 2, bubbles: true, cancelable: true }));
  }, box);
}

describePage("actions", ({ daemon, test, signIn }) => {
  const post = async (path: string, body: object) => (await daemon.request(path, body)).status;

  test("a question that somebody else answers is not replaced by the next", async (page) => {
    await daemon.addDag("two", { tasks: { first: { approval: "Stage it?" }, second: { approval: "Drop it?" } } });
    const run = await daemon.trigger("two");
    await signIn(page, `/runs/${run}`);
    await question(page, "Stage it?");
    await daemon.run("approve", String(run), "first");
    await page.getByRole("region", { name: "Task" }).getByText("success").waitFor();
    assert.equal(await button(page, "Approve").count(), 0);
    assert.equal(await post(`/runs/${run}/tasks/second/approve`, { if_question: "Stage it?" }), 409);
    assert.equal(await post(`/runs/${run}/tasks/second/approve`, { if_question: "Drop it?" }), 200);
  });

  test("a suspect success shows as the DAG's health, and can be accepted as normal", async (page) => {
    await daemon.addDag("quiet", { params: { say: "done" }, tasks: { load: { run: 'echo "$PARAM_SAY"' } } });
    for (const say of ["done", "done", "done", "ERROR feed is empty"]) {
      await daemon.run("trigger", "quiet", "--wait", "--param", `say=${say}`);
    }
    await signIn(page, "/dags/quiet");
    await page.getByText("suspect", { exact: true }).waitFor();
    await button(page, "Accept as normal").click();
    await page.getByText("ok", { exact: true }).waitFor();
  });

  test("links from alerts and incidents lead to their own task", async (page) => {
    await daemon.addDag("linked", {
      tasks: {
        allowed: { run: "false", allow_failure: true },
        first: { approval: "Stage it?" },
        second: { approval: "Drop it?" },
      },
    });
    const run = await daemon.trigger("linked");
    await until("the alert of the second question", () =>
      daemon.alerts.some((alert) => alert.url.endsWith(`/runs/${run}/tasks/second`)),
    );
    await signIn(page, "/incidents");
    await link(page, "linked waits for approval at second").click();
    await question(page, "Drop it?");

    await daemon.addDag("failing", {
      tasks: { allowed: { run: "false", allow_failure: true }, real: { needs: "allowed", run: "false" } },
    });
    await daemon.trigger("failing");
    await page.goto("/incidents");
    await page.getByRole("link", { name: /^failing failed/ }).click();
    await page.getByRole("heading", { name: "real", exact: true }).waitFor();
  });

  test("a run gets the params that the dialog showed, with their line breaks", async (page) => {
    const dag = (size: string) => ({
      params: { sql: "SELECT 1 -- all\nWHERE a", names: "-", size },
      tasks: { work: { run: "true" } },
    });
    await daemon.addDag("typed", dag("small"));
    await signIn(page, "/");
    await button(page, "Trigger typed").click();
    const form = page.getByRole("dialog");
    await form.getByLabel("names").fill("one\ntwo\nthree");
    await form.getByLabel("sql").press("Control+End");
    await page.keyboard.type("b");
    await daemon.addDag("typed", dag("huge"));
    await button(form, "Trigger").click();
    await runBecomes(page, "success");
    assert.deepEqual((await daemon.ask<Run[]>("runs", "typed"))[0]?.params, {
      sql: "SELECT 1 -- all\nWHERE ab",
      names: "one\ntwo\nthree",
      size: "small",
    });
  });

  test("a double click pauses once and retries once", async (page) => {
    await daemon.addDag("twice", { schedule: "@yearly", tasks: { work: { run: "false" } } });
    await signIn(page, "/dags/twice");
    await doubleClick(page, button(page, "Pause"), () => button(page, "Resume").waitFor());
    const run = await daemon.trigger("twice");
    await page.goto(`/runs/${run}`);
    await runBecomes(page, "failed");
    const { ended_at } = await daemon.ask<Run>("show", String(run));
    await doubleClick(page, button(page, "Retry"), async () => {
      await page.getByRole("navigation", { name: "Attempts" }).waitFor();
      await runBecomes(page, "failed");
    });
    assert.equal(await post(`/runs/${run}/retry`, { if_ended_at: ended_at }), 409);
    const { actions } = await daemon.ask<RunGraph>("show", String(run));
    assert.equal(actions.filter(({ action }) => action === "retry").length, 1);
    assert.equal((await daemon.ask<Dag[]>("status")).find(({ id }) => id === "twice")?.paused, true);
  });

  test("a second press after a lost answer makes no second run", async (page) => {
    await daemon.addDag("lost", { tasks: { work: { run: "true" } } });
    await signIn(page, "/");
    await page.route("**/dags/lost/runs*", (route) => route.fetch().then(() => route.abort()), { times: 1 });
    await button(page, "Trigger lost").click();
    const form = page.getByRole("dialog");
    await button(form, "Trigger").click();
    await form.getByRole("alert").getByText("may or may not").waitFor();
    await button(form, "Trigger").click();
    await runBecomes(page, "success");
    assert.equal((await daemon.ask<Run[]>("runs", "lost")).length, 1);
  });

  test("a cursor that has moved since the dialog opened is not set", async (page) => {
    await daemon.addDag("moved", { tasks: { work: { run: "true", cursor: { initial: "1" } } } });
    await signIn(page, "/dags/moved?view=cursors");
    await button(page, "Set…").click();
    await daemon.run("cursor", "set", "moved", "work", "9");
    const form = page.getByRole("dialog");
    await button(form, "Set cursor").click();
    await form.getByRole("alert").getByText("has moved to '9'").waitFor();
    assert.equal(await daemon.run("cursor", "get", "moved"), "9");
  });
});
