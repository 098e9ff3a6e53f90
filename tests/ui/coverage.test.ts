// The table of DAGs by days, and the calendar of one DAG.

import assert from "node:assert/strict";
import { before, it } from "node:test";
import type { Locator } from "playwright-core";
import type { Backfill, CoverageTable, DagDays } from "../../src/ui/api/types";
import { button, link, screenshot, signInAt } from "./browser";
import { until } from "./daemon";
import { assertFitsScreens } from "./screens";
import { describePage } from "./suite";

const GATED = { work: { run: "until test -e open; do sleep 0.05; done" } };
const QUICK = { work: { run: "true" } };

/** A span runs from just after its start up to its end, which is its last slot. */
const SPANS = [
  // 03:00 in Seoul is still the day before in UTC.
  ["orders", "2026-01-04 03:00+09", "2026-01-11 03:00+09", "done"],
  ["orders", "2026-01-11 03:00+09", "2026-01-13 03:00+09", "failed"],
  ["orders", "2026-01-13 03:00+09", "2026-01-20 03:00+09", "done"],
  ["orders", "2026-01-20 03:00+09", "2026-01-21 03:00+09", "missed"],
  ["orders", "2026-01-21 03:00+09", "2026-01-31 03:00+09", "done"],
  ["stats", "2026-01-04 03:00+09", "2026-01-11 03:00+09", "done"],
  ["stats", "2026-01-11 03:00+09", "2026-01-13 03:00+09", "upstream"],
  ["stats", "2026-01-13 03:00+09", "2026-01-31 03:00+09", "done"],
  // 2 November 2025 has 25 hours in New York, and its last slot is a gap.
  ["hourly", "2025-10-30 14:00-04", "2025-11-02 22:00-05", "done"],
  ["hourly", "2025-11-02 22:00-05", "2025-11-02 23:00-05", "cancelled"],
  ["hourly", "2025-11-02 23:00-05", "2025-11-04 10:00-05", "done"],
  ["hourly", "2025-11-04 10:00-05", "2025-11-04 12:00-05", "accepted"],
  ["hourly", "2025-11-04 12:00-05", "2026-01-31 23:00-05", "done"],
  // A Friday and the Monday after it.
  ["weekdays", "2026-01-02 09:00Z", "2026-01-22 09:00Z", "done"],
  ["weekdays", "2026-01-22 09:00Z", "2026-01-23 09:00Z", "failed"],
  ["weekdays", "2026-01-23 09:00Z", "2026-01-26 09:00Z", "skipped"],
  ["weekdays", "2026-01-26 09:00Z", "2026-01-30 09:00Z", "done"],
];

const dayOf = (within: Locator, meaning: string): Locator => within.getByTitle(meaning, { exact: true });

