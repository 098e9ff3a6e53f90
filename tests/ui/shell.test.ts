// What is around every view: the sign-in, the header, the banners, the forms' refusals, and the activity.

import assert from "node:assert/strict";
import type { Page } from "playwright-core";
import type { Action } from "../../src/ui/api/types";
import { assertFitsWidth, button, comesIntoView, link, PHONE, screenshot, signInAt } from "./browser";
import { describePage } from "./suite";

const ANY_TASK = { work: { run: "true" } };

const header = (page: Page) => page.getByRole("banner");
const alert = (page: Page, text: string | RegExp) => page.getByRole("alert").getByText(text);

async function scrollToEnd(page: Page): Promise<void> {
  await page.evaluate(() => scrollTo(0, document.body.scrollHeight));
  assert((await page.evaluate(() => scrollY)) > 200, "the page is too short to scroll");
}

describePage("the shell", ({ daemon, test, signIn }) => {
  const newToken = (name: string) => daemon.run("token", "create", name, "--role", "operator");

  test("a sign-in in another tab changes the header, and the actions are recorded under that name", async (page) => {
    await daemon.addDag("shared", { schedule: "@yearly", tasks: ANY_TASK });
    await signInAt(page, "/dags/shared", await newToken("first"));
    await header(page).getByText("first").waitFor();
    const other = await page.context().newPage();
    await other.goto(await daemon.run("ui"));
    const name = await header(other).locator(".who span").innerText();
    await header(page).getByText(name).waitFor();
    await button(page, "Pause").click();
    await button(page, "Resume").waitFor();
    assert.equal((await daemon.api<Action[]>("/actions?dag=shared"))[0]?.actor, name);

    await button(other, "Sign out").click();
    await alert(page, "You have signed out in another tab").waitFor();
    await other.getByLabel("Token").waitFor();
    assert.equal(await other.getByRole("alert").count(), 0);
  });

  test("a tab that has not heard of another's sign-in does nothing under the new name", async (page) => {
    await daemon.addDag("unheard", { tasks: ANY_TASK });
    await page.addInitScript(() => addEventListener("storage", (event) => event.stopImmediatePropagation()));
    await signInAt(page, "/", await newToken("earlier"));
    await button(page, "Trigger unheard").click();
    // Reads would tell the tab too.
    await page.route("**/api/v1/{daemon,dags,incidents}{,\\?*}", () => undefined);
    const other = await page.context().newPage();
    await other.goto(await daemon.run("ui"));
    const name = await header(other).locator(".who span").innerText();
    await button(page.getByRole("dialog"), "Trigger").click();
    await alert(page, "so this was not done").waitFor();
    assert.equal(await page.locator(".who span").innerText(), name);
    assert.deepEqual(await daemon.api("/actions?dag=unheard"), []);
  });

  test("a sign-in that has been ended says why, also after a reload", async (page) => {
    await signInAt(page, "/", await newToken("leaver"));
    await daemon.run("token", "revoke", "leaver");
    await alert(page, "Your sign-in has ended: its token 'leaver' has been revoked.").waitFor();
    await page.reload();
    await alert(page, "its token 'leaver' has been revoked").waitFor();

    await signIn(page, "/");
    await daemon.run("ui", "--sign-out");
    await alert(page, "every browser has been signed out").waitFor();
  });

  test(
    "the header names who is signed in, and all its links fit a phone",
    async (page) => {
      const name = "the-person-who-is-on-call-during-the-night-shift-this-week";
      await signInAt(page, "/", await newToken(name));
      for (const width of [360, 780, 1000]) {
        await page.setViewportSize({ width, height: 780 });
        for (const part of [name, "Overview", "Incidents", "Activity"])
          await comesIntoView(header(page).getByText(part));
        for (const each of await header(page).getByRole("navigation").getByRole("link").all())
          await comesIntoView(each);
        await comesIntoView(button(page, "Sign out"));
        await assertFitsWidth(page);
        await screenshot(page, `header-${width}`);
      }
    },
    PHONE,
  );

  test(
    "each refused param is marked with its own mistake, and the first comes into view",
    async (page) => {
      const names = Array.from({ length: 11 }, (_, index) => `p${index}`);
      const params = Object.fromEntries(names.map((name) => [name, { default: "1", pattern: "[0-9]+" }]));
      await daemon.addDag("many", { schedule: "@yearly", params, tasks: ANY_TASK });
      await signIn(page, "/dags/many");
      await button(page, "Trigger…").click();
      const form = page.getByRole("dialog");
      const field = (name: string) => form.getByLabel(name, { exact: true });
      const marked = () =>
        form.locator("[aria-invalid=true]").evaluateAll((all) => all.map((each) => each.getAttribute("name")));
      await field("p1").fill("하나");
      await field("p9").fill("nine");
      await button(form, "Trigger").click();
      await comesIntoView(alert(page, "The param 'p1' is '하나'"));
      await screenshot(page, "refused-params");
      assert.deepEqual(await form.getByRole("alert").allInnerTexts(), [
        "The param 'p1' is '하나', and all of it must match '[0-9]+'.",
        "The param 'p9' is 'nine', and all of it must match '[0-9]+'.",
      ]);
      assert.deepEqual(await marked(), ["params.p1", "params.p9"]);
      assert(await field("p1").evaluate((element) => element === document.activeElement));
      await field("p1").fill("2");
      await alert(page, "'p1'").waitFor({ state: "hidden" });
      assert.deepEqual(await marked(), ["params.p9"]);

      // A refusal that is about no field comes into view too, though Enter sent the form from its top.
      await daemon.addDag("many", { schedule: "@yearly", params: { p0: "1" }, tasks: ANY_TASK });
      await field("p0").press("Enter");
      await comesIntoView(alert(page, "has no param 'p5'"));
      assert.equal(await form.getByRole("alert").locator("p").count(), 10);
    },
    PHONE,
  );

  test("a refused duration, number or cursor marks its field", async (page) => {
    await daemon.addDag("strict", {
      schedule: "@yearly",
      tasks: { work: { run: "true", cursor: { order: "number" } } },
    });
    await signIn(page, "/dags/strict?view=cursors");
    for (const [opener, label, submit] of [
      ["Silence…", "For", "Silence"],
      ["Set…", "Value", "Set cursor"],
      ["Backfill…", "Runs at once", undefined],
    ] as const) {
      await button(page, opener).click();
      const field = page.getByRole("dialog").getByLabel(label, { exact: true });
      await field.fill("plenty");
      if (submit) await button(page, submit).click();
      await field.and(page.locator("[aria-invalid=true]")).waitFor();
      assert.equal(await page.getByRole("dialog").getByRole("alert").count(), 1);
      await button(page, "Close").click();
    }
  });

  test("the activity has reloads, tests of alerts, and the value that a cursor was given", async (page) => {
    await daemon.addDag("noted", { tasks: { work: { run: "true", cursor: { initial: "7" } } } });
    await signIn(page, "/activity");
    await daemon.api("/daemon/reload", {});
    await daemon.api("/alerts/test", { channel: "hook" });
    await daemon.api("/dags/noted/cursor/set", { value: "마흔둘" });
    await daemon.api("/dags/noted/cursor/reset", {});
    for (const deed of ["reload", "alert test.*hook", "cursor set.*work to '마흔둘'", "cursor reset.*work to '7'"]) {
      await page.getByRole("row", { name: new RegExp(`on-call.*${deed}`) }).waitFor();
    }
    await page.getByRole("cell", { name: / UTC$/ }).first().waitFor();
  });

  test("a full page of activity leads to no empty one", async (page) => {
    await daemon.addDag("busy", { tasks: ANY_TASK });
    const silence = () => daemon.api("/dags/busy/silence", { for: "1h" });
    for (let count = 0; count < 100; count++) await silence();
    await signIn(page, "/dags/busy?view=activity");
    await page.getByRole("row").nth(100).waitFor();
    assert.equal(await link(page, "Older").count(), 0);
    await silence();
    await link(page, "Older").click();
    await page.getByRole("row").nth(2).waitFor({ state: "detached" });
    await page.getByRole("row", { name: /silence/ }).waitFor();
  });

  test(
    "a read that fails after the first says so over the old rows, until it works again",
    async (page) => {
      await daemon.addDag("aging", { tasks: ANY_TASK });
      for (let count = 0; count < 30; count++) await daemon.api("/dags/aging/silence", { for: "1h" });
      await signIn(page, "/dags/aging?view=activity");
      await page.getByRole("row").nth(30).waitFor();
      await scrollToEnd(page);
      // A proxy answers so for a daemon that is too slow.
      await page.route("**/api/v1/actions?*", (route) => route.fulfill({ status: 504, body: "Gateway Time-out" }));
      await daemon.api("/dags/aging/silence", { for: "2h" });
      await comesIntoView(alert(page, /Part of this page has not been updated since .* UTC/));
      await alert(page, "The server answered with HTTP 504.").waitFor();
      assert.equal(await page.getByRole("row").count(), 31);
      await screenshot(page, "failing-read");
      await page.unrouteAll();
      await alert(page, "Part of this page").waitFor({ state: "hidden" });
      await page.getByRole("row", { name: /silence.*2h/ }).waitFor();
    },
    { viewport: { width: 1280, height: 500 } },
  );

  test(
    "the banner of an outage stays in view, and a preview that failed comes once the database is back",
    async (page) => {
      await daemon.addDag("outage", { schedule: "@yearly", tasks: ANY_TASK });
      for (let count = 0; count < 30; count++) await daemon.api("/dags/outage/silence", { for: "1h" });
      await signIn(page, "/dags/outage?view=activity");
      await page.getByRole("row").nth(29).waitFor();
      await scrollToEnd(page);
      const preview = page.getByRole("status", { name: "Preview" });
      await daemon.withoutDatabase(async () => {
        await comesIntoView(alert(page, "The database is away."));
        await screenshot(page, "outage");
        await button(page, "Backfill…").click();
        await page.getByLabel("From", { exact: true }).fill("2020-01-01");
        await page.getByLabel("To", { exact: true }).fill("2021-01-01");
        await preview.getByText("The page keeps trying.").waitFor();
      });
      await preview.getByText("2 runs").waitFor();
      await alert(page, "The database is away.").waitFor({ state: "hidden" });
    },
    PHONE,
  );
});
