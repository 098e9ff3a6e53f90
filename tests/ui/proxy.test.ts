// The page behind nginx with TLS, set up as docs/access.md says.

import assert from "node:assert/strict";
import { after, before } from "node:test";
import { button, link, runBecomes } from "./browser";
import { Nginx } from "./nginx";
import { describePage } from "./suite";

const nginx = new Nginx();
const OWN_CERTIFICATE = { ignoreHTTPSErrors: true };

describePage("behind nginx", ({ daemon, test, signIn }) => {
  before(async () => {
    await nginx.start(daemon.url);
    daemon.configure({ public_url: nginx.url });
    await daemon.run("reload");
  });
  after(() => nginx.stop());

  test(
    "an alert's link leads through the sign-in to its task, which is retried and followed live",
    async (page) => {
      const run = "[ -e mended ] || exit 1; echo started; until [ -e go-on ]; do sleep 0.05; done; echo finished";
      // A proxy that decodes the path would split this instance's name.
      await daemon.addDag("proxied", { tasks: { copy: { matrix: { folder: ["자료/50% off?"] }, run } } });
      await daemon.trigger("proxied");
      const { url } = await daemon.alertOf("proxied", "failed");
      assert.equal(new URL(url).origin, nginx.url);
      await signIn(page, url);
      await page.getByRole("heading", { name: "copy[자료/50% off?]" }).waitFor();
      const cookies = await page.context().cookies();
      assert.deepEqual(
        cookies.map(({ secure, httpOnly }) => ({ secure, httpOnly })),
        [{ secure: true, httpOnly: true }],
      );

      daemon.write("mended");
      await button(page, "Retry").click();
      await runBecomes(page, "running");
      await page.getByRole("log").getByText("started").waitFor();
      // From here on, only the daemon's events can tell the page.
      daemon.write("go-on");
      await runBecomes(page, "success");
      await page.getByRole("log").getByText("finished").waitFor();
    },
    OWN_CERTIFICATE,
  );

  test(
    "a one-time link signs in, and the page outlasts a restart of the daemon",
    async (page) => {
      const url = await daemon.run("ui");
      assert.equal(new URL(url).origin, nginx.url);
      await page.goto(url);
      await page.getByText("Workers").waitFor();
      await daemon.stop();
      const notice = page.getByRole("alert").getByText("Disconnected");
      await notice.waitFor();
      await daemon.start();
      await notice.waitFor({ state: "hidden" });
      await daemon.addDag("newcomer", { tasks: { work: { run: "true" } } });
      await link(page, "newcomer").waitFor();
      await button(page, "Sign out").click();
      await page.getByLabel("Token").waitFor();
      assert.deepEqual(await page.context().cookies(), []);
    },
    OWN_CERTIFICATE,
  );
});
