import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, mkdirSync, mkdtempSync, openSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";
import { promisify } from "node:util";

/** Generous, since other tests share the machine. Only a failure ever waits this long. */
export const PATIENCE_MS = 90_000;

const PROGRAM = process.env.TESTED_DAGWARD ?? "dagward";

export interface Alert {
  event: string;
  kind: string;
  dag: string;
  url: string;
}

/** Asks until the answer is something, and gives that. */
export async function until<T>(what: string, ask: () => T | undefined | Promise<T>): Promise<T> {
  const deadline = Date.now() + PATIENCE_MS;
  for (;;) {
    const answer = await ask();
    if (answer) return answer;
    if (Date.now() > deadline) throw new Error(`gave up waiting for ${what}`);
    await setTimeout(50);
  }
}

export async function listen(server: Server): Promise<number> {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return (server.address() as AddressInfo).port;
}

/** The real daemon, with a home, a database and a webhook channel of its own. */
export class Daemon {
  readonly alerts: Alert[] = [];
  url = "";
  private readonly folder = mkdtempSync(join(tmpdir(), "dagward-page-"));
  private readonly environment = { PATH: process.env.PATH, DAGWARD_HOME: join(this.folder, "home") };
  private process?: ChildProcess;
  private readonly webhook = createServer((request, response) => {
    void json(request).then((alert) => {
      this.alerts.push(alert as Alert);
      response.end();
    });
  });

  async create(): Promise<void> {
    // Under root, PostgreSQL runs as another account.
    chmodSync(this.folder, 0o755);
    mkdirSync(join(this.folder, "dags"));
    const channels = { hook: { type: "webhook", url: `http://127.0.0.1:${await listen(this.webhook)}/` } };
    const config = { dags: join(this.folder, "dags"), workers: 4, min_free_disk: "1MiB", channels };
    writeFileSync(join(this.folder, "config.yaml"), JSON.stringify(config));
    await this.start();
  }

  async start(): Promise<void> {
    const log = join(this.folder, "daemon.log");
    const output = openSync(log, "a");
    // The system chooses a free port, and a restart keeps it.
    const address = this.url ? new URL(this.url).host : "127.0.0.1:0";
    const started = spawn(PROGRAM, ["serve", "--listen", address, "--config", join(this.folder, "config.yaml")], {
      env: this.environment,
      stdio: ["ignore", output, output],
    });
    this.process = started;
    await until("the daemon", () => {
      if (started.exitCode !== null) throw new Error(`the daemon has exited:\n${readFileSync(log, "utf8")}`);
      return this.run("ping").then(
        () => true,
        () => false,
      );
    });
    this.url = new URL(await this.run("ui")).origin;
  }

  async stop(): Promise<void> {
    if (this.process?.exitCode !== null || this.process.signalCode) return;
    await Promise.all([once(this.process, "exit"), this.run("stop", "--cancel")]);
  }

  async destroy(): Promise<void> {
    await this.stop();
    this.webhook.close();
    rmSync(this.folder, { recursive: true, force: true });
  }

  /** Runs a command, and gives what it printed. */
  async run(...words: string[]): Promise<string> {
    return (await promisify(execFile)(PROGRAM, words, { env: this.environment })).stdout.trim();
  }

  async ask<T>(...words: string[]): Promise<T> {
    return JSON.parse(await this.run(...words, "--json")) as T;
  }

  /** A file in the DAG folder, which is where tasks run. */
  write(name: string, text = ""): void {
    writeFileSync(join(this.folder, "dags", name), text);
  }

  /** JSON is YAML too. */
  async addDag(id: string, dag: object): Promise<void> {
    this.write(`${id}.yaml`, JSON.stringify(dag, null, 2));
    await this.run("reload");
  }

  async removeDag(id: string): Promise<void> {
    rmSync(join(this.folder, "dags", `${id}.yaml`));
    await this.run("reload");
  }

  async trigger(dag: string, ...options: string[]): Promise<number> {
    return (await this.ask<{ id: number }>("trigger", dag, ...options)).id;
  }

  alertOf(dag: string, kind: string, event = "opened"): Promise<Alert> {
    return until(`an alert about ${dag}`, () =>
      this.alerts.find((alert) => alert.dag === dag && alert.kind === kind && alert.event === event),
    );
  }
}
