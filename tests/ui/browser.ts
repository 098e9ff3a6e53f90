import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { createServer, type IncomingHttpHeaders } from "node:http";
import { delimiter, join } from "node:path";
import { type Browser, type BrowserContextOptions, chromium, type Locator, type Page } from "playwright-core";
import { listen, PATIENCE_MS, until } from "./daemon";

export const PHONE: BrowserContextOptions = { viewport: { width: 390, height: 844 }, isMobile: true, hasTouch: true };

export function launch(): Promise<Browser> {
  const places = (process.env.PATH ?? "").split(delimiter).map((folder) => join(folder, "chromium"));
  const executablePath = process.env.CHROMIUM ?? places.find((path) => existsSync(path));
  assert(executablePath, "install chromium, or name its program in CHROMIUM");
  // The last keeps the browser's own errands on this machine too.
  const args = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];
  return chromium.launch({ executablePath, args });
}

/** Uses a tab that nobody is signed in to. It fails if a script throws, or breaks the content security policy. */
export async function visit(browser: Browser, options: BrowserContextOptions, steps: (page: Page) => Promise<void>) {
  const context = await browser.newContext({ reducedMotion: "reduce", timezoneId: "UTC", ...options });
  context.setDefaultTimeout(PATIENCE_MS);
  const faults: string[] = [];
  context.on("weberror", (fault) => faults.push(String(fault.error())));
  context.on("console", (message) => {
    if (message.text().includes("Content Security Policy")) faults.push(message.text());
  });
  const page = await context.newPage();
  try {
    await steps(page);
    assert.deepEqual(faults, []);
  } catch (error) {
    console.error(`${page.url()} shows:\n${await page.locator("body").innerText()}`, faults);
    throw error;
  } finally {
    await context.close();
  }
}

/** Opens a page, and signs in when it asks for that. */
export async function signInAt(page: Page, url: string, token: string): Promise<void> {
  await page.goto(url);
  await page.getByLabel("Token").fill(token);
  await button(page, "Sign in").click();
  await button(page, "Sign out").waitFor();
}

/** Visits another server on the daemon's host, and stays on its page. */
export async function headersSentToAnotherPort(page: Page): Promise<IncomingHttpHeaders> {
  const server = createServer((request, response) => response.end(JSON.stringify(request.headers)));
  try {
    const answer = await page.goto(`http://127.0.0.1:${await listen(server)}/`);
    return (await answer?.json()) as IncomingHttpHeaders;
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
