"""A headless Chromium, driven over its DevTools pipe, that tells when a view has been drawn."""

import json
import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

# It runs before the page's own script. A view is drawn in the first frame that has what the view must show, with no
# read under way and nothing that says it is loading.
WATCHER = """
let reads = 0;
const counted = (read) => (reads++, read.finally(() => reads--));
const { fetch } = window, { json } = Response.prototype;
window.fetch = (...request) => counted(fetch(...request));
Response.prototype.json = function () { return counted(json.call(this)); };
const selector = SELECTOR;
window.drawn = new Promise((resolve, reject) => {
  setTimeout(() => reject(new Error(`it has no ${selector}, and shows: ${document.body.innerText}`)), 20000);
  requestAnimationFrame(function look() {
    if (reads > 0 || !document.querySelector(selector) || document.querySelector(".loading"))
      return requestAnimationFrame(look);
    setTimeout(() => resolve(performance.now()));
  });
});
"""


class Tab:
    def __init__(self, commands: IO[bytes], answers: IO[bytes]) -> None:
        self.commands = commands
        self.answers = answers
        self.unread = b""
        self.last_id = 0
        self.session: dict[str, str] = {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **target, flatten=True)
        self.call("Page.enable")
        self.call("Emulation.setDeviceMetricsOverride", width=1440, height=900, deviceScaleFactor=1, mobile=False)

    def call(self, method: str, **params: object) -> Any:
        self.last_id += 1
        message = {"id": self.last_id, "method": method, "params": params, **self.session}
        self.commands.write(json.dumps(message).encode() + b"\0")
        while (answer := self.next_message()).get("id") != self.last_id:
            pass
        if "error" in answer:
            raise RuntimeError(f"{method}: {answer['error']}")
        return answer["result"]

    def next_message(self) -> Any:
        while b"\0" not in self.unread:
            if not (more := self.answers.read(1 << 16)):
                raise RuntimeError("Chromium has exited")
            self.unread += more
        message, self.unread = self.unread.split(b"\0", 1)
        return json.loads(message)

    def time_to_draw(self, url: str, selector: str) -> float:
        """Loads the page anew, and gives the seconds from the request for it until the view is painted."""
        self.call("Page.navigate", url="about:blank")
        source = "{" + WATCHER.replace("SELECTOR", json.dumps(selector)) + "}"
        watcher = self.call("Page.addScriptToEvaluateOnNewDocument", source=source)
        self.call("Page.navigate", url=url)
        answer = self.call("Runtime.evaluate", expression="drawn", awaitPromise=True)
        self.call("Page.removeScriptToEvaluateOnNewDocument", **watcher)
        if "exceptionDetails" in answer:
            raise RuntimeError(f"{url}: {answer['result']['description'][:2000]}")
        return float(answer["result"]["value"]) / 1000


@contextmanager
def open_tab(profile: Path) -> Iterator[Tab]:
    program = os.environ.get("CHROMIUM") or shutil.which("chromium")
    if not program:
        raise RuntimeError("install chromium, or name its program in CHROMIUM")
    options = ["--headless", "--no-sandbox", "--disable-gpu", "--remote-debugging-pipe", f"--user-data-dir={profile}"]
    # These keep the browser's own errands on this machine.
    options += ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    # Chromium reads its commands from descriptor 3, and answers on 4.
    command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", program, *options]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        try:
            assert process.stdin and process.stdout
            yield Tab(process.stdin, process.stdout)
        finally:
            process.terminate()
