import assert from "node:assert/strict";
import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { listen, until } from "./daemon";
import { onPath, programOrSkip } from "./programs";

const SOURCE = process.env.TESTED_SOURCE ?? ".";
const MOST_STARTS = 3;

/** The manual's `server` block, with only its addresses and files replaced. */
function documentedServer(replacements: Record<string, string>): string {
  let block = /```nginx\n(.*?)```/s.exec(readFileSync(join(SOURCE, "docs/access.md"), "utf8"))?.[1] ?? "";
  for (const [documented, ours] of Object.entries(replacements)) {
    assert(block.includes(documented), `the manual's configuration of nginx lacks ${documented}`);
    block = block.replaceAll(documented, ours);
  }
  return block;
}

async function freePort(): Promise<number> {
  const server = createServer();
  const port = await listen(server);
  await once(server.close(), "close");
  return port;
}

/** The real nginx on loopback, with a certificate that it has signed itself. */
export class Nginx {
  url = "";
  private readonly program = programOrSkip(
    [join(SOURCE, "build-nginx/usr/sbin/nginx"), ...onPath("nginx"), "/usr/sbin/nginx"],
    "install nginx, or run scripts/test, which unpacks it",
  );
  private folder = "";
  private process?: ChildProcess;

  async start(daemonUrl: string): Promise<void> {
    this.folder = mkdtempSync(join(tmpdir(), "dagward-nginx-"));
    const certificate = "req -x509 -newkey rsa:2048 -nodes -subj /CN=127.0.0.1 -keyout key.pem -out fullchain.pem";
    await promisify(execFile)("openssl", certificate.split(" "), { cwd: this.folder });
    // nginx cannot have the system choose its port, and another test may take one that was free a moment ago.
    for (let starts = 0; starts < MOST_STARTS; starts++) {
      if (await this.startOn(await freePort(), daemonUrl)) return;
    }
    throw new Error("nginx does not start");
  }

  async stop(): Promise<void> {
    if (this.process?.exitCode === null && this.process.kill()) await once(this.process, "exit");
    if (this.folder) rmSync(this.folder, { recursive: true });
  }

  private async startOn(port: number, daemonUrl: string): Promise<boolean> {
    const server = documentedServer({
      "listen 443": `listen 127.0.0.1:${port}`,
      "/etc/ssl/dagward": this.folder,
      "http://127.0.0.1:8780": daemonUrl,
    });
    const spools = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((kind) => `${kind}_temp_path ${kind};`);
    writeFileSync(
      join(this.folder, "nginx.conf"),
      `daemon off; master_process off; pid nginx.pid; error_log stderr crit; events {}
      http { access_log off; ${spools.join(" ")}\n${server} }`,
    );
    const options = ["-p", this.folder, "-c", "nginx.conf", "-e", "stderr"];
    const started = spawn(this.program, options, { stdio: ["ignore", "inherit", "inherit"] });
    this.process = started;
    this.url = `https://127.0.0.1:${port}`;
    // It writes the file once it listens.
    await until("nginx", () => started.exitCode !== null || existsSync(join(this.folder, "nginx.pid")));
    return started.exitCode === null;
  }
}
