// The forecast's timeline, and the report with its trends.

import assert from "node:assert/strict";
import { before } from "node:test";
import type { Locator } from "playwright-core";
import type { Forecast } from "../../src/ui/api/types";
import { button, link } from "./browser";
import { assertFitsScreens } from "./screens";
import { describePage } from "./suite";

const HOUR_MS = 3_600_000;

/** The place of a shape in its own units, with no stroke. */
const boxOf = (shape: Locator) =>
  shape.evaluate((element: SVGGraphicsElement) => {
    const { x, y, width } = element.getBBox();
    return { x, y, width };
  });

describePage(
  "the forecast and the report",
  ({ daemon, test, signIn }) => {
    const slot = new Date((Math.floor(Date.now() / HOUR_MS) + 6) * HOUR_MS);

    before(async () => {
      const nightly = { schedule: `0 ${slot.getUTCHours()} * * *`, timezone: "UTC" };
      const rows = "rows=$((1000 + DAGWARD_RUN * 7)); [[ $DAGWARD_RUN -le 5 ]] || rows=10";
      const dags = {
        collect: { ...nightly, name: "주문 수집", tasks: { fetch: { run: "true", shards: 6, pool: "database" } } },
        monthly: {
          name: "정산 보고서",
          after: "collect",
          due: "1h",
          timezone: "UTC",
          tasks: { write: { run: "true" } },
        },
        crawl: {
          name: "뉴스 수집",
          tags: ["web"],
          tasks: { get: { run: `${rows}; echo rows=$rows >> $DAGWARD_OUTPUT` } },
        },
        broken: { name: "환율", tasks: { fetch: { run: "echo 'Error: 서버가 응답하지 않습니다'; false" } } },
      };
      for (const [id, dag] of Object.entries(dags)) daemon.write(`${id}.yaml`, JSON.stringify(dag));
      await daemon.run("reload");
      for (let run = 1; run <= 9; run++) await daemon.run("trigger", "crawl", "--wait");
      await assert.rejects(daemon.run("trigger", "broken", "--wait"));
      await daemon.sql(`UPDATE attempts SET ended_at = ended_at - (10 - run) * interval '12h' WHERE run < 10;
        UPDATE attempts SET started_at = ended_at - interval '0.4s' * CASE WHEN run > 5 THEN 30 ELSE 1 END WHERE run < 10`);
    });

    test(
      "draws tomorrow against the workers and the pools",
      async (page) => {
        await signIn(page, "/forecast");
        await page.getByText("2 runs with 7 attempts").waitFor();
        await page.getByLabel("New tasks take").fill("40m");
        await page.keyboard.press("Enter");
        const pool = page.getByRole("listitem", { name: "pool database" });
        await pool.getByText("peak 2 of 2, full for 2h").waitFor();
        await assertFitsScreens(page, "forecast", pool.getByText("up to 4 waiting").first());
        assert.match(await page.getByRole("listitem", { name: "workers" }).innerText(), /peak 2 of 4, never full/);
        assert.match(await page.locator("main > p").innerText(), /Asia\/Seoul/);

        // A track is 1,000 wide for the 24 hours. The page's forecast began a moment before this one.
        const { from } = await daemon.api<Forecast>("/forecast");
        const hoursOf = (width: number) => (width * 24) / 1000;
        const runs = page.getByRole("region", { name: "Runs" }).getByRole("listitem");
        const collect = await boxOf(runs.filter({ hasText: "주문 수집" }).locator(".runs"));
        assert(Math.abs(hoursOf(collect.x) - (slot.getTime() - Date.parse(from)) / HOUR_MS) < 0.1, String(collect.x));
        assert.equal(hoursOf(collect.width).toFixed(1), "2.0");
        const wait = await boxOf(runs.filter({ hasText: "정산 보고서" }).locator(".held"));
        assert.equal(wait.x, collect.x);

        const late = await page.getByRole("region", { name: "Will miss their due" }).innerText();
        assert.match(late, new RegExp(`정산 보고서\\s+${slot.toISOString().slice(0, 13).replace("T", " ")}:00 UTC`));
        assert.match(late, /1h 40m/);

        await page.getByLabel("For", { exact: true }).fill("99d");
        await page.keyboard.press("Enter");
        await page.getByRole("alert").getByText("32d").waitFor();
      },
      { timezoneId: "Asia/Seoul" },
    );

    test("draws the report's trends from the values that the daemon has judged", async (page) => {
      await signIn(page, "/report");
      const slower = page.getByRole("region", { name: "Slower" });
      const fallen = page.getByRole("region", { name: "Outputs that fell" });
      await assertFitsScreens(page, "report", link(slower, "뉴스 수집"));
      await slower.getByText("400ms → 12s").waitFor();
      await fallen.getByText("1,014 → 10").waitFor();
      const heights = await Promise.all(
        (await slower.locator("circle").all()).map(async (dot) => (await boxOf(dot)).y),
      );
      assert.deepEqual(
        heights.map((height) => height < (heights[0] ?? 0)),
        [false, false, false, false, false, true, true, true, true],
      );
      assert.equal(await link(slower, "run 6").getAttribute("href"), "/runs/6/tasks/get");
      const failures = page.getByRole("region", { name: "Failed" });
      await failures.getByText("서버가 응답하지 않습니다").waitFor();

      await assert.rejects(daemon.run("trigger", "broken", "--wait"));
      await button(page, "Refresh").click();
      await failures.getByText("2 runs").waitFor();
      await page.getByLabel("Tag").selectOption("web");
      await failures.waitFor({ state: "detached" });
    });
  },
  { pools: { database: 2 } },
);
