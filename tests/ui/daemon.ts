import assert from "node:assert/strict";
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
import type { Daemon as DaemonStatus } from "../../src/ui/api/types";

/** Generous, since other tests share the machine. Only a failure ever waits this long. */
export const PATIENCE_MS = Number(process.env.PATIENCE_MS ?? 90_000);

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

async function psql(database: string, statements: string): Promise<string> {
  const options = ["--no-psqlrc", "--quiet", "--no-align", "--tuples-only", "--command", statements];
  return (await promisify(execFile)("psql", [...options, database])).stdout.trim();
}

/** The real daemon, with a home, a database and a webhook channel of its own. */
export class Daemon {
  readonly alerts: Alert[] = [];
  url = "";
  /** The token of the operator `on-call`. */
  operator = "";
  private database = "";
  private config = {};
  private readonly folder = mkdtempSync(join(tmpdir(), "dagward-page-"));
  private readonly environment = { PATH: process.env.PATH, DAGWARD_HOME: join(this.folder, "home") };
  private process?: ChildProcess;
  private readonly webhook = createServer((request, response) => {
    void json(request).then((alert) => {
      this.alerts.push(alert as Alert);
      response.end();
    });
  });

  async create(settings: object = {}): Promise<void> {
    // Under root, PostgreSQL runs as another account.
    chmodSync(this.folder, 0o755);
    mkdirSync(join(this.folder, "dags"));
    const channels = { hook: { type: "webhook", url: `http://127.0.0.1:${await listen(this.webhook)}/` } };
    this.configure({ dags: join(this.folder, "dags"), workers: 4, min_free_disk: "1MiB", channels, ...settings });
    await this.start();
    this.operator = await this.run("token", "create", "on-call", "--role", "operator");
    this.database = await this.run("db", "url");
  }

  /** Changes keys of the configuration file. They take effect at the next reload or start. */
  configure(settings: object): void {
    this.config = { ...this.config, ...settings };
    writeFileSync(join(this.folder, "config.yaml"), JSON.stringify(this.config));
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
    this.url ||= new URL(await this.run("ui")).origin;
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

  /** Calls the API as the operator: a GET, or a POST if there is a body. The path follows `/api/v1`. */
  request(path: string, body?: object): Promise<Response> {
    const init = body && { method: "POST", body: JSON.stringify(body) };
    return fetch(`${this.url}/api/v1${path}`, { headers: { Authorization: `Bearer ${this.operator}` }, ...init });
  }

  /** The same, for a call that must succeed. */
  async api<T>(path: string, body?: object): Promise<T> {
    const response = await this.request(path, body);
    if (!response.ok) throw new Error(`${path} answered ${response.status}: ${await response.text()}`);
    return (await response.json()) as T;
  }

  /** Runs statements in one transaction in the daemon's schema. It gives a line for each row, with `|` between cells. */
  sql(statements: string): Promise<string> {
    return psql(this.database, `SET search_path = dagward; ${statements}`);
  }

  /** Writes history that the daemon must count on. It is killed, which its database outlives, and started afterwards. */
  async seed(statements: string): Promise<void> {
    assert(this.process);
    this.process.kill("SIGKILL");
    await once(this.process, "exit");
    await this.sql(`${statements}; UPDATE daemon SET last_run = greatest(last_run, (SELECT max(id) FROM runs)),
      last_incident = greatest(last_incident, (SELECT max(id) FROM incidents))`);
    await this.start();
  }

  /** The database refuses all connections during the steps, and the daemon has noticed that when they begin. */
  async withoutDatabase(steps: () => Promise<void>): Promise<void> {
    const name = await this.sql("SELECT current_database()");
    // A database cannot be closed from within.
    const outside = `${this.database}&dbname=template1`;
    const isUp = async () => (await this.api<DaemonStatus>("/daemon")).database_up;
    await psql(outside, `ALTER DATABASE ${name} ALLOW_CONNECTIONS false`);
    try {
      await psql(outside, `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '${name}'`);
      await until("the daemon to lose its database", async () => {
        // An idle daemon would notice only at its next check.
        await (await this.request("/actions")).text();
        return !(await isUp());
      });
      await steps();
    } finally {
      await psql(outside, `ALTER DATABASE ${name} ALLOW_CONNECTIONS true`);
    }
    await until("the daemon to find its database", isUp);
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
