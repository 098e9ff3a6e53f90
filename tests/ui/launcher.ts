// Starts the browser that TESTED_BROWSER names, and hides how the two differ. Firefox is the distribution's own, driven
// through WebDriver BiDi.

import assert from "node:assert/strict";
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import {
  type Browser,
  type BrowserContext,
  type BrowserContextOptions,
  chromium,
  firefox,
  type Locator,
} from "playwright-core";
import { until } from "./daemon";
import { onPath, programOrSkip } from "./programs";

export const BROWSER = process.env.TESTED_BROWSER ?? "chromium";

export interface Launcher {
  /** A profile with no cookies and no storage. */
  newContext(options: BrowserContextOptions): Promise<BrowserContext>;
  /** Clicks, and gives the text of the file that this saves. */
  download(target: Locator): Promise<string>;
  close(): Promise<void>;
}

class ChromiumLauncher implements Launcher {
  private browser?: Browser;
  private readonly executablePath = programOrSkip(
    process.env.CHROMIUM ? [process.env.CHROMIUM] : onPath("chromium"),
    "install chromium, or name its program in CHROMIUM",
  );

  async newContext(options: BrowserContextOptions): Promise<BrowserContext> {
    // The last keeps the browser's own errands on this machine too.
    const args = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];
    this.browser ??= await chromium.launch({ executablePath: this.executablePath, args });
    return this.browser.newContext({ reducedMotion: "reduce", ...options });
  }

  async download(target: Locator): Promise<string> {
    const [download] = await Promise.all([target.page().waitForEvent("download"), target.click()]);
    return readFileSync(await download.path(), "utf8");
  }

  async close(): Promise<void> {
    await this.browser?.close();
  }
}

class FirefoxLauncher implements Launcher {
  /** Firefox takes the colour scheme only as it starts, so there is one for light and one for dark. */
  private readonly browsers = new Map<boolean, Browser>();
  private readonly executablePath = programOrSkip(
    process.env.FIREFOX ? [process.env.FIREFOX] : onPath("firefox-esr"),
    "install firefox-esr, or name its program in FIREFOX",
  );
  private readonly downloads = mkdtempSync(join(tmpdir(), "dagward-downloads-"));

  async newContext(options: BrowserContextOptions): Promise<BrowserContext> {
    const isDark = options.colorScheme === "dark";
    const browser = this.browsers.get(isDark) ?? (await this.launch(isDark));
    this.browsers.set(isDark, browser);
    return browser.newContext(options);
  }

  /** The driver is not told of a download from a blob, so this looks in the folder. */
  async download(target: Locator): Promise<string> {
    await target.click();
    return until("the download", () => {
      const names = readdirSync(this.downloads);
      if (!names[0] || names.some((name) => name.endsWith(".part"))) return "";
      const path = join(this.downloads, names[0]);
      // An empty file holds the name until the download is whole.
      const text = readFileSync(path, "utf8");
      if (text) rmSync(path);
      return text;
    });
  }

  async close(): Promise<void> {
    for (const browser of this.browsers.values()) await browser.close();
    rmSync(this.downloads, { recursive: true });
  }

  private launch(isDark: boolean): Promise<Browser> {
    const firefoxUserPrefs = {
      // This keeps the browser's own errands on this machine too.
      "network.dns.disabled": true,
      "layout.css.prefers-color-scheme.content-override": isDark ? 0 : 1,
      "ui.prefersReducedMotion": 1,
      "browser.download.folderList": 2,
      "browser.download.dir": this.downloads,
      "browser.download.alwaysOpenPanel": false,
    };
    return firefox.launch({ channel: "moz-firefox", executablePath: this.executablePath, firefoxUserPrefs });
  }
}

export function findBrowser(): Launcher {
  assert(BROWSER === "chromium" || BROWSER === "firefox", "TESTED_BROWSER must be chromium or firefox");
  return BROWSER === "chromium" ? new ChromiumLauncher() : new FirefoxLauncher();
}
