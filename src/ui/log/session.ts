import { useState } from "preact/hooks";
import { taskPath } from "../api/urls";
import { useEnlarging } from "../parts/enlarge";
import { OpenLog } from "./open-log";
import { LARGEST_SIZE } from "./reader";

const MOST_LOGS_KEPT = 16;

/** Drops the logs that were shown longest ago, until the rest fit. The one that is shown is the last. */
function dropOldest(logs: Map<string, OpenLog>): void {
  const sizeOf = (log: OpenLog) => log.state.buffer?.size ?? 0;
  let size = [...logs.values()].reduce((sum, log) => sum + sizeOf(log), 0);
  for (const [key, log] of [...logs].slice(0, -1)) {
    if (size <= LARGEST_SIZE && logs.size <= MOST_LOGS_KEPT) return;
    size -= sizeOf(log);
    logs.delete(key);
  }
}

/** What lasts while a person goes from log to log of one run: the search, the full window, and what has been loaded. */
export function useLogSession(run: number) {
  const [logs] = useState(() => new Map<string, OpenLog>());
  const [text, setText] = useState("");
  function logOf(task: string, attempt: number): OpenLog {
    const key = `${attempt} ${task}`;
    const log = logs.get(key) ?? new OpenLog(`${taskPath(run, task)}/log`, attempt);
    logs.delete(key);
    logs.set(key, log);
    dropOldest(logs);
    return log;
  }
  return { run, text, setText, logOf, enlarging: useEnlarging() };
}

export type LogSession = ReturnType<typeof useLogSession>;
