import { Store } from "../parts/store";
import { sessionKey } from "./session-key";
import type { Error as ErrorAnswer, Session } from "./types";

/** Null once the daemon has said that nobody is signed in; undefined until it has said anything. */
export const session = new Store<Session | null | undefined>(undefined);

/** A request that came to nothing. Its `status` is 0 if no answer came at all. */
export class Refusal extends Error {
  constructor(
    message: string,
    readonly status: number,
  ) {
    super(message);
  }

  /** The same request may well work in a moment. */
  get isPassing(): boolean {
    return this.status === 0 || this.status === 429 || this.status >= 500;
  }
}

export function asRefusal(error: unknown): Refusal {
  return error instanceof Refusal ? error : new Refusal("the daemon does not answer", 0);
}

const PATIENCE_MS = 60_000;

export async function request(path: string, init: RequestInit = {}): Promise<Response> {
  const signal = AbortSignal.timeout(PATIENCE_MS);
  const headers = new Headers(init.headers);
  headers.set("Dagward-Session-Key", sessionKey());
  const response = await fetch(`/api/v1${path}`, { cache: "no-store", signal, ...init, headers });
  if (response.ok) return response;
  if (response.status === 401) session.set(null);
  // A reverse proxy answers with a page of its own when the daemon is away.
  const body = (await response.json().catch(() => ({}))) as Partial<ErrorAnswer>;
  throw new Refusal(body.error ?? `the server answered with HTTP ${response.status}`, response.status);
}

export async function get<T>(path: string): Promise<T> {
  return (await (await request(path)).json()) as T;
}

function withJson(body: object, method = "POST"): RequestInit {
  return { method, headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
}

export async function post<T>(path: string, body: object): Promise<T> {
  return (await (await request(path, withJson(body))).json()) as T;
}

/** For a command whose answer is not needed. That can be a whole run, which would hold a connection while unread. */
export async function write(path: string, body: object = {}, method?: string): Promise<void> {
  await (await request(path, withJson(body, method))).body?.cancel();
}
