// A DAG's page: its slots, backfills, cursors and file, and the lists that are too long to show whole.

import assert from "node:assert/strict";
import type { Page } from "playwright-core";
import type { Backfill, Cursor, Dag, ListedMissed, Run } from "../../src/ui/api/types";
import { nameSlot, nameTime } from "../../src/ui/text/format";
import { button, link, screenshot } from "./browser";
import { until } from "./daemon";
import { describePage } from "./suite";

const QUICK = { work: { run: "true" } };

const rowsBecome = (page: Page, region: string, count: number) =>
  until(
    `${count} rows`,
    async () => (await page.getByRole("region", { name: region }).locator("tbody tr").count()) === count,
  );

describePage("a DAG's page", ({ daemon, test, signIn }) => {
  test(
    "a backfill's runs are in the DAG's zone, and one that is cancelled after a failure is cancelled",
    async (page) => {
      const work = { run: "[ -e has-failed ] || { touch has-failed; exit 1; }; sleep 600" };
      await daemon.addDag("seoul", {
        schedule: "0 3 * * *",
        timezone: "Asia/Seoul",
        start_paused: true,
        tasks: { work },
      });
      const { id } = await daemon.api<Backfill>("/dags/seoul/backfills", { from: "2026-03-01", to: "2026-03-04" });
      await signIn(page, "/dags/seoul?view=backfills");
      const runs = page.getByRole("region", { name: "Runs" });
      const failed = runs.getByRole("row", { name: /failed.*2026-03-01 03:00 Asia\/Seoul/ });
      assert.match((await failed.locator("time[title]").getAttribute("title")) ?? "", / America\/Los_Angeles$/);
      await runs.getByRole("row", { name: /running.*2026-03-02 03:00 Asia\/Seoul/ }).waitFor();

      await daemon.api(`/backfills/${id}/cancel`, {});
      const name = new RegExp(`Backfill ${id} cancelled 2026-03-01 03:00 to 2026-03-04 03:00 Asia/Seoul`);
      await page.getByRole("row", { name }).waitFor();
      const ended = await daemon.api<Backfill>(`/backfills/${id}`);
      assert.deepEqual([ended.state, ended.runs.failed], ["cancelled", 1]);
      await screenshot(page, "backfills");

      await link(page.getByLabel("Views"), "Runs").click();
      await page.getByRole("table", { name: "Runs by tasks" }).getByText("Asia/Seoul").waitFor();
      await failed.waitFor();
      assert.equal(nameSlot("2026-11-01T05:30:00Z", "America/New_York"), "2026-11-01 01:30 -04:00 America/New_York");
      assert.equal(nameSlot("2026-11-01T06:30:00Z", "America/New_York"), "2026-11-01 01:30 -05:00 America/New_York");
      assert.equal(nameTime("2026-11-01T06:30:00Z", "Mars/Olympus"), "2026-11-01 06:30:00 UTC");
    },
    { timezoneId: "America/Los_Angeles" },
  );

  test("the slots of a pause are listed as they pass, and offer no backfill once they have had one", async (page) => {
    await daemon.addDag("patient", { schedule: "every 1s", catchup: "all", start_paused: true, tasks: QUICK });
    await signIn(page, "/dags/patient?view=missed");
    await page.getByText("they run once it is resumed").waitFor();

    await daemon.addDag("resting", { schedule: "every 1s", start_paused: true, tasks: QUICK });
    await page.goto("/dags/resting?view=missed");
    const row = page.getByRole("row", { name: /UTC.*The DAG was paused/ });
    await row.getByText(/\d gap/).waitFor();
    // The row grows for as long as the pause lasts.
    await daemon.api("/dags/resting/resume", {});
    const [missed] = await daemon.api<ListedMissed[]>("/dags/resting/missed");
    assert(missed);
    await row.getByText(nameSlot(missed.last, "UTC")).waitFor();
    await button(row, "Backfill…").click();
    assert.equal(await page.getByLabel("From", { exact: true }).inputValue(), nameSlot(missed.first, "UTC"));
    await page
      .getByRole("dialog")
      .getByRole("button", { name: /^Start \d+ run/ })
      .click();
    await page.getByRole("row", { name: /Backfill \d+ success/ }).waitFor();
    await link(page, "Missed slots").click();
    await row.getByText("no gap left").waitFor();
    assert.equal(await button(row, "Backfill…").count(), 0);
    await daemon.api("/dags/resting/pause", {});
  });

  test("a cursor that was reset has moved, and its history goes on to its first row", async (page) => {
    await daemon.addDag("mark", { tasks: { fetch: { cursor: { initial: "0" }, run: "true" } } });
    await signIn(page, "/dags/mark?view=cursors");
    const cursors = page.getByRole("region", { name: "Cursors" });
    await cursors.getByText("never").waitFor();
    await daemon.api("/dags/mark/cursor/set", { value: "5" });
    assert.notEqual((await daemon.api<Cursor>("/dags/mark/cursor/reset", {})).changed_at, null);
    await page.getByRole("row", { name: /UTC fetch its initial value reset/ }).waitFor();
    await cursors.getByRole("row", { name: /fetch 0 ?initial (now|\d+s ago)/ }).waitFor();

    await daemon.sql(`INSERT INTO cursor_changes SELECT -n, 'mark', 'fetch', 'old-' || n, 'set', NULL, 'me', now()
      FROM generate_series(1, 548) n`);
    await page.reload();
    for (let shown = 50; shown < 550; shown += 50) {
      await page.getByText(`The latest ${shown}`).waitFor();
      await page.locator(".pager button").click();
    }
    await page.getByText("old-548").waitFor();
    assert.equal(await page.locator(".pager").count(), 0);
  });

  test("a DAG whose shards have changed is not said to go on", async (page) => {
    const sharded = (shards: number) => ({ schedule: "@yearly", tasks: { part: { shards, cursor: {}, run: "true" } } });
    await daemon.addDag("split", sharded(2));
    await daemon.api("/dags/split/cursor/set", { name: "part", value: "1" });
    await daemon.addDag("split", sharded(3));
    await signIn(page, "/dags/split?view=yaml");
    await page.getByRole("alert").getByText("It starts no runs until this is mended").waitFor();
    await page.getByText("none until mended").waitFor();
    assert.equal(await page.locator(".source").count(), 1);
    assert.equal(await page.getByText("last good version").count(), 0);
    assert.equal((await daemon.api<Dag>("/dags/split")).runnable, false);

    await daemon.api("/dags/split/cursor/reset", { name: "part" });
    await button(page, "Trigger…").waitFor();
  });

  test("a broken file's listing follows the file while its mistake stays the same", async (page) => {
    await daemon.addDag("typo", { tasks: QUICK });
    const broken = (command: string) => `ownr: me\ntasks:\n  work:\n    run: ${command}\n`;
    daemon.write("typo.yaml", broken("first-draft"));
    // Once the incident has been sent, nothing but the file changes any more.
    await daemon.alertOf("typo", "broken");
    await signIn(page, "/dags/typo?view=yaml");
    await page.getByText("The last good version, which stays in use").waitFor();
    await page.locator(".source", { hasText: "first-draft" }).waitFor();
    daemon.write("typo.yaml", broken("second-draft"));
    await page.locator(".source", { hasText: "second-draft" }).waitFor();
  });

  test("a list that is exactly full offers no more, and one with a row more does", async (page) => {
    await daemon.addDag("full", { schedule: "@daily", start_paused: true, tasks: QUICK });
    await daemon.run("backfill", "full", "--from", "2026-01-01", "--to", "2026-02-17", "--parallel", "4", "--wait");
    await signIn(page, "/dags/full");
    await rowsBecome(page, "Runs", 48);
    assert.equal(await link(page, "Older").count(), 0);
    await daemon.api<Run>("/dags/full/runs", {});
    await link(page, "Older").click();
    await rowsBecome(page, "Runs", 1);
    await page.getByRole("row", { name: /2026-01-01 00:00 UTC/ }).waitFor();

    const addActions = (first: number, last: number) =>
      daemon.sql(`INSERT INTO actions SELECT n, now(), 'me', 'pause', 'full', NULL, ''
        FROM generate_series(${first}, ${last}) n`);
    await addActions(1_000_001, 1_000_098);
    await link(page, "Activity").last().click();
    await rowsBecome(page, "Activity", 100);
    assert.equal(await link(page, "Older").count(), 0);
    await addActions(1_000_099, 1_000_099);
    await page.reload();
    await link(page, "Older").click();
    await rowsBecome(page, "Activity", 1);

    await daemon.sql(`INSERT INTO backfills (id, dag, first, last, total, started, parallel, params, cancelled, created_at, ended_at)
      SELECT 2000000 + n, 'full', now(), now(), 1, 0, 0, '{}', true, now(), now() FROM generate_series(1, 100) n`);
    assert.equal((await daemon.api<Backfill[]>("/dags/full/backfills")).length, 100);
    assert.equal((await daemon.api<Backfill[]>("/dags/full/backfills?limit=200")).length, 101);
  });

  test("a grid that lacks some of a run's tasks says so", async (page) => {
    const tasks = Object.fromEntries(
      Array.from({ length: 201 }, (_, at) => [`t${at}`, { approval: "Go on?", needs: at > 0 ? "t0" : [] }]),
    );
    await daemon.addDag("tall", { tasks });
    await daemon.trigger("tall");
    await signIn(page, "/dags/tall");
    await page.getByText("The grid has a run's first 200 tasks").waitFor();
  });
});
