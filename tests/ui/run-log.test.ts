// The log on a run's page.

import assert from "node:assert/strict";
import type { Page } from "playwright-core";
import { taskPath } from "../../src/ui/api/urls";
import { button, comesIntoView, screenshot } from "./browser";
import { until } from "./daemon";
import { attemptLink, runOnce, shows, taskOf, timelineOf, waitFor } from "./run-panel";
import { describePage } from "./suite";

const MIB = 1024 * 1024;
/** About 2 MiB, so the start is not loaded at first. */
const MANY_LINES = "seq 300000";

const rowWith = (page: Page, text: string) => page.getByRole("log").getByText(text, { exact: true });
const searchOf = (page: Page) => page.getByRole("searchbox", { name: "Search the log" });
const tallyIs = (page: Page, tally: string) => page.getByLabel("Matches").getByText(tally, { exact: true }).waitFor();

/** By WCAG's formula. */
function contrastOf(colours: string[]): number {
  const linear = (level: number) => (level <= 0.04045 ? level / 12.92 : ((level + 0.055) / 1.055) ** 2.4);
  const luminances = colours.map((colour) => {
    const [red = 0, green = 0, blue = 0] = (colour.match(/\d+/g) ?? []).map((level) => linear(Number(level) / 255));
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
  });
  return Math.max(...luminances) / Math.min(...luminances);
}

