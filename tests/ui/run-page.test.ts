// A run's page and its task panel say what the daemon says, and so does `dagward show`.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { ListedDag, RunGraph } from "../../src/ui/api/types";
import { taskPath } from "../../src/ui/api/urls";
import { assertFitsWidth, button, comesIntoView, link, PHONE, runBecomes, screenshot } from "./browser";
import { until } from "./daemon";
import { attemptLink, endOf, factOf, graphOf, panelOf, runOnce, shows, taskOf, timelineOf, waitFor } from "./run-panel";
import { describePage } from "./suite";

describePage("a run's page", ({ daemon, test, signIn }) => {
  const graphJson = (run: number) => daemon.api<RunGraph>(`/runs/${run}/graph`);

  test("each attempt shows its own outputs, also after the run is retried", async (page) => {
    const script = 'echo "rows=${DAGWARD_ATTEMPT}00" >> $DAGWARD_OUTPUT; [ $DAGWARD_ATTEMPT -gt 1 ]';
    const run = await runOnce(daemon, "tried", { tasks: { load: { run: script, retries: 1, retry_delay: "1ms" } } });
    await daemon.run("retry", String(run), "--from", "load");
    await endOf(daemon, run);
    await signIn(page, `/runs/${run}`);
    for (const number of [1, 2, 3]) {
      await attemptLink(page, number).click();
      await page.getByLabel("Outputs").getByText(`${number}00`).waitFor();
      assert.equal(await page.getByText("from before the run was retried").count(), number < 3 ? 1 : 0);
    }
  });

  test("no duration counts idle time, and a retry or a mark keeps the run's start", async (page) => {
    const run = await runOnce(daemon, "timed", {
      tasks: { load: { run: "false", retries: 1, retry_delay: "1ms" }, ask: { needs: "load", approval: "Go?" } },
    });
    const at = (seconds: number) => `timestamptz '2026-01-05 00:00Z' + interval '1 s' * (${seconds})`;
    await daemon.sql(`UPDATE runs SET started_at = ${at(0)}, ended_at = ${at(94)} WHERE id = ${run};
      UPDATE attempts SET started_at = ${at(0)}, ended_at = ${at(1)} WHERE run = ${run} AND number = 1;
      UPDATE attempts SET started_at = ${at(92)}, ended_at = ${at(94)} WHERE run = ${run} AND number = 2`);
    await daemon.run("mark", String(run), "load", "success");
    await daemon.run("cancel", String(run));
    await endOf(daemon, run);
    await daemon.sql(`UPDATE runs SET started_at = ${at(86400)}, ended_at = ${at(86406)} WHERE id = ${run}`);

    const { seconds, first_started_at, rounds } = await graphJson(run);
    assert.deepEqual([seconds, Date.parse(first_started_at ?? ""), rounds.length], [100, Date.UTC(2026, 0, 5), 2]);
    const [listed] = await daemon.api<ListedDag[]>("/dags?only=timed&recent=1");
    assert.equal(listed?.recent_runs[0]?.seconds, 100);
    const shown = await daemon.run("show", String(run));
    assert.match(shown, /cancelled after 1m ?40s/);
    assert.match(shown, /load +success +2 +2(\.0+)?s/);

    await signIn(page, taskPath(run, "load"));
    const facts = page.locator(".run-facts");
    await factOf(facts, "Duration").getByText("1m 40s").waitFor();
    assert.equal(await factOf(facts, "Started").locator("time").getAttribute("datetime"), first_started_at);
    for (const part of [graphOf(page), timelineOf(page)]) {
      await part.getByRole("link", { name: /load/ }).getByText("2s", { exact: true }).waitFor();
    }
    // The day until the mark takes no room, so the second attempt starts at 92 of 100 seconds.
    const bar = timelineOf(page).getByTitle("Attempt 2");
    assert.equal(Math.round(parseFloat(await bar.evaluate((shape) => shape.style.left))), 92);
    await page.goto("/dags/timed");
    await page.getByText("1m 40s").first().waitFor();
  });

  test("a failed run opens on what failed it, and an allowed failure says that it is one", async (page) => {
    const tasks = {
      optional: { run: "echo 'Error: no mirror'; false", allow_failure: true },
      load: { run: "echo 'Error: no table'; false" },
    };
    const run = await runOnce(daemon, "mixed", { tasks });
    assert.equal((await endOf(daemon, run)).failed_task, "load");
    const shown = await daemon.run("show", String(run));
    assert.match(shown, /optional +failed \(allowed\)/);
    assert.match(shown, /load failed \(exit 1\): Error: no table.*optional failed \(exit 1\), which is allowed/s);

    await signIn(page, `/runs/${run}`);
    await shows(page, "load");
    await graphOf(page).getByText("failed (allowed)").click();
    await page.getByRole("group", { name: "Cause" }).getByText("allowed, so it does not fail the run").waitFor();
    await link(page, "load has failed").click();
    await shows(page, "load");

    // A retry takes the present file, in which the failure counts.
    await daemon.addDag("mixed", { tasks: { optional: { run: "false" }, load: { run: "true" } } });
    await daemon.run("retry", String(run), "--from", "load");
    assert.equal((await endOf(daemon, run)).failed_task, "optional");
    await shows(page, "load");
    await link(page, "optional has failed").waitFor();
  });

  test("the panel moves on from a finished instance to one that runs, fails or asks", async (page) => {
    const script = `${waitFor("part-$DAGWARD_SHARD")}; [ $DAGWARD_SHARD != 2 ]`;
    await daemon.addDag("parts", { tasks: { part: { shards: 4, run: script } } });
    const run = await daemon.trigger("parts");
    await signIn(page, `/runs/${run}/tasks/part`);
    await shows(page, "part[0]");
    daemon.write("part-0");
    await shows(page, "part[1]");
    daemon.write("part-2");
    await shows(page, "part[2]");
    await daemon.run("cancel", String(run));

    await daemon.addDag("asks", { tasks: { ask: { shards: 2, approval: "Go?" } } });
    const asking = await daemon.trigger("asks");
    await page.goto(`/runs/${asking}`);
    await shows(page, "ask[0]");
    await button(page, "Approve").click();
    // The next question must never come under the button that was just pressed, so it is only pointed to.
    await link(page, "ask[1] waits for approval").click();
    await shows(page, "ask[1]");
    await button(page, "Approve").click();
    await runBecomes(page, "success");
  });

  test("an approved task that fails can be marked, and says who did what", async (page) => {
    await daemon.addDag("gated", { tasks: { ship: { approval: "Ship v7?", run: "false" } } });
    const run = await daemon.trigger("gated");
    await signIn(page, `/runs/${run}`);
    await button(page, "Approve").waitFor();
    assert.equal(await button(page, "Mark success…").count(), 0);
    await button(page, "Approve").click();
    await runBecomes(page, "failed");
    await button(page, "Mark success…").click();
    await button(page, "Mark as success").click();
    await runBecomes(page, "success");
    const decisions = page.getByRole("group", { name: "Decisions" });
    await decisions.getByText(/Marked as a success by .*on-call/).waitFor();
    assert.match(await decisions.innerText(), /It asked: Ship v7\?\s+Approved by .*on-call/);
    assert.match(await daemon.run("show", String(run)), /ship asked: Ship v7\?.*approve ship by .*mark ship/s);
  });

  test("the daemon takes just the marks and the reruns that it offers, and a matrix runs again whole", async (page) => {
    const tasks = {
      make: { shards: 2, run: "[ $DAGWARD_SHARD = 0 ]" },
      use: { each: "make", run: "true" },
      ask: { approval: "Go?" },
      work: { run: waitFor("never") },
      last: { needs: "work", run: "true" },
    };
    await daemon.addDag("offers", { tasks });
    const run = await daemon.trigger("offers");
    const isDone = async (task: string) => /success|failed/.test((await taskOf(daemon, run, task)).state);
    await until("the instances", async () => (await isDone("use[0]")) && (await isDone("use[1]")));
    assert.equal((await taskOf(daemon, run, "make[0]")).can_run_again, false);
    await daemon.run("cancel", String(run));
    await endOf(daemon, run);
    const offers = {
      "make[0]": [false, true],
      "make[1]": [true, true],
      "use[0]": [false, true],
      "use[1]": [false, false],
      ask: [false, true],
      work: [true, true],
      last: [false, false],
    };
    for (const [id, offered] of Object.entries(offers)) {
      const { can_mark, can_run_again } = await taskOf(daemon, run, id);
      assert.deepEqual([can_mark, can_run_again], offered, id);
      if (!can_mark)
        assert.equal((await daemon.request(`${taskPath(run, id)}/mark`, { state: "success" })).status, 409);
      if (!can_run_again) assert.equal((await daemon.request(`/runs/${run}/retry`, { from: id })).status, 409);
    }

    await signIn(page, taskPath(run, "last"));
    await shows(page, "last");
    assert.equal(await panelOf(page).getByRole("button").count(), 0);
    await page.goto(taskPath(run, "make"));
    await shows(page, "make[1]");
    await button(page, "Run from here…").click();
    await page.getByLabel("Run every instance of make").check();
    await button(page, "Run again").click();
    await attemptLink(page, 2).waitFor();
    await endOf(daemon, run);
    assert.equal((await taskOf(daemon, run, "make[0]")).attempts.length, 2);
  });

  test("a run says that it is being cancelled, and by whom, until its clean-up has ended", async (page) => {
    await daemon.addDag("tidy", {
      tasks: { work: { run: waitFor("never") }, clean: { needs: "work", when: "always", run: waitFor("never") } },
    });
    const run = await daemon.trigger("tidy");
    await signIn(page, `/runs/${run}`);
    await runBecomes(page, "running");
    await button(page, "Cancel run…").click();
    await button(page, "Cancel run").click();
    await page.getByText(/It is being cancelled by .*on-call/).waitFor();
    await shows(page, "clean");
    assert.match(await daemon.run("show", String(run)), /It is being cancelled/);
    await button(page, "Stop the clean-up…").click();
    await button(page, "Stop the clean-up").click();
    await runBecomes(page, "cancelled");
    await factOf(page.locator(".run-facts"), "Cancelled by").getByText("on-call").waitFor();
    await daemon.run("retry", String(run));
    const { stopping, cancelled_by } = await graphJson(run);
    assert.deepEqual([stopping, cancelled_by], [null, null]);
    await daemon.run("cancel", String(run), "--force");
  });

  test("a poll that said not yet stays harmless once the task has succeeded", async (page) => {
    const run = await runOnce(daemon, "polled", {
      tasks: { look: { poll: "1s", run: "echo 'no file so far'; [ $DAGWARD_ATTEMPT = 2 ]" } },
    });
    await signIn(page, `${taskPath(run, "look")}?attempt=1`);
    const cause = page.getByRole("group", { name: "Cause" });
    await cause.getByText("Not yet").waitFor();
    await page.getByRole("log").getByText("no file so far").waitFor();
    assert.equal(await page.locator("main .bad, .is-cause").count(), 0);
  });

  test("an upgrade finds the allowed failures and the polls among the stored runs", async () => {
    const run = await runOnce(daemon, "stored", {
      tasks: {
        real: { run: "false" },
        optional: { shards: 2, run: "[ $DAGWARD_SHARD = 0 ]", allow_failure: true },
        look: { poll: "1s", run: "[ $DAGWARD_ATTEMPT = 1 ] || exit 127; false" },
      },
    });
    const flagged = `SELECT (SELECT string_agg(id, ',') FROM tasks WHERE run = ${run} AND allowed_failure),
      (SELECT string_agg(task || '.' || number, ',') FROM attempts WHERE run = ${run} AND not_yet)`;
    assert.equal(await daemon.sql(flagged), "optional[1]|2.1");
    const migration = readFileSync(join(process.env.TESTED_SOURCE ?? "", "migrations/015_run_details.sql"), "utf8");
    const updates = migration.replace(/ALTER TABLE[^;]*;/g, "");
    const cleared = "UPDATE tasks SET allowed_failure = false; UPDATE attempts SET not_yet = false";
    assert.equal(await daemon.sql(`${cleared}; ${updates} ${flagged}`), "optional[1]|2.1");
  });

  test("a run shows its commit, slot and relatives, and an attempt its pod and node", async (page) => {
    await daemon.addDag("적재", { tasks: { load: { run: "true" } } });
    const run = await runOnce(daemon, "caller", { timezone: "Asia/Seoul", tasks: { call: { dag: "적재" } } });
    const { child = 0 } = await taskOf(daemon, run, "call");
    await daemon.sql(`
      UPDATE runs SET tree = tree || '{"revision": "${"0123456789".repeat(4)}"}', for_slot = true,
        interval_start = '2026-01-03 15:00Z', interval_end = '2026-01-04 15:00Z' WHERE id = ${run};
      UPDATE attempts SET pod = '{"namespace": "jobs", "name": "load-x7", "node": "rack-2"}' WHERE run = ${child}`);
    await signIn(page, `/runs/${run}`);
    const facts = page.locator(".run-facts");
    assert.equal(await factOf(facts, "Commit").innerText(), "0123456789");
    assert.equal(await factOf(facts, "Slot").innerText(), "2026-01-05 00:00 Asia/Seoul");
    await link(panelOf(page), `run ${child}`).waitFor();
    await factOf(facts, "Calls").getByText(`적재 run ${child}`).click();
    assert.equal(await factOf(panelOf(page), "Pod").innerText(), "jobs/load-x7");
    assert.equal(await factOf(panelOf(page), "Node").innerText(), "rack-2");
    await factOf(facts, "Called by").getByText(`caller run ${run}`).click();
    await shows(page, "call");
  });

  test(
    "on a phone, choosing a task brings its log into view, and long names keep their ends",
    async (page) => {
      const names = ["매출_데이터를_창고에_적재하고_검증하기", "copy_the_orders_into_the_warehouse_for"].flatMap(
        (start) => ["서울", "부산", "seoul", "busan"].map((end) => `${start}_${end}`),
      );
      const tasks = Object.fromEntries(names.map((name) => [name, { run: 'echo "this is $DAGWARD_TASK"' }]));
      await signIn(page, `/runs/${await runOnce(daemon, "names", { tasks })}`);
      for (const [part, at] of [
        [timelineOf(page), 7],
        [graphOf(page), 1],
        [timelineOf(page), 1],
      ] as const) {
        await part.getByRole("link").nth(at).click();
        await comesIntoView(page.getByRole("log").getByText(`this is ${names[at]}`));
        await comesIntoView(panelOf(page).getByRole("heading"));
      }
      for (const part of [graphOf(page), timelineOf(page)]) {
        const shown = await part.locator(".task-name > span").evaluateAll((all) =>
          all.map((name) => {
            const text = document.createRange();
            text.selectNodeContents(name);
            const [inner, outer] = [text.getBoundingClientRect(), name.getBoundingClientRect()];
            return inner.right <= outer.right + 1 && inner.bottom <= outer.bottom + 4 ? name.textContent : "cut";
          }),
        );
        const endOfName = (name: string | null) => name?.split("_").at(-1);
        assert.deepEqual(shown.map(endOfName), names.map(endOfName));
      }
      await assertFitsWidth(page);
      await screenshot(page, "run-names");
    },
    PHONE,
  );

  test("a graph of over 200 tasks is drawn, each task below its needs, and opens at the failure", async (page) => {
    // Joins run nothing, so the run is quick.
    const tasks: Record<string, object> = { first: { run: "true" } };
    for (let at = 0; at < 1100; at++) tasks[`t${at}`] = { needs: at < 30 ? "first" : `t${at - 30}` };
    tasks.t700 = { needs: "t670", run: "false" };
    await signIn(page, `/runs/${await runOnce(daemon, "large", { tasks })}`);
    await shows(page, "t700");
    await comesIntoView(graphOf(page).getByText("t700", { exact: true }));
    await page.getByText("These are the first 1,000 of 1,101 tasks").waitFor();
    const boxes = await graphOf(page)
      .locator(".place")
      .evaluateAll((all) => all.map((place) => place.getBoundingClientRect()).map(({ x, y }) => ({ x, y })));
    assert.equal(new Set(boxes.map(({ x, y }) => `${x} ${y}`)).size, 1000);
    assert(boxes.every(({ y }, at) => at === 0 || y > (boxes[Math.max(0, at - 30)]?.y ?? Infinity)));
    assert.equal(await graphOf(page).locator(".edge").count(), 999);
    await screenshot(page, "run-large");
  });
});
