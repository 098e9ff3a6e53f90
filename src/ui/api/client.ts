import { Store } from "../parts/store";
import { adoptSessionKey, latestSessionKey, sessionKey } from "./session-key";
import type { Error as ErrorAnswer, Session } from "./types";

/** Null once the daemon has said that nobody is signed in; undefined until it has said anything. */
export const session = new Store<Session | null | undefined>(undefined);
/** Why nobody is signed in, if there is more to say than that nobody has yet. */
export const signInProblem = new Store("");

/** A request that came to nothing. Its `status` is 0 if no answer came at all. */
export class Refusal extends Error {
  constructor(
    message: string,
    readonly status: number,
    /** The lines of the message that are about one argument, by that argument. */
    readonly fields: Partial<Record<string, string>> = {},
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
const UNAUTHORIZED = 401;

function send(path: string, init: RequestInit, key: string): Promise<Response> {
  const signal = AbortSignal.timeout(PATIENCE_MS);
  const headers = new Headers(init.headers);
  headers.set("Dagward-Session-Key", key);
  return fetch(`/api/v1${path}`, { cache: "no-store", signal, ...init, headers });
}

async function refusalIn(response: Response): Promise<Refusal> {
  // A reverse proxy answers with a page of its own when the daemon is away.
  const body = (await response.json().catch(() => ({}))) as Partial<ErrorAnswer>;
  return new Refusal(body.error ?? `the server answered with HTTP ${response.status}`, response.status, body.fields);
}

/** Asks the daemon whose the browser's latest sign-in is, and makes it this tab's. */
export async function identify(): Promise<void> {
  const key = latestSessionKey();
  const response = await send("/session", {}, key);
  const found = response.ok ? ((await response.json()) as Session) : await refusalIn(response);
  if (key !== latestSessionKey()) return identify();
  if (!(found instanceof Refusal)) signInProblem.set("");
  else if (found.status !== UNAUTHORIZED) throw found;
  else if (!key && sessionKey()) signInProblem.set("you have signed out in another tab");
  else if (key && session.value !== null) signInProblem.set(found.message);
  adoptSessionKey(key);
  session.set(found instanceof Refusal ? null : found);
}

export async function request(path: string, init: RequestInit = {}): Promise<Response> {
  const key = sessionKey();
  const response = await send(path, init, key);
  if (response.ok) return response;
  const refusal = await refusalIn(response);
  if (refusal.status !== UNAUTHORIZED || !session.value) throw refusal;
  await identify();
  if (sessionKey() === key || !sessionKey()) throw refusal;
  if (!init.method) return request(path, init);
  throw new Refusal("the browser has been signed in anew in another tab, so this was not done", UNAUTHORIZED);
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
