// An action applies to what was on the screen, exactly as it was typed, and once.

import assert from "node:assert/strict";
import type { Locator, Page } from "playwright-core";
import type { Action, Backfill, Dag, Incident, Run, RunGraph } from "../../src/ui/api/types";
import { button, link, loseNextAnswer, paste, runBecomes } from "./browser";
import { until } from "./daemon";
import { describePage } from "./suite";

const question = (page: Page, text: string) => page.getByRole("group", { name: "Approval" }).getByText(text).waitFor();

async function sendAndRead(page: Page, submit: string, refusal: string | RegExp): Promise<void> {
  await button(page.getByRole("dialog"), submit).click();
  await page.getByRole("dialog").getByRole("alert").getByText(refusal).waitFor();
}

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
  const deedsOf = async (dag: string) =>
    (await daemon.api<Action[]>(`/actions?dag=${dag}`)).map(({ action }) => action);
  const stateOf = async (run: number) => (await daemon.api<Run>(`/runs/${run}`)).state;
  const reaches = (run: number, state: string) =>
    until(`run ${run} to be ${state}`, async () => (await stateOf(run)) === state);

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
    for (const say of ["done", "done", "done", "ERROR feed is empty\ncp: cannot stat 'a': No such file or directory"]) {
      await daemon.run("trigger", "quiet", "--wait", "--param", `say=${say}`);
    }
    await signIn(page, "/dags/quiet");
    await page.getByText("Also: cp: cannot stat").waitFor();
    await page.getByRole("link", { name: /quiet succeeded at load/ }).click();
    await page.getByRole("heading", { name: /Run \d+/ }).waitFor();
    await page.getByRole("region", { name: "Open incidents" }).getByText("ERROR feed is empty").waitFor();
    await page.goBack();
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
    assert.equal(page.url(), (await daemon.alertOf("failing", "failed")).url);

    await daemon.addDag("lagging", {
      tasks: { beside: { run: "sleep 600" }, lags: { run: "sleep 600", slow_after: "1s" } },
    });
    const lagging = await daemon.trigger("lagging");
    const { url } = await daemon.alertOf("lagging", "slow");
    await page.goto("/incidents");
    await page.getByRole("listitem").filter({ hasText: "lagging" }).getByRole("link").first().click();
    await page.getByRole("heading", { name: "lags", exact: true }).waitFor();
    assert.equal(page.url(), url);
    await daemon.run("cancel", String(lagging));
  });

  test("a run gets the params that the dialog showed, with their line breaks", async (page) => {
    const dag = (size: string) => ({
      params: { sql: "SELECT 1 -- all\nWHERE a", script: "a\r\nb", names: "-", size },
      tasks: { work: { run: "true" } },
    });
    await daemon.addDag("typed", dag("small"));
    await signIn(page, "/");
    await button(page, "Trigger typed").click();
    const form = page.getByRole("dialog");
    await paste(form.getByLabel("names"), "one\ntwo\nthree");
    await form.getByLabel("sql").press("Control+End");
    await page.keyboard.type("b");
    await form.getByLabel("script").press("Control+End");
    await page.keyboard.type("c\nd");
    await daemon.addDag("typed", dag("huge"));
    await button(form, "Trigger").click();
    await runBecomes(page, "success");
    assert.deepEqual((await daemon.ask<Run[]>("runs", "typed"))[0]?.params, {
      sql: "SELECT 1 -- all\nWHERE ab",
      script: "a\r\nbc\r\nd",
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
    await loseNextAnswer(page, "/dags/lost/runs");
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

  test("a param that the dialog did not show keeps the run from starting", async (page) => {
    await daemon.addDag("grown", { tasks: { work: { run: "true" } } });
    await signIn(page, "/");
    await button(page, "Trigger grown").click();
    await daemon.addDag("grown", { params: { wipe: "everything" }, tasks: { work: { run: "true" } } });
    await sendAndRead(page, "Trigger", "now has the param 'wipe' too");
    assert.deepEqual(await deedsOf("grown"), []);
  });

  test("a held Enter pauses once", async (page) => {
    await daemon.addDag("held", { schedule: "@yearly", tasks: { work: { run: "true" } } });
    await signIn(page, "/dags/held");
    await button(page, "Pause").focus();
    await page.keyboard.down("Enter");
    await page.locator("[aria-disabled=false]", { hasText: "Resume" }).waitFor();
    await page.keyboard.down("Enter");
    await page.keyboard.up("Enter");
    // This comes after any request that the page has made.
    await button(page, "Trigger…").click();
    await button(page.getByRole("dialog"), "Trigger").click();
    await runBecomes(page, "success");
    assert.deepEqual(await deedsOf("held"), ["trigger", "pause"]);
  });

  test("a backfill runs the slots of its preview, and a second press after a lost answer starts no other", async (page) => {
    const dag = (schedule: string) => ({ schedule, tasks: { work: { run: "true" } } });
    await daemon.addDag("planned", dag("0 0 1 1 *"));
    await signIn(page, "/dags/planned");
    await button(page, "Backfill…").click();
    await page.getByLabel("From", { exact: true }).fill("2020-01-01");
    await page.getByLabel("To", { exact: true }).fill("2020-12-31");
    await page.getByLabel("Leave out slots").uncheck();
    await button(page, "Start 1 run").waitFor();
    await daemon.addDag("planned", dag("0 0 1 1,7 *"));
    await sendAndRead(page, "Start 1 run", "have changed since the preview");

    await button(page, "Start 2 runs").waitFor();
    await loseNextAnswer(page, "/backfills");
    await sendAndRead(page, "Start 2 runs", "may or may not");
    const backfills = () => daemon.api<Backfill[]>("/dags/planned/backfills");
    await until("its end", async () => (await backfills())[0]?.state === "success");
    await sendAndRead(page, "Start 2 runs", /Backfill \d+ has been started since the preview/);
    assert.deepEqual(
      (await backfills()).map(({ total }) => total),
      [2],
    );
  });

  test("a run that somebody has retried since the dialog opened is not cancelled", async (page) => {
    await daemon.addDag("again", { tasks: { ask: { approval: "Go?" } } });
    const run = await daemon.trigger("again");
    await signIn(page, `/runs/${run}`);
    await question(page, "Go?");
    await button(page, "Cancel run…").click();
    await daemon.api(`/runs/${run}/tasks/ask/reject`, {});
    await reaches(run, "failed");
    await daemon.api(`/runs/${run}/retry`, {});
    await sendAndRead(page, "Cancel run", "has had a retry by on-call meanwhile");
    assert.equal(await post(`/runs/${run}/tasks/ask/approve`, { if_question: "Go?", if_last_action: 0 }), 409);
    assert.equal(await stateOf(run), "running");

    const { actions } = await daemon.api<RunGraph>(`/runs/${run}/graph`);
    const body = { if_last_action: actions.at(-1)?.id };
    assert.deepEqual([await post(`/runs/${run}/cancel`, body), await post(`/runs/${run}/cancel`, body)], [200, 409]);
  });

  test("a failure that came after the dialog opened is not marked", async (page) => {
    const hold = "until [ -e let-go ]; do sleep 0.05; done";
    await daemon.addDag("marked", { tasks: { work: { run: "false" }, other: { run: hold } } });
    const run = await daemon.trigger("marked");
    await signIn(page, `/runs/${run}/tasks/work`);
    await button(page, "Mark success…").click();
    daemon.write("let-go");
    await reaches(run, "failed");
    await daemon.api(`/runs/${run}/retry`, {});
    await reaches(run, "failed");
    await sendAndRead(page, "Mark as success", "has had a retry");
    assert.equal(await post(`/runs/${run}/tasks/work/mark`, { state: "success", if_state: "waiting" }), 409);
    assert.equal(await post(`/runs/${run}/tasks/work/mark`, { state: "success", if_state: "failed" }), 200);
  });

  test("a silence that somebody else has set is neither cut short nor ended unseen", async (page) => {
    await daemon.addDag("hushed", { tasks: { work: { run: "true" } } });
    await signIn(page, "/dags/hushed");
    await button(page, "Silence…").click();
    await button(page, "Silence").click({ trial: true });
    await daemon.run("silence", "hushed", "--for", "7d");
    await sendAndRead(page, "Silence", "has been silenced meanwhile");
    const { silenced_until } = await daemon.api<Dag>("/dags/hushed");
    assert.equal(await post("/dags/hushed/silence", { for: "0s", if_silenced_until: "2020-01-01T00:00:00Z" }), 409);

    await button(page, "Close").click();
    await button(page, "End silence").click();
    await button(page, "Silence…").waitFor();
    assert.equal(await post("/dags/hushed/silence", { for: "0s", if_silenced_until: silenced_until }), 409);
    assert.deepEqual(await deedsOf("hushed"), ["silence", "silence"]);
  });

  test("an ack is for the cause that was shown, and counts once", async (page) => {
    await daemon.addDag("acked", { tasks: { work: { run: "echo 'Error: no route'; false" } } });
    await daemon.trigger("acked");
    await daemon.alertOf("acked", "failed");
    const incident = (await daemon.api<Incident[]>("/incidents")).find(({ dag }) => dag === "acked");
    assert(incident);
    const path = `/incidents/${incident.id}/ack`;
    assert.equal(await post(path, { if_cause: "Error: disk full" }), 409);
    await signIn(page, "/dags/acked");
    await button(page, "Ack").click();
    await page.getByText("No reminders of it").waitFor();
    assert.equal(await post(path, { if_cause: incident.cause }), 200);
    assert.deepEqual(await deedsOf("acked"), ["ack", "trigger"]);
  });
});
