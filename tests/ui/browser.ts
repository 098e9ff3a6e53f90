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
  const [needed, visible] = await page.evaluate(
    () => [document.documentElement.scrollWidth, document.documentElement.clientWidth] as const,
  );
  // Firefox's scroll bar takes some of the width.
  assert.equal(needed, Math.min(visible, page.viewportSize()?.width ?? 0), page.url());
}

/** Replaces a field's text at one stroke. In Firefox `fill` types it, and so presses Enter for a line break. */
export async function paste(field: Locator, text: string): Promise<void> {
  await field.evaluate((element: HTMLTextAreaElement, pasted) => {
    element.setRangeText(pasted, 0, element.value.length);
    element.dispatchEvent(new InputEvent("input", { inputType: "insertFromPaste", bubbles: true }));
  }, text);
}

/** The next POST to the path reaches the daemon, but its answer does not reach the page. */
export async function loseNextAnswer(page: Page, path: string): Promise<void> {
  await page.evaluate((end) => {
    const realFetch = window.fetch.bind(window);
    window.fetch = async (url, init) => {
      const response = await realFetch(url, init);
      if (init?.method !== "POST" || !new URL(response.url).pathname.endsWith(end)) return response;
      window.fetch = realFetch;
      throw new TypeError("the connection was lost");
    };
  }, path);
}

/** Saves the whole page as a picture to look at, if SCREENSHOTS names a folder. */
export async function screenshot(page: Page, name: string): Promise<void> {
  const folder = process.env.SCREENSHOTS;
  if (!folder) return;
  await page.screenshot({ path: join(folder, `${name}-${BROWSER}.png`), fullPage: true });
}
