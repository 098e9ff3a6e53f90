// The overview and the incidents.

import assert from "node:assert/strict";
import { afterEach } from "node:test";
import type { Locator, Page } from "playwright-core";
import type { Daemon, ListedIncident, Run } from "../../src/ui/api/types";
import { assertFitsWidth, button, comesIntoView, link, PHONE, screenshot } from "./browser";
import { until } from "./daemon";
import { describePage } from "./suite";

const waitFor = (file: string) => `until [ -e ${file} ]; do sleep 0.05; done`;

const rowOf = (page: Page, text: string) => page.locator(".incident", { hasText: text });
const getsFocus = (target: Locator) =>
  until("the focus", () => target.evaluate((element) => element === document.activeElement));

describePage(
  "the overview",
  ({ daemon, test, signIn }) => {
    const openIncidents = () => daemon.api<ListedIncident[]>("/incidents");
    const incidentOf = (dag: string) =>
      until(`an incident of ${dag}`, async () => (await openIncidents()).find((incident) => incident.dag === dag));

    /** Fails each DAG in turn with its own name as the cause, unless one cause is given for all. */
    async function fail(dags: string[], cause?: string): Promise<ListedIncident[]> {
      const incidents = [];
      for (const dag of dags) {
        const run = `[ -e ${dag}.mended ] || { echo 'Error: ${cause ?? `no ${dag}s are left`}'; exit 1; }`;
        daemon.write(`${dag}.yaml`, JSON.stringify({ tasks: { work: { run } } }));
        await daemon.api(`/dags/${dag}/runs`, {});
        incidents.push(await incidentOf(dag));
      }
      return incidents;
    }

    async function mendAll(): Promise<void> {
      for (const { dag } of await openIncidents()) {
        daemon.write(`${dag ?? ""}.mended`);
        await daemon.api(`/dags/${dag ?? ""}/runs`, {});
      }
      await until("all incidents to resolve", async () => (await openIncidents()).length === 0);
    }

    afterEach(mendAll);

    test("a DAG is running however many of its runs are queued", async (page) => {
      await daemon.addDag("crowded", { tasks: { work: { run: waitFor("uncrowded") } } });
      await daemon.addDag("quiet", { tasks: { work: { run: "true" } } });
      await Promise.all(Array.from({ length: 22 }, () => daemon.api<Run>("/dags/crowded/runs", {})));
      await signIn(page, "/");
      await button(page, "running 1").click();
      await link(page, "quiet").waitFor({ state: "hidden" });
      await link(page, "crowded").waitFor();
      daemon.write("uncrowded");
      await button(page, "running 0").waitFor();
    });

    test("a silence shows on the DAG and on its incident, and goes from open pages as it ends", async (page) => {
      await fail(["whistle"]);
      await signIn(page, "/");
      await button(rowOf(page, "whistle"), "Silence…").waitFor();
      await daemon.api("/dags/whistle/silence", { for: "1h" });
      const marks = [
        rowOf(page, "whistle").getByText(/silence ends in (1h|59m)/),
        page.getByRole("row", { name: /whistle/ }).getByText("silenced"),
      ];
      for (const mark of marks) await mark.waitFor();
      await daemon.api("/dags/whistle/silence", { for: "1s" });
      await button(rowOf(page, "whistle"), "Silence…").waitFor();
      for (const mark of marks) await mark.waitFor({ state: "hidden" });
    });

    test(
      "acked incidents leave room for an older critical one, and a phone shows its number",
      async (page) => {
        const [oldest, ...newer] = await fail(["apple", "pear", "plum", "grape", "melon", "lemon", "mango"]);
        assert(oldest);
        await signIn(page, "/");
        await link(page, "See 1 more").waitFor();
        assert.equal(await rowOf(page, "apple").count(), 0);
        for (const { id } of newer) await daemon.api(`/incidents/${id}/ack`, {});
        await rowOf(page, "apple").getByText(`#${oldest.id}`, { exact: true }).waitFor();
        await page.reload();
        await comesIntoView(page.locator(".incident").first().getByText(`#${oldest.id}`, { exact: true }));
        await assertFitsWidth(page);
        await screenshot(page, "overview-acked");
      },
      PHONE,
    );

    test("an ack by keyboard leaves the focus in its row, and the row in its place", async (page) => {
      await fail(["fork", "spoon", "ladle"]);
      await signIn(page, "/incidents");
      const open = page.getByRole("region", { name: "Open" });
      const row = open.locator(".incident", { hasText: "spoon" });
      await button(row, "Ack").focus();
      await page.keyboard.press("Enter");
      await row.getByText("acked").waitFor();
      await getsFocus(row.getByRole("link"));
      await page.keyboard.press("j");
      await getsFocus(open.getByRole("link", { name: "fork" }));

      // A row that goes hands the focus to its neighbour.
      daemon.write("fork.mended");
      await daemon.api("/dags/fork/runs", {});
      await getsFocus(row.getByRole("link"));
    });

    test("DAGs that fail by one cause are one row, whose ack leaves out a DAG that joins later", async (page) => {
      const cause = "the warehouse refuses connections";
      const [first] = await fail(["north", "south", "east"], cause);
      await signIn(page, "/");
      const open = page.getByRole("region", { name: "Open incidents" });
      const group = button(open, "3 DAGs failed by one cause");
      await group.waitFor();
      assert.equal(await open.locator(".incident", { hasText: cause }).count(), 1);
      assert.equal(
        await open.getByRole("link", { name: "runs of group" }).getAttribute("href"),
        `/runs?group=${first?.group ?? 0}`,
      );
      await group.click();
      await open.getByRole("list", { name: "Incidents of the group" }).getByRole("link", { name: "south" }).waitFor();
      await screenshot(page, "overview-group");

      // The click's requests are held until another DAG has joined, and one of those shown has recovered.
      let change: Promise<unknown> | undefined;
      await page.route("**/ack", async (route) => {
        await (change ??= fail(["west"], cause).then(async () => {
          daemon.write("east.mended");
          await daemon.run("trigger", "east", "--wait");
        }));
        await route.continue();
      });
      await button(open, "Ack 3").click();
      await page.getByRole("status").getByText("No reminders").waitFor();
      await open.getByText("2 acked").waitFor();
      await button(open, "Ack 1").waitFor();
      const acks = (await openIncidents()).map(({ dag, acked }) => [dag, acked]);
      assert.deepEqual(acks, [
        ["west", false],
        ["south", true],
        ["north", true],
      ]);

      await mendAll();
      await link(page, "Incidents").click();
      await button(page.getByRole("region", { name: "Resolved" }), "4 DAGs failed by one cause").waitFor();
      assert.equal((await daemon.api<ListedIncident[]>("/incidents?all=true&limit=2")).length, 2);
    });

    test("while the database is away, the workers and the incidents are still counted", async (page) => {
      await fail(["anchor"]);
      await daemon.addDag("long", {
        tasks: { one: { run: waitFor("one-done") }, two: { run: waitFor("two-done"), pool: "api" } },
      });
      await daemon.trigger("long");
      const busy = async () => (await daemon.api<Daemon>("/daemon")).workers_busy;
      await until("both tasks to run", async () => (await busy()) === 2);
      await signIn(page, "/");
      await daemon.withoutDatabase(async () => {
        await page.reload();
        const capacity = page.getByRole("list", { name: "Workers and pools in use" });
        await capacity.getByText("2/4").waitFor();
        await capacity.getByText("1/3").waitFor();
        await capacity.getByText(/Pools as of .* UTC/).waitFor();
        await link(page, "Incidents 1").waitFor();
        await page.getByRole("heading", { name: "1 open incident" }).waitFor();
        await screenshot(page, "overview-outage");
        daemon.write("one-done");
        await until("the end of a task to be counted", async () => (await busy()) === 1);
      });
      await rowOf(page, "anchor").waitFor();
      daemon.write("two-done");
    });

    test("Back returns to the overview where it was left, and a link to its top", async (page) => {
      for (let at = 100; at < 230; at++) daemon.write(`many-${at}.yaml`, "tasks: {work: {run: 'true'}}");
      await daemon.run("reload");
      await signIn(page, "/");
      const far = link(page, "many-215");
      await until("the list to grow", async () => {
        await page.evaluate(() => scrollTo(0, document.body.scrollHeight));
        return (await far.count()) > 0;
      });
      await far.evaluate((element) => element.scrollIntoView({ block: "center" }));
      const scroll = () => page.evaluate(() => Math.round(scrollY));
      const left = await scroll();
      assert(left > 3000);
      await far.click();
      await page.getByRole("heading", { name: "many-215" }).waitFor();
      await page.evaluate(() => history.back());
      await until("the scroll", async () => (await scroll()) === left);
      await comesIntoView(far);

      await far.click();
      await link(page, "Overview").click();
      await link(page, "many-100").waitFor();
      assert.deepEqual([await scroll(), await far.count()], [0, 0]);
    });
  },
  { pools: { api: 3 } },
);
