// A file of tests that share one daemon and one browser.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { after, before, describe, it } from "node:test";
import type { BrowserContext, BrowserContextOptions, Locator, Page } from "playwright-core";
import { signInAt } from "./browser";
import { Daemon, PATIENCE_MS } from "./daemon";
import { findBrowser } from "./launcher";

/** For a screenshot, Firefox's driver tries to add this style. The policy blocks it, and the report names its hash. */
const DRIVERS_STYLE = createHash("sha256").update("body {}").digest("base64");

type Steps = (page: Page) => Promise<void>;

export interface Suite {
  /** It runs by the time of the first test, or of a `before` hook. */
  daemon: Daemon;
  /** Its tab is new, in UTC, and not signed in. It fails if a script throws, or breaks the content security policy. */
  test: (name: string, steps: Steps, options?: BrowserContextOptions) => void;
  /** Opens a page as the operator `on-call`. */
  signIn: (page: Page, url: string) => Promise<void>;
  /** Clicks, and gives the text of the file that this saves. */
  download: (target: Locator) => Promise<string>;
}

async function visit(context: BrowserContext, steps: Steps): Promise<void> {
  context.setDefaultTimeout(PATIENCE_MS);
  const faults: string[] = [];
  // Firefox reports a breach of the policy as an error, and Chromium as a message.
  context.on("weberror", (fault) => faults.push(String(fault.error())));
  context.on("console", (message) => {
    if (message.text().includes("Content Security Policy")) faults.push(message.text());
  });
  const page = await context.newPage();
  try {
    await steps(page);
    assert.deepEqual(
      faults.filter((fault) => !fault.includes(DRIVERS_STYLE)),
      [],
    );
  } catch (error) {
    console.error(`${page.url()} shows:\n${await page.locator("body").innerText()}`, faults);
    throw error;
  } finally {
    await context.close();
  }
}

/** `settings` are added to the daemon's configuration. With ONLY set, only the tests whose names hold that text run. */
export function describePage(title: string, define: (suite: Suite) => void, settings: object = {}): void {
  const browser = findBrowser();
  const daemon = new Daemon();
  void describe(title, () => {
    before(() => daemon.create(settings));
    after(() => Promise.all([daemon.destroy(), browser.close()]));
    define({
      daemon,
      test(name, steps, options = {}) {
        if (!name.includes(process.env.ONLY ?? "")) return;
        void it(name, async () =>
          visit(await browser.newContext({ baseURL: daemon.url, timezoneId: "UTC", ...options }), steps),
        );
      },
      signIn: (page, url) => signInAt(page, url, daemon.operator),
      download: (target) => browser.download(target),
    });
  });
}
