// A plot says what the daemon says: of what is usual, of what is a drop, and of which run is the latest.

import assert from "node:assert/strict";
import type { Locator, Page } from "playwright-core";
import type { Backfill, DagPlots, HistoryRun, ListedIncident, Plot, Run } from "../../src/ui/api/types";
import { assertFitsWidth, button, PHONE, screenshot } from "./browser";
import { until } from "./daemon";
import { describePage } from "./suite";

/** It reports the number in the DAG's file, or else does as the word there says. */
const reporting = (dag: string) =>
  `read rows < ${dag}.rows; case $rows in fail) exit 1;; none) ;; *) echo rows=$rows >> $DAGWARD_OUTPUT;; esac`;

const figure = (page: Page, name: string) => page.getByRole("figure", { name, exact: true });
const headline = (plot: Locator, text: string) => plot.locator(".plot-value", { hasText: text }).waitFor();

describePage("plots", ({ daemon, test, signIn }) => {
  const endOf = (run: number) =>
    until(
      `run ${run} to end`,
      async () => (await daemon.api<{ ended: boolean }>(`/runs/${run}/progress?wait=1s`)).ended,
    );

  async function runWith(dag: string, rows: number | "fail" | "none", slot?: string): Promise<number> {
    daemon.write(`${dag}.rows`, `${rows}\n`);
    const { id } = await daemon.api<Run>(`/dags/${dag}/runs`, { slot });
    await endOf(id);
    return id;
  }

  async function plotOf(dag: string): Promise<Plot> {
    const [plot] = (await daemon.api<DagPlots>(`/dags/${dag}/plots`)).outputs.items;
    assert(plot);
    return plot;
  }

  test("a drop is in the very words of its incident, and failed runs are not in the median", async (page) => {
    const fetch = { run: reporting("drop"), expect: { rows: { max_drop: "40%" } } };
    await daemon.addDag("drop", { tasks: { fetch } });
    for (const rows of [600, 700, 800, 900, 1000, 1, 1400, 1500, 1600, 1700, 1800]) await runWith("drop", rows);
    const low = await runWith("drop", 500);
    const words = "58% below its usual 1200";
    const incidents = await daemon.api<ListedIncident[]>("/incidents");
    assert(incidents.some(({ cause }) => cause?.includes(words)));
    await signIn(page, "/dags/drop?view=plots");
    const plot = figure(page, "rows of fetch");
    await headline(plot, `500 run ${low}, failed`);
    await plot.getByText(words).waitFor();

    // The daemon remembers its ten values when their runs are gone.
    await daemon.sql(`DELETE FROM runs WHERE dag = 'drop' AND id < ${low - 2}`);
    assert.equal((await plotOf("drop")).points.at(-1)?.drop, words);

    // A mark accepts the lower level, and starts the median afresh.
    await daemon.api(`/runs/${low}/tasks/fetch/mark`, { state: "success" });
    await endOf(low);
    await headline(plot, `500 run ${low}`);
    await plot.getByText(words).waitFor({ state: "hidden" });
    await headline(plot, `480 run ${await runWith("drop", 480)}`);
    await plot.getByText("usually 500").waitFor();
  });

  test(
    "over weeks, a backfill and a retry take their own slots, and are not the latest value",
    async (page) => {
      const tasks = { fetch: { run: reporting("weeks") } };
      await daemon.addDag("weeks", { schedule: "0 3 * * *", timezone: "Asia/Seoul", start_paused: true, tasks });
      const runs = new Map<number, number>();
      for (let day = 1; day <= 28; day++) {
        const rows = day === 5 || day === 20 ? "fail" : day === 8 ? "none" : 1000 + 10 * day;
        const slot = `2026-03-${String(day).padStart(2, "0")}`;
        if (day < 12 || day > 15) runs.set(day, await runWith("weeks", rows, slot));
      }
      await daemon.sql("UPDATE runs SET trigger = 'schedule', repeats_slot = false WHERE dag = 'weeks'");
      daemon.write("weeks.rows", "70\n");
      const backfill = await daemon.ask<Backfill>(
        "backfill",
        "weeks",
        "--from",
        "2026-03-12",
        "--to",
        "2026-03-15",
        "--wait",
      );
      assert.equal(backfill.state, "success");
      const [retried = 0, latest = 0] = [runs.get(5), runs.get(28)];
      daemon.write("weeks.rows", "1050\n");
      await daemon.api(`/runs/${retried}/retry`, {});
      await endOf(retried);

      const { points, latest: named } = await plotOf("weeks");
      assert.equal(named, latest);
      assert.deepEqual(
        points.slice(3, 16).map(({ value }) => value),
        [1040, 1050, 1060, 1070, null, 1090, 1100, 1110, 70, 70, 70, 70, 1160],
      );
      assert.deepEqual(
        points.filter(({ drop }) => drop),
        [],
      );
      // The ten successes before the 28th are those from the 17th on, less the 20th.
      assert.equal(points.at(-1)?.usual, 1225);

      await signIn(page, "/dags/weeks?view=plots");
      const plot = figure(page, "rows of fetch");
      await headline(plot, `1,280 run ${latest}`);
      await plot.getByText("2026-03-28 03:00 Asia/Seoul").waitFor();
      await plot.getByText("usually 1,225").waitFor();
      await plot.getByText("Mar 1 03:00").waitFor();
      const counts = ["backfill", "failed", "no-value"].map((mark) => plot.locator(`.mark-${mark}`).count());
      assert.deepEqual(await Promise.all(counts), [4, 1, 1]);
      await screenshot(page, "plots-weeks");

      // The next run is compared with the retry's value, and with none of the backfill's.
      await runWith("weeks", 100, "2026-03-29");
      await plot.getByText("92% below its usual 1235").waitFor();
    },
    { timezoneId: "America/Los_Angeles" },
  );

  test("the headline follows the mouse and the keys, and then returns to the latest run", async (page) => {
    await daemon.addDag("point", { tasks: { fetch: { run: reporting("point") } } });
    const first = await runWith("point", 111);
    const empty = await runWith("point", "none");
    for (let repeat = 0; repeat < 3; repeat++) await runWith("point", 333);
    await signIn(page, "/dags/point?view=plots");
    const plot = figure(page, "rows of fetch");
    await plot.getByText("the same for 3 runs").waitFor();
    await plot.getByRole("group").hover({ position: { x: 5, y: 50 } });
    await headline(plot, `111 run ${first}`);
    await page.getByRole("heading", { name: "Outputs" }).hover();
    await headline(plot, "333");

    await plot.getByRole("group").focus();
    for (let press = 0; press < 3; press++) await page.keyboard.press("ArrowLeft");
    await headline(plot, `no value run ${empty}`);
    await page.getByLabel("Search plots").focus();
    await headline(plot, "333");
  });

  test(
    "every output has a plot, or is counted as left out",
    async (page) => {
      const run = (count: number) => `for n in $(seq -w ${count}); do echo out$n=$n; done >> $DAGWARD_OUTPUT`;
      await daemon.addDag("wide", { tasks: { many: { run: run(25) } } });
      await runWith("wide", 0);
      await signIn(page, "/dags/wide?view=plots");
      const outputs = page.getByRole("region", { name: "Outputs" });
      for (const shown of [12, 24]) {
        await outputs.getByText(`${shown} of 25`).waitFor();
        await button(outputs, "Show more").click();
      }
      await headline(figure(page, "out25 of many"), "25");
      assert.equal(await button(outputs, "Show more").count(), 0);
      await page.getByLabel("Search plots").fill("OUT23");
      await until("one plot", async () => (await page.getByRole("figure").count()) === 1);
      await figure(page, "out23 of many").waitFor();
      await assertFitsWidth(page);
      const [newest] = await daemon.api<HistoryRun[]>("/dags/wide/history");
      assert.equal(Object.keys(newest?.tasks[0]?.outputs ?? {}).length, 20);

      await daemon.addDag("wider", { tasks: { a: { run: run(700) }, b: { run: run(700) }, c: { run: run(700) } } });
      await runWith("wider", 0);
      await page.goto("/dags/wider?view=plots");
      await page.getByRole("alert").getByText("Left out: 100 outputs.").waitFor();
      await page.getByText("12 of 2,000").waitFor();
    },
    PHONE,
  );
});