describePage("coverage", ({ daemon, test, signIn }) => {
  before(async () => {
    const paused = { start_paused: true, tasks: QUICK };
    const dags = {
      orders: {
        ...paused,
        name: "주문 수집",
        schedule: "0 3 * * *",
        timezone: "Asia/Seoul",
        tags: ["판매"],
        tasks: GATED,
      },
      stats: { name: "일별 매출 통계와 지역별 집계 보고서", after: "orders", timezone: "Asia/Seoul", tasks: QUICK },
      hourly: { ...paused, schedule: "@hourly", timezone: "America/New_York" },
      weekdays: { ...paused, schedule: "0 9 * * 1-5", timezone: "UTC", tasks: { work: { run: "true", cursor: {} } } },
      manual: { tasks: QUICK },
    };
    for (const [id, dag] of Object.entries(dags)) daemon.write(`${id}.yaml`, JSON.stringify(dag));
    await daemon.run("reload");
    const rows = SPANS.map((span) => `('${span.join("', '")}')`).join(", ");
    await daemon.seed(`INSERT INTO spans (dag, span_start, span_end, state) VALUES ${rows}`);
  });

  async function daysOf(query: string): Promise<DagDays> {
    const [dag] = (await daemon.api<CoverageTable>(`/coverage?${query}`)).dags;
    assert(dag);
    return dag;
  }

  void it("gives each day the state of its slots in the DAG's zone", async () => {
    const hourly = await daysOf("dag=hourly&to=2025-11-05&days=8");
    assert.deepEqual(hourly.days, ["not_run", "partial", "done", "done", "cancelled", "done", "accepted", "done"]);
    const slot = "2025-11-03T04:00:00.000000Z";
    assert.deepEqual(hourly.gaps, [{ first_day: 4, last_day: 4, from: slot, to: slot }]);

    const weekdays = await daysOf("dag=weekdays&to=2026-01-27&days=6");
    assert.deepEqual(weekdays.days, ["done", "failed", "no_slot", "no_slot", "skipped", "done"]);
    assert.deepEqual(weekdays.gaps, [
      { first_day: 1, last_day: 4, from: "2026-01-23T09:00:00.000000Z", to: "2026-01-26T09:00:00.000000Z" },
    ]);

    const cut = await daysOf("dag=orders&to=2026-01-12&days=1");
    assert.deepEqual([cut.gaps[0]?.from, cut.gaps[0]?.to], Array(2).fill("2026-01-11T18:00:00.000000Z"));
    assert.deepEqual((await daysOf("dag=orders&to=2999-01-01&days=1")).days, ["upcoming"]);
    const { dates, dags } = await daemon.api<CoverageTable>("/coverage");
    assert.equal(dates.at(-1), dags.find((dag) => dag.id === "orders")?.today);
    for (const query of ["to=2026-02-30", "to=tomorrow", "to=0001-01-01", "days=0", "days=401"])
      assert.equal((await daemon.request(`/coverage?${query}`)).status, 400, query);
    assert.equal((await daemon.request("/coverage?dag=none")).status, 404);
  });

  test("shows a viewer the gaps first, and offers no backfill", async (page) => {
    await signInAt(page, "/coverage?to=2026-01-31", await daemon.run("token", "create", "looks", "--role", "viewer"));
    const table = page.getByRole("region", { name: "DAGs by days" });
    await dayOf(table, "2026-01-12: gap: failed").waitFor();
    const names = await table.locator("[data-row]").allInnerTexts();
    assert.deepEqual(names, ["weekdays", "주문 수집", "일별 매출 통계와 지역별 집계 보고서", "hourly"]);
    assert.equal(await table.getByRole("button").count(), 0);
    await assertFitsScreens(page, "coverage", link(table, "주문 수집"));

    await page.getByLabel("Tag").selectOption("판매");
    await link(table, "hourly").waitFor({ state: "detached" });
    await link(page, "Earlier").click();
    await page.getByText("2025-11-09 to 2025-12-20").waitFor();
    assert.equal(new URL(page.url()).searchParams.get("tag"), "판매");
  });

  test(
    "backfills a gap with its downstream in two clicks, and shows that as it happens",
    async (page) => {
      await signIn(page, "/coverage?to=2026-01-31");
      const orders = page.getByRole("listitem", { name: "주문 수집" });
      const stats = page.getByRole("listitem", { name: "일별 매출" });
      await button(page, "Backfill 주문 수집, 2026-01-12 to 2026-01-13").click();
      await page.getByRole("status", { name: "Preview" }).getByText("stats").waitFor();
      await page.getByRole("dialog").getByText("2026-01-13 03:00 Asia/Seoul").first().waitFor();
      await screenshot(page, "coverage-dialog");
      await button(page, "Start 4 runs").click();

      // The second slot has no run yet, and must not invite another backfill meanwhile.
      await dayOf(orders, "2026-01-13: under way").waitFor();
      daemon.write("open");
      await dayOf(stats, "2026-01-13: done").waitFor();
      await dayOf(orders, "2026-01-12: done").waitFor();
      await dayOf(orders, "2026-01-21: gap: missed").waitFor();
      const backfills = await daemon.api<Backfill[]>("/dags/orders/backfills");
      assert.deepEqual(
        backfills.map((backfill) => backfill.total),
        [2],
      );
    },
    { timezoneId: "America/Los_Angeles" },
  );

  test("shows a DAG's months, and asks before it backfills without cursors", async (page) => {
    await signIn(page, "/dags/weekdays?view=coverage&to=2026-01-31");
    const january = page.getByRole("region", { name: "January 2026" });
    await assertFitsScreens(page, "calendar", dayOf(january, "2026-01-22: done"));
    const leftOf = async (meaning: string) => (await dayOf(january, meaning).boundingBox())?.x;
    assert.equal(await leftOf("2026-01-05: done"), await leftOf("2026-01-26: gap: skipped"));
    assert.equal(await leftOf("2026-01-01: no run"), await leftOf("2026-01-22: done"));

    await button(january, "Backfill 2026-01-26: gap: skipped").click();
    await button(page, "Start 2 runs").click();
    await page.getByLabel("Run without cursors").check();
    await button(page, "Start 2 runs").click();
    await dayOf(january, "2026-01-23: done").waitFor();
    await until(
      "the list of gaps to go",
      async () => (await page.getByRole("region", { name: "Stretches of gaps" }).count()) === 0,
    );

    await page.goto("/dags/manual?view=coverage");
    await page.getByText("It has no slots").waitFor();
  });
});