describePage(
  "a log",
  ({ daemon, test, signIn }) => {
    test("a log that ends in a huge line shows its end, and a capped one counts only what it has", async (page) => {
      const run = await runOnce(daemon, "huge", {
        tasks: {
          line: { run: `echo first; head -c ${2 * MIB} /dev/zero | tr '\\0' x; echo ' the end'` },
          capped: { run: `yes 0123456789abcde | head -c ${24 * MIB}` },
        },
      });
      await signIn(page, taskPath(run, "line"));
      await comesIntoView(page.getByRole("log").getByText("the end"));

      await page.goto(taskPath(run, "capped"));
      await page.getByText("7 MiB come before this, and another 16 MiB were not kept").waitFor();
      await button(page, "Load them").click();
      await page.getByTitle("Download 8 MiB").waitFor();
    });

    test("the search, the full window and what was loaded outlast a change of attempt or task", async (page) => {
      const script = `echo "needle of $DAGWARD_TASK $DAGWARD_ATTEMPT"; ${MANY_LINES}; [ $DAGWARD_ATTEMPT = 2 ]`;
      const run = await runOnce(daemon, "kept", {
        tasks: { one: { run: script, retries: 1, retry_delay: "1ms" }, two: { run: "echo a needle; echo a needle" } },
      });
      await signIn(page, taskPath(run, "one"));
      await searchOf(page).fill("needle");
      await comesIntoView(rowWith(page, "needle of one 2"));
      await button(page, "Fill the window").click();
      await attemptLink(page, 1).click();
      await comesIntoView(rowWith(page, "needle of one 1"));
      await screenshot(page, "log-large");
      await button(page, "Back to the page").click();
      await timelineOf(page).getByRole("link", { name: /two/ }).click();
      await tallyIs(page, "1 of 2");

      let reads = 0;
      page.on("request", (request) => (reads += request.url().includes("/one/log") ? 1 : 0));
      await searchOf(page).fill("");
      await button(page, "Fill the window").click();
      await page.goBack();
      await shows(page, "one");
      await comesIntoView(rowWith(page, "needle of one 1"));
      await button(page, "Back to the page").waitFor();
      assert.equal(reads, 0);
    });

    test("a poll keeps the search and its focus, and does not replace a log that is being read", async (page) => {
      const script = [
        'echo "try $DAGWARD_ATTEMPT"; [ $DAGWARD_ATTEMPT = 1 ] || seq 200',
        waitFor("poll-$DAGWARD_ATTEMPT"),
        "[ $DAGWARD_ATTEMPT = 3 ]",
      ];
      await daemon.addDag("polls", { tasks: { look: { poll: "1s", run: script.join("\n") } } });
      const run = await daemon.trigger("polls");
      await signIn(page, `/runs/${run}`);
      await button(page, "Fill the window").click();
      await searchOf(page).fill("try");
      await tallyIs(page, "1 of 1");
      daemon.write("poll-1");
      await rowWith(page, "try 2").waitFor();
      await button(page, "Back to the page").waitFor();
      await page.keyboard.type(" 2");
      assert.equal(await searchOf(page).inputValue(), "try 2");

      await rowWith(page, "200").waitFor();
      await page.getByRole("log").press("Home");
      await until("the page to stay on the attempt", () => page.url().endsWith("attempt=2"));
      daemon.write("poll-2");
      daemon.write("poll-3");
      await attemptLink(page, 3).waitFor();
      await comesIntoView(rowWith(page, "try 2"));
    });

    test("every colour can be read on every other, and inverse swaps them", async (page) => {
      const sixteen = (first: number) => Array.from({ length: 16 }, (_, at) => first + at + (at < 8 ? 0 : 52));
      const backgrounds = [49, ...sixteen(40), "48;5;244", "48;2;255;0;0"];
      const colours = [39, ...sixteen(30), "38;5;17", "2;90", "7", "7;31"];
      const lines = backgrounds.map((back) => colours.map((code) => `\x1b[${back};${code}m Ab \x1b[m`).join(""));
      daemon.write("colours.txt", `${lines.join("\n")}\n\x1b[31mred\x1b[7minverse\x1b[27mback\x1b[m\n`);
      await signIn(page, `/runs/${await runOnce(daemon, "colours", { tasks: { show: { run: "cat colours.txt" } } })}`);
      await rowWith(page, "inverse").waitFor();
      const pairs = await page
        .getByRole("log")
        .locator(".row span span")
        .evaluateAll((spans) =>
          spans.map((span) => {
            const painted = span.style.backgroundColor ? span : (span.closest(".log") ?? span);
            return [getComputedStyle(span).color, getComputedStyle(painted).backgroundColor];
          }),
        );
      assert.equal(pairs.length, backgrounds.length * colours.length + 2);
      assert.deepEqual(
        pairs.filter((pair) => contrastOf(pair) < 4.5),
        [],
      );
      const [red, inverse, back] = pairs.slice(-3);
      assert.equal(inverse?.[1], red?.[0]);
      assert.deepEqual(back, red);
      await screenshot(page, "log-colours");
    });

    test("Home goes to the very start, and search sees through decomposed Korean and row breaks", async (page) => {
      daemon.write("start.txt", `the start\n${"한글 파일".normalize("NFD")}\n${"x".repeat(2043)} two words\n`);
      const run = await runOnce(daemon, "long", { tasks: { talk: { run: `cat start.txt; ${MANY_LINES}` } } });
      await signIn(page, `/runs/${run}`);
      await comesIntoView(rowWith(page, "300000"));
      await page.getByRole("log").press("Home");
      await comesIntoView(rowWith(page, "the start"));
      for (const text of ["한글", "two words"]) {
        await searchOf(page).fill(text);
        await tallyIs(page, "1 of 1");
        const marked = async () => (await page.locator("mark").allTextContents()).join("").normalize("NFC");
        await until(`${text} to be marked`, async () => (await marked()) === text);
      }
    });

    test("the line that fail_if_log_matches has matched is shown, however far from the end", async (page) => {
      const script = `trap '' TERM; seq 500; echo 'WARN quota is gone'; ${MANY_LINES}`;
      const run = await runOnce(daemon, "matched", { tasks: { load: { run: script, fail_if_log_matches: "^WARN" } } });
      assert(((await taskOf(daemon, run, "load")).attempts[0]?.log_bytes ?? 0) > MIB);
      await signIn(page, `/runs/${run}`);
      await comesIntoView(page.locator(".is-cause").getByText("WARN quota is gone"));
    });
  },
  { max_log_size: "8MiB" },
);
