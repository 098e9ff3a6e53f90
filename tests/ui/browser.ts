// What tests do in a page, in the same way for both browsers.

import assert from "node:assert/strict";
import { createServer, type IncomingHttpHeaders } from "node:http";
import { join } from "node:path";
import type { BrowserContextOptions, Locator, Page } from "playwright-core";
import { listen, until } from "./daemon";
import { BROWSER } from "./launcher";

/** Firefox takes only the size, and has a mouse all the same. */
export const PHONE: BrowserContextOptions = { viewport: { width: 360, height: 780 }, isMobile: true, hasTouch: true };
export const DARK: BrowserContextOptions = { colorScheme: "dark" };

/** Opens a page, and signs in when it asks for that. */
export async function signInAt(page: Page, url: string, token: string): Promise<void> {
  await page.goto(url);
  await page.getByLabel("Token").fill(token);
  await button(page, "Sign in").click();
  await button(page, "Sign out").waitFor();
}

/** Visits another server on the daemon's host, and stays on its page. */
export async function headersSentToAnotherPort(page: Page): Promise<IncomingHttpHeaders> {
  let headers: IncomingHttpHeaders | undefined;
  const server = createServer((request, response) => {
    headers ??= request.headers;
    response.setHeader("Content-Type", "text/html").end("<!doctype html>Another server");
  });
  try {
    await page.goto(`http://127.0.0.1:${await listen(server)}/`);
    assert(headers);
    return headers;
  } finally {
    server.closeAllConnections();
    server.close();
  }
}

export const button = (within: Page | Locator, name: string): Locator =>
  within.getByRole("button", { name, exact: true });
export const link = (within: Page | Locator, name: string): Locator => within.getByRole("link", { name, exact: true });

export const runBecomes = (page: Page, state: string): Promise<void> =>
  page.getByRole("status", { name: "State of the run" }).getByText(state).waitFor();

/** Waits until it can be seen without scrolling anything. */
export async function comesIntoView(target: Locator): Promise<void> {
  const isOnTop = (element: Element) => {
    const { left, top, width, height } = element.getBoundingClientRect();
    return element.contains(document.elementFromPoint(left + width / 2, top + height / 2));
  };
  await until(`${target.toString()} to come into view`, () => target.evaluate(isOnTop));
}

export async function assertFitsWidth(page: Page): Promise<void> {
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), page.viewportSize()?.width, page.url());
}

/** Saves the whole page as a picture to look at, if SCREENSHOTS names a folder. */
export async function screenshot(page: Page, name: string): Promise<void> {
  const folder = process.env.SCREENSHOTS;
  if (!folder) return;
  // Hiding the caret takes a style that the content security policy forbids.
  await page.screenshot({ path: join(folder, `${name}-${BROWSER}.png`), fullPage: true, caret: "initial" });
}
