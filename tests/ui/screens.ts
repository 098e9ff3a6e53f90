import type { Locator, Page } from "playwright-core";
import { assertFitsWidth, button, screenshot } from "./browser";

const SCREENS = { phone: { width: 360, height: 780 }, desktop: { width: 1280, height: 720 } };

/** Loads the present URL on each screen, and checks that it fits. It ends on the desktop, in the theme that it found. */
export async function assertFitsScreens(page: Page, name: string, drawn: Locator): Promise<void> {
  for (const [screen, size] of Object.entries(SCREENS)) {
    await page.setViewportSize(size);
    await page.reload();
    await drawn.waitFor();
    await assertFitsWidth(page);
    for (const theme of process.env.SCREENSHOTS ? ["light", "dark"] : []) {
      await screenshot(page, `${name}-${screen}-${theme}`);
      await button(page, "Light or dark").click();
    }
  }
}
