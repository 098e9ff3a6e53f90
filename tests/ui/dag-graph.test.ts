// The graph of DAGs, and which of them hold up others.

import assert from "node:assert/strict";
import { before, it } from "node:test";
import type { DagLinks } from "../../src/ui/api/types";
import { comesIntoView, link } from "./browser";
import { until } from "./daemon";
import { assertFitsScreens } from "./screens";
import { describePage } from "./suite";

const QUICK = { work: { run: "true" } };
const LATE = Array.from({ length: 20 }, (_, at) => `region${at}`);

describePage("the graph of DAGs", ({ daemon, test, signIn }) => {
  const holdUps = async () =>
    (await daemon.api<DagLinks>("/graph")).hold_ups.map(({ dag, held, late }) => `${dag} ${held.length} ${late}`);

  before(async () => {
    const dags: Record<string, object> = {
      exchange: { name: "환율", schedule: "@yearly", tasks: QUICK },
      orders: { name: "주문 수집", schedule: "@yearly", tasks: { work: { run: "test -e mended" } } },
      total: { name: "전국 합계", after: ["exchange", "region0", "region1"], tasks: QUICK },
      caller: { name: "월말 정산", tasks: { work: { dag: "callee" } } },
      callee: { name: "메일 발송", tasks: { work: { run: "test ! -e spoilt" } } },
      slow: { schedule: "@yearly", tasks: { work: { approval: "Go?" } } },
      after_slow: { after: "slow", due: "1s", tasks: QUICK },
      alone: { tasks: QUICK },
    };
    // The upstream that is well comes first in each `after`, and must not be taken for the reason.
    for (const [at, id] of LATE.entries())
      dags[id] = {
        name: `지역 통계 ${at}`,
        after: at < 2 ? ["exchange", "orders"] : "orders",
        due: "1s",
        tasks: QUICK,
      };
    for (const [id, dag] of Object.entries(dags)) daemon.write(`${id}.yaml`, JSON.stringify(dag));
    await daemon.run("reload");
    await daemon.run("trigger", "exchange", "--wait");
    await assert.rejects(daemon.run("trigger", "orders", "--wait"));
    await daemon.trigger("slow");
    // A DAG owes only the slots since it was first seen.
    await daemon.seed("UPDATE dags SET watched_since = now() - interval '2 years'");
    await until("the DAGs to be late", async () => (await holdUps())[0] === "orders 21 20");
  });

  void it("traces a wait to the DAG in trouble, to a slow one, or to a callee", async () => {
    assert.deepEqual(await holdUps(), ["orders 21 20", "slow 1 1"]);
    const { dags } = await daemon.api<DagLinks>("/graph");
    assert.deepEqual(dags.find((dag) => dag.id === "region0")?.held_by, ["orders"]);
    assert(!dags.some((dag) => dag.id === "alone"));

    daemon.write("spoilt");
    await assert.rejects(daemon.run("trigger", "caller", "--wait"));
    assert.deepEqual(await holdUps(), ["orders 21 20", "slow 1 1", "callee 1 0"]);
  });

  test("puts the one failing upstream of twenty late DAGs first, and follows its mending", async (page) => {
    await signIn(page, "/graph");
    const firstRow = page.getByRole("region", { name: "Holding up others" }).locator("tbody tr").first();
    const node = link(page, "주문 수집: failing");
    await assertFitsScreens(page, "graph", node);
    assert.match(await firstRow.innerText(), /주문 수집\s+failing\s+21 DAGs\s*, 20 late/);
    await comesIntoView(node);
    const group = page.locator(".dag-graph").first();
    assert.equal(await group.locator("a", { hasText: "late" }).count(), 20);
    assert.equal(await group.locator(".holds").count(), 22);
    assert.equal(await page.locator(".dag-graph .call").count(), 1);

    await page.getByLabel("Search DAGs").fill("메일");
    await node.waitFor({ state: "detached" });
    await page.getByRole("link", { name: "월말 정산" }).waitFor();
    await page.getByLabel("Search DAGs").fill("");

    await link(page, "지역 통계 0: late, needs 환율, 주문 수집").click();
    const around = page.getByRole("region", { name: "Around 지역 통계 0" });
    await assertFitsScreens(page, "graph-around", page.getByRole("region", { name: "Why" }).getByRole("list"));
    assert.equal(await around.locator(".node").count(), 4);

    daemon.write("mended");
    await daemon.trigger("orders");
    await link(around, "지역 통계 0: ok, needs 환율, 주문 수집").waitFor();
    await until("the hold-up to end", async () => (await around.locator(".dag-graph .holds").count()) === 0);
  });
});
