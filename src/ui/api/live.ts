// The daemon's events. They say only what has changed; whoever shows that reads it again.

import { Store } from "../parts/store";
import { request } from "./client";
import { eventsIn } from "./event-stream";
import type { Change } from "./types";

const NOTHING: Change = { all: false, dags: [], runs: [], incidents: false };
/** The daemon pings every 15 s, so after this long the connection is dead, though nobody has said so. */
const SILENCE_MS = 40_000;
const RECONNECT_MS = 2000;
const OPENING_MS = 1000;

export const changes = new Store(NOTHING);
/** When the events stopped coming; null while they come. */
export const lostAt = new Store<number | null>(null);

export function refreshAll(): void {
  changes.set({ ...NOTHING, all: true });
}

/**
 * Keeps a stream open while the tab is in view, and gives the function that ends that. What is read before the stream
 * opens must be read again, so `onReady` says when to begin: once it is open, or has taken too long.
 */
export function followEvents(onReady: () => void): () => void {
  let stream: AbortController | undefined;
  let timer: number | undefined;

  function disconnect() {
    stream?.abort();
    clearTimeout(timer);
  }

  function hear(change: Change) {
    clearTimeout(timer);
    timer = window.setTimeout(lose, SILENCE_MS);
    changes.set(change);
  }

  function lose() {
    disconnect();
    lostAt.set(lostAt.value ?? Date.now());
    // A stream does not tell why it has ended. The reads that this prompts do, if the sign-in has ended.
    changes.set(NOTHING);
    timer = window.setTimeout(connect, RECONNECT_MS);
  }

  async function listen(signal: AbortSignal) {
    const { body } = await request("/events", { signal });
    if (!body) return;
    lostAt.set(null);
    refreshAll();
    onReady();
    for await (const { name, data } of eventsIn(body)) {
      if (signal.aborted) return;
      hear(name === "change" ? (JSON.parse(data) as Change) : NOTHING);
    }
  }

  function connect() {
    disconnect();
    // A browser has only six connections to a host, which tabs in the background would use up.
    if (document.hidden) return;
    timer = window.setTimeout(lose, SILENCE_MS);
    stream = new AbortController();
    const { signal } = stream;
    const onEnd = () => {
      if (!signal.aborted) lose();
    };
    listen(signal).then(onEnd, onEnd);
  }

  connect();
  setTimeout(onReady, OPENING_MS);
  document.addEventListener("visibilitychange", connect);
  return () => {
    disconnect();
    lostAt.set(null);
    document.removeEventListener("visibilitychange", connect);
  };
}
