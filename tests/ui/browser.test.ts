// The page as people use it, against the real daemon. Each test has DAGs of its own.

import assert from "node:assert/strict";
import type { Run } from "../../src/ui/api/types";
import {
  assertFitsWidth,
  button,
  comesIntoView,
  headersSentToAnotherPort,
  link,
  PHONE,
  runBecomes,
  signInAt,
} from "./browser";
import { until } from "./daemon";
import { describePage } from "./suite";

const waitFor = (file: string) => `until [ -e ${file} ]; do sleep 0.05; done`;

const CHAINED_ERROR = `Traceback (most recent call last):
  File "collect.py", line 4, in parse
KeyError: 'gems'

The above exception was the direct cause of the following exception:

Traceback (most recent call last):
${'  File "collect.py", line 9, in main\n'.repeat(80)}RuntimeError: collection failed
`;

describePage("the page", ({ daemon, test, signIn, download }) => {
  test(
    "an alert's link leads to the cause on a phone, and a retry turns the run green",
    async (page) => {
      daemon.write("error.txt", CHAINED_ERROR);
      await daemon.addDag("gems", {
        tasks: {
          fetch: { run: `seq 500; [ -e mended ] || { cat error.txt; exit 1; }; ${waitFor("fetched")}` },
          publish: { needs: "fetch", run: "true" },
        },
      });
      const run = await daemon.trigger("gems");
      await signIn(page, (await daemon.alertOf("gems", "failed")).url);
      await comesIntoView(page.getByRole("group", { name: "Cause" }).getByText("KeyError: 'gems'"));
      await comesIntoView(page.getByRole("log").getByText("KeyError: 'gems'"));
      await assertFitsWidth(page);

      daemon.write("mended");
      await button(page, "Retry").click();
      await runBecomes(page, "running");
      // From here on, only the daemon's events can tell the page.
      daemon.write("fetched");
      await runBecomes(page, "success");
      await link(page, "Activity").last().click();
      await page.getByRole("row", { name: /on-call.*retry/ }).waitFor();
      assert.equal((await daemon.ask<Run>("show", String(run))).state, "success");
      await daemon.alertOf("gems", "failed", "resolved");
    },
    PHONE,
  );

  test("a one-time link lands on the page that was asked for, and works once", async (page) => {
    const url = await daemon.run("ui");
    await page.goto("/incidents");
    await page.getByLabel("Token").waitFor();
    await page.goto(url);
    await page.getByRole("heading", { name: "Incidents" }).waitFor();
    assert.equal(page.url(), `${daemon.url}/incidents`);
    await button(page, "Sign out").click();
    await page.getByLabel("Token").waitFor();
    await page.goto(url);
    await page.getByRole("alert").waitFor();
    assert.equal(await button(page, "Sign out").count(), 0);
  });

  test("what another port of the host is sent does not sign it in", async (page) => {
    await daemon.addDag("private", { tasks: { tell: { run: "echo confidential" } } });
    await signIn(page, "/");
    const headers = await headersSentToAnotherPort(page);
    assert.match(headers.cookie ?? "", /dagward_session_/);
    const stolen = { Cookie: headers.cookie ?? "", "Content-Type": "application/json" };
    for (const method of ["GET", "POST"]) {
      assert.equal((await fetch(`${daemon.url}/api/v1/dags/private/runs`, { method, headers: stolen })).status, 401);
    }
    assert.deepEqual(await daemon.ask("runs", "private"), []);
    assert.equal(await page.evaluate(() => localStorage.length), 0);
  });

  test("a sign-in holds through a reload, in other tabs and for a download, also when it is replaced", async (page) => {
    await daemon.addDag("saved", { tasks: { tell: { run: "echo worth keeping" } } });
    const url = `/runs/${await daemon.trigger("saved")}`;
    const other = await page.context().newPage();
    await other.goto(url);
    await other.getByLabel("Token").waitFor();
    await signIn(page, url);
    await runBecomes(other, "success");

    await other.goto(await daemon.run("ui"));
    await button(other, "Sign out").waitFor();
    await page.reload();
    await page.getByRole("log").getByText("worth keeping").waitFor();
    assert.equal(await download(page.getByRole("button", { name: "Download" })), "worth keeping\n");
  });

  test("a trigger takes params, and the form says what is wrong with them", async (page) => {
    await daemon.addDag("release", {
      params: { version: { pattern: "v[0-9]+" }, channel: { default: "beta", choices: ["beta", "stable"] }, note: "-" },
      tasks: { ship: { run: 'echo "shipping $PARAM_VERSION to $PARAM_CHANNEL"' } },
    });
    await signIn(page, "/");
    await button(page, "Trigger release").click();
    const form = page.getByRole("dialog");
    await form.getByLabel("version").fill("seven");
    await form.getByLabel("channel").selectOption("stable");
    await button(form, "Trigger").click();
    await form.getByRole("alert").getByText("seven").waitFor();
    await form.getByLabel("version").fill("v7");
    await page.keyboard.press("Enter");
    await page.getByRole("log").getByText("shipping v7 to stable").waitFor();
    const runs = await daemon.ask<Run[]>("runs", "release");
    assert.deepEqual(
      runs.map((run) => run.params),
      [{ version: "v7", channel: "stable", note: "-" }],
    );
  });

  test("an approval is given from its alert, and another is rejected", async (page) => {
    await daemon.addDag("gated", {
      tasks: { ask: { approval: "Ship it?" }, ship: { needs: "ask", run: "true" } },
    });
    await daemon.trigger("gated");
    await signIn(page, (await daemon.alertOf("gated", "approval")).url);
    await page.getByRole("group", { name: "Approval" }).getByText("Ship it?").waitFor();
    await button(page, "Approve").click();
    await runBecomes(page, "success");

    const second = await daemon.trigger("gated");
    await page.goto(`/runs/${second}`);
    await button(page, "Reject…").click();
    await button(page.getByRole("dialog"), "Reject").click();
    await runBecomes(page, "failed");
    assert.equal((await daemon.ask<Run>("show", String(second))).reason, "rejected");
  });

  test("a skipped run is not green and can be retried, and a backfill shows its skips", async (page) => {
    await daemon.addDag("idle", {
      schedule: "@yearly",
      tasks: { begin: { run: "true" }, look: { needs: "begin", run: "test -e news", skip_exit_codes: 1 } },
    });
    await daemon.run("backfill", "idle", "--from", "2020-01-01", "--to", "2021-01-01", "--wait");
    await signIn(page, "/dags/idle?view=backfills");
    await page.getByRole("row", { name: /skipped.*2 of 2/ }).waitFor();

    await page.goto(`/runs/${await daemon.trigger("idle")}`);
    await runBecomes(page, "skipped");
    await page.getByRole("alert").getByText("Its work was not done").waitFor();
    await page.getByRole("heading", { name: "look" }).waitFor();
    const icon = page.getByRole("alert").locator("svg");
    assert.equal(await icon.evaluate((shape) => getComputedStyle(shape).color), "rgb(125, 63, 184)");
    daemon.write("news");
    await button(page, "Retry").click();
    await runBecomes(page, "success");
  });

  test("a backfill that was given up says why", async (page) => {
    await daemon.addDag("dropped", { schedule: "@yearly", tasks: { work: { run: waitFor("dropped") } } });
    await daemon.run("backfill", "dropped", "--from", "2020-01-01", "--to", "2022-01-01");
    await signIn(page, "/dags/dropped?view=backfills");
    await daemon.removeDag("dropped");
    daemon.write("dropped");
    await page.getByRole("row", { name: /cancelled.*Given up: / }).waitFor();
  });

  test("a fan-out is one node that opens at its failed instance, which can be marked", async (page) => {
    await daemon.addDag("crawl", { tasks: { part: { shards: 12, run: '[ "$DAGWARD_SHARD" != 7 ]' } } });
    await signIn(page, `/runs/${await daemon.trigger("crawl")}`);
    await runBecomes(page, "failed");
    await page.getByRole("group", { name: "Graph of tasks" }).getByTitle("1 failed, 11 success").click();
    await page.getByRole("heading", { name: "part[7]" }).waitFor();
    await button(page, "Mark success…").click();
    await button(page, "Mark as success").click();
    await runBecomes(page, "success");
  });

  test("a log is followed live, in colour, and searched to its start", async (page) => {
    const script = [
      "echo the needle; seq 300000; echo progress=40/100 >> $DAGWARD_OUTPUT",
      waitFor("go-on"),
      String.raw`printf '\033[31mlate news\033[0m\n'`,
      waitFor("never"),
    ];
    await daemon.addDag("chatty", { tasks: { talk: { run: script.join("\n") } } });
    const run = await daemon.trigger("chatty");
    await until("the log", async () => (await daemon.run("show", String(run), "--json")).includes("40/100"));
    await signIn(page, `/runs/${run}`);
    const log = page.getByRole("log");
    await comesIntoView(log.getByText("300000"));
    await page.getByText("40 of 100").waitFor();
    daemon.write("go-on");
    const news = log.getByText("late news");
    await comesIntoView(news);
    assert.equal(await news.evaluate((span) => getComputedStyle(span).color), "rgb(255, 125, 128)");

    await page.keyboard.press("/");
    await page.keyboard.type("NEEDLE");
    await page.getByLabel("Matches").getByText("1 of 1", { exact: true }).waitFor();
    await comesIntoView(log.getByText("the needle"));
    assert((await log.locator(".row").count()) < 1000);

    await button(page, "Cancel run…").click();
    await button(page, "Cancel run").click();
    await runBecomes(page, "cancelled");
  });

  test("a DAG is found by keyboard, paused, given a cursor, backfilled and silenced", async (page) => {
    await daemon.addDag("yearly", {
      schedule: "@yearly",
      tasks: { fetch: { cursor: { order: "number" }, run: "echo rows=1234 >> $DAGWARD_OUTPUT" } },
    });
    await signIn(page, "/");
    await link(page, "yearly").waitFor();
    await page.keyboard.type("/yearl\n");
    await button(page, "Pause").click();
    await button(page, "Resume").waitFor();

    await link(page, "Cursors").click();
    await button(page, "Set…").click();
    await page.getByRole("textbox", { name: "Value" }).fill("42");
    await button(page, "Set cursor").click();
    await page.getByRole("row", { name: /42 set .*on-call/ }).waitFor();
    assert.equal(await daemon.run("cursor", "get", "yearly"), "42");

    await button(page, "Backfill…").click();
    await page.getByLabel("From", { exact: true }).fill("2020-01-01");
    await page.getByLabel("To", { exact: true }).fill("2022-06-01");
    await page.getByLabel("Run without cursors").check();
    await page.getByRole("status", { name: "Preview" }).getByText("2022-01-01 00:00").waitFor();
    assert.deepEqual(await daemon.ask("runs", "yearly"), []);
    await button(page, "Start 3 runs").click();
    await page.getByRole("row", { name: /success.*3 of 3/ }).waitFor();
    await link(page, "Plots").click();
    await page.getByRole("region", { name: "Outputs" }).getByText("1,234").waitFor();

    await button(page, "Silence…").click();
    await button(page, "Silence").click();
    await button(page, "End silence").waitFor();
    await page.keyboard.type("ga");
    for (const deed of ["pause", "cursor set", "backfill", "silence"]) {
      await page.getByRole("row", { name: new RegExp(`on-call.*${deed}.*yearly`) }).waitFor();
    }
  });

  test("a broken file is acknowledged, and its incident leads to the line at fault", async (page) => {
    await signIn(page, "/incidents");
    daemon.write("typo.yaml", "tasks:\n  only:\n    run: 'true'\n    retrys: 2\n");
    const incident = page.getByRole("listitem").filter({ hasText: "typo" });
    await button(incident, "Ack").click();
    await incident.getByText("acked").waitFor();
    await incident.getByRole("link").click();
    await page.locator(".wrong", { hasText: "retrys: 2" }).getByText("did you mean 'retries'?").waitFor();
  });

  test("a file that extends another is shown resolved, and its base's mistakes are not put on its own lines", async (page) => {
    daemon.write("_base.yaml", "owner: data team\ntasks: {only: {run: 'true'}}\n");
    await daemon.addDag("heir", { extends: "_base.yaml" });
    await signIn(page, "/dags/heir?view=yaml");
    await page.locator(".source", { hasText: "_base.yaml" }).waitFor();
    await button(page, "resolved").click();
    await page.locator(".source", { hasText: "owner: data team" }).waitFor();

    daemon.write("_base.yaml", "ownr: data team\ntasks: {only: {run: 'true'}}\n");
    await page.locator("pre", { hasText: /_base\.yaml:1:1: .*1 \| ownr/s }).waitFor();
    assert.equal(await page.locator(".wrong").count(), 0);
    await daemon.removeDag("heir");
  });

  test(
    "markup in names, params and logs stays text",
    async (page) => {
      const markup = `<img src=x onerror=alert(1)></a>"'&amp;/../?#%${"W".repeat(80)}`;
      await daemon.addDag("markup", {
        name: markup,
        description: markup,
        owner: markup,
        runbook: "javascript:alert(1)",
        params: { word: "-" },
        tasks: {
          echo: {
            matrix: { axis: [markup] },
            run: 'echo "said=$PARAM_WORD" >> $DAGWARD_OUTPUT; echo "Error: $PARAM_WORD"; exit 1',
          },
        },
      });
      const run = await daemon.trigger("markup", "--param", `word=${markup}`);
      await signIn(page, (await daemon.alertOf("markup", "failed")).url);
      await page.getByRole("heading", { name: `echo[${markup}]`, exact: true }).waitFor();
      await page.getByRole("log").getByText(`Error: ${markup}`).waitFor();
      const views = ["", "?view=why", "?view=yaml"].map((view) => `/dags/markup${view}`);
      for (const url of [`/runs/${run}`, "/", "/incidents", ...views]) {
        await page.goto(url);
        await page.getByText("<img src=x onerror=alert(1)>").first().waitFor();
        await until("all of it to load", async () => (await page.locator(".loading").count()) === 0);
        assert.equal(await page.locator('main img, a[href^="javascript"]').count(), 0, url);
        await assertFitsWidth(page);
      }
    },
    PHONE,
  );

  test("a viewer is offered no action, and is refused one", async (page) => {
    await daemon.addDag("watched", {
      schedule: "@yearly",
      tasks: { fail: { cursor: { initial: "0" }, run: "exit 1" }, ask: { approval: "Go on?" } },
    });
    const run = await daemon.trigger("watched");
    await daemon.alertOf("watched", "failed");
    await signInAt(page, "/", await daemon.run("token", "create", "wall", "--role", "viewer"));
    const actions = page.getByRole("button", {
      name: /Trigger|Pause|Backfill|Silence|Ack|Set|Cancel|Mark|Approve|Reject/,
    });
    for (const [url, lastToLoad] of [
      ["/?q=watched", "never"],
      ["/incidents", "watched failed"],
      ["/dags/watched?view=cursors", "It has not moved yet"],
      [`/runs/${run}/tasks/fail`, "It printed nothing"],
      [`/runs/${run}/tasks/ask`, "Go on?"],
    ] as const) {
      await page.goto(url);
      await page.getByText(lastToLoad).first().waitFor();
      assert.deepEqual(await actions.allInnerTexts(), [], url);
    }
    const status = await page.evaluate(async (path) => {
      const key = localStorage.getItem("dagward.session-key") ?? "";
      const headers = { "Content-Type": "application/json", "Dagward-Session-Key": key };
      return (await fetch(path, { method: "POST", headers, body: "{}" })).status;
    }, `/api/v1/runs/${run}/tasks/ask/approve`);
    assert.equal(status, 403);

    await daemon.run("token", "revoke", "wall");
    await page.getByLabel("Token").waitFor();
  });

  test("the page says when the daemon is away, and catches up when it is back", async (page) => {
    await signIn(page, "/");
    await page.getByText("Workers").waitFor();
    await daemon.stop();
    const notice = page.getByRole("alert").getByText("Disconnected");
    await notice.waitFor();
    daemon.write("newcomer.yaml", "tasks: {only: {run: 'true'}}");
    await daemon.start();
    await link(page, "newcomer").waitFor();
    await notice.waitFor({ state: "hidden" });
  });
});
