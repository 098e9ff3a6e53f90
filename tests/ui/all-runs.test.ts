// The runs of all DAGs: their selectors, the bulk retry and the search in logs.

import assert from "node:assert/strict";
import { before, it } from "node:test";
import type { Page } from "playwright-core";
import type { RetryOutcome, Run } from "../../src/ui/api/types";
import { button, link, screenshot } from "./browser";
import { until } from "./daemon";
import { assertFitsScreens } from "./screens";
import { describePage } from "./suite";

const failing = (error: string, flag: string) => ({ work: { run: `echo 'Error: ${error}'; test -e ${flag}` } });

async function listsRuns(page: Page, ids: number[]): Promise<void> {
  const rows = page.getByRole("region", { name: "Runs" }).locator("[data-row]");
  const wanted = ids.map((id) => `Run ${id}`).join();
  await until(`the list to be ${wanted}`, async () => (await rows.allInnerTexts()).join() === wanted);
}

describePage("the runs of all DAGs", ({ daemon, test, signIn }) => {
  async function fail(dag: string, ...options: string[]): Promise<number> {
    const id = await daemon.trigger(dag, ...options);
    await assert.rejects(daemon.run("wait", String(id)));
    return id;
  }
  const retriesOf = async (run: number) =>
    Number(await daemon.sql(`SELECT count(*) FROM actions WHERE verb = 'retry' AND run = ${run}`));

  before(async () => {
    const daily = { schedule: "0 3 * * *", timezone: "Asia/Seoul", start_paused: true };
    const dags = {
      orders: {
        ...daily,
        name: "주문 수집",
        tags: ["etl"],
        owner: "데이터팀",
        tasks: failing("토큰이 없습니다", "etl"),
      },
      refunds: { name: "환불", tags: ["etl"], owner: "web", cumulative: true, tasks: failing("no table", "etl") },
      chatty: { owner: "web", tasks: { work: { run: "seq -f 'line %g <b>' 250" } } },
      never: { tasks: failing("always", "never") },
      caller: { tags: ["calls"], tasks: { work: { dag: "callee" } } },
      callee: { tags: ["calls"], tasks: failing("callee", "calls") },
      since: { tasks: { work: { run: "test -e since; echo $DAGWARD_SINCE" } } },
    };
    for (const [id, dag] of Object.entries(dags)) daemon.write(`${id}.yaml`, JSON.stringify(dag));
    await daemon.run("reload");
    await fail("orders", "--slot", "2026-01-12");
    await fail("refunds");
    await fail("refunds");
    await daemon.run("trigger", "chatty", "--wait");
    await fail("orders", "--slot", "2026-01-13");
  });

  test("chooses runs by the selectors in the URL, and keeps what is being typed", async (page) => {
    await signIn(page, "/runs");
    await assertFitsScreens(page, "runs", page.getByText("2026-01-12 03:00 Asia/Seoul"));
    await listsRuns(page, [5, 4, 3, 2, 1]);
    await page.getByLabel("Owner").selectOption("web");
    await listsRuns(page, [4, 3, 2]);
    await page.getByLabel("Only failed").check();
    await listsRuns(page, [3, 2]);
    assert.equal(new URL(page.url()).search, "?owner=web&failed=true");

    await page.goto("/runs?tag=etl&since=1h&cause=토큰");
    await listsRuns(page, [5, 1]);
    await page.getByLabel("Since").fill("soon");
    await page.keyboard.press("Enter");
    await page.getByRole("alert").getByText("must be a duration").waitFor();
    await link(page, "Clear").click();
    await page.getByLabel("Cause").fill("half a wo");
    await daemon.run("trigger", "chatty", "--wait");
    await listsRuns(page, [6, 5, 4, 3, 2, 1]);
    assert.equal(await page.getByLabel("Cause").inputValue(), "half a wo");

    await page.goto("/runs?group=999");
    await page.getByText("No run matches").waitFor();
  });

  test("searches the logs of the chosen runs, a part at a time", async (page) => {
    await signIn(page, "/runs?view=logs&tag=etl");
    const found = page.getByRole("region", { name: "Matching lines" });
    await page.getByLabel("Pattern").fill("토큰|line");
    await page.keyboard.press("Enter");
    await found.getByText("4 logs searched. No other log is left.").waitFor();
    await assertFitsScreens(page, "log-search", link(found, "주문 수집 · run 1 · work"));
    assert.deepEqual(await found.locator("code").allInnerTexts(), Array(2).fill("Error: 토큰이 없습니다"));

    await page.goto("/runs?view=logs&dag=chatty&grep=line");
    await found.getByRole("heading", { name: "200 matching lines" }).waitFor();
    await button(found, "Search on").click();
    await found.locator("li").nth(249).getByText("line 250 <b>").waitFor();
    await page.getByLabel("Pattern").fill("(");
    await page.keyboard.press("Enter");
    await page.getByRole("alert").waitFor();
  });

  test("retries exactly the runs that were shown, once, and says what became of each", async (page) => {
    await signIn(page, "/runs?tag=etl&failed=true");
    await button(page, "Retry 4 failed runs…").click();
    await page.getByRole("dialog").getByText("3 to be retried, 1 unchanged").waitFor();
    await screenshot(page, "bulk-retry-dialog");

    // Behind the dialog, another run fails, and somebody else retries one that then fails again.
    const unseen = await fail("orders", "--slot", "2026-01-14");
    await assert.rejects(daemon.run("retry", "5", "--wait"));
    daemon.write("etl");
    await button(page, "Retry 3 runs").click();
    const result = page.getByRole("region", { name: "Result of the retry" });
    await result.getByRole("heading", { name: "2 retried, 2 unchanged" }).waitFor();
    assert.deepEqual(
      (await result.getByRole("listitem").allInnerTexts()).map((text) => text.trim()),
      [
        "Run 1 of 주문 수집: retried",
        "Run 3 of 환불: retried",
        "Run 5 of 주문 수집: unchanged; it has changed meanwhile, and its state is failed",
        "Run 2 of 환불: unchanged; the later run 3 takes over its work",
      ],
    );
    await listsRuns(page, [unseen, 5, 2]);
    await screenshot(page, "bulk-retry-result");
    assert.deepEqual(await Promise.all([1, 2, 3, 5, unseen].map(retriesOf)), [1, 0, 1, 1, 0]);
  });

  async function requestFor(...ids: number[]) {
    const runs = await Promise.all(ids.map((id) => daemon.api<Run>(`/runs/${id}`)));
    return { runs: Object.fromEntries(runs.map((run) => [run.id, run.ended_at])) };
  }
  const send = async (body: object) =>
    (await daemon.api<RetryOutcome[]>("/retries", body)).map(({ run, result, why }) => `${run} ${why ?? result}`);

  void it("retries a run once, however often the same request comes", async () => {
    const run = await fail("never");
    const body = await requestFor(run);
    const answers = await Promise.all([send(body), send(body), send(body)]);
    assert.deepEqual(answers.flat().sort(), [`${run} changed`, `${run} changed`, `${run} retried`]);
    await assert.rejects(daemon.run("wait", String(run)));
    assert.deepEqual(await send(body), [`${run} changed`]);
    assert.equal(await retriesOf(run), 1);

    assert.deepEqual(await send({ runs: { ...(await requestFor(4)).runs, 999: "" } }), [
      "4 not_failed",
      "999 not_allowed",
    ]);
    for (const runs of [{}, { x: "" }, { 1: "yesterday" }, [1]])
      assert.equal((await daemon.request("/retries", { runs })).status, 400, JSON.stringify(runs));
  });

  void it("retries a called run through its caller, and leaves what has been made good", async () => {
    const caller = await fail("caller");
    daemon.write("calls");
    assert.deepEqual(await send(await requestFor(caller, caller + 1)), [`${caller} retried`, `${caller + 1} changed`]);

    await daemon.run("trigger", "orders", "--slot", "2026-01-13", "--wait");
    assert.deepEqual(await send(await requestFor(5)), ["5 made_good"]);
  });

  void it("gives the command the same order and the same reasons", async () => {
    const [older, newer] = [await fail("since"), await fail("since")];
    daemon.write("since");
    const printed = await daemon.run("retry", "since", "--failed", "--wait");
    assert.deepEqual(printed.split("\n"), [
      `run ${newer} of since: retried`,
      `run ${older} of since: unchanged; the later run ${newer} takes over its work`,
      `run ${newer} of since has ended as success`,
      "",
      "2 failed runs: 1 retried, 1 unchanged",
    ]);
  });
});
