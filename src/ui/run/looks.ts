// The shape and the words for a task or an attempt. What the daemon says is no trouble must not look like a failure.

import type { Attempt, GraphNode, Task } from "../api/types";
import type { State } from "../parts/icon";
import { foldedState } from "../text/counts";
import { inWords } from "../text/format";

export interface Look {
  icon: State;
  words: string;
}

export const ALLOWED_FAILURE: Look = { icon: "warning", words: "failed (allowed)" };

const lookOf = (state: State): Look => ({ icon: state, words: inWords(state) });

export const lookOfTask = (task: Task): Look => (task.allowed_failure ? ALLOWED_FAILURE : lookOf(task.state));

export function lookOfAttempt(attempt: Attempt): Look {
  return attempt.not_yet ? { icon: "waiting", words: "not yet" } : lookOf(attempt.state);
}

/** Allowed failures show only where they hide nothing that is going on or has gone wrong. */
export function lookOfNode({ counts, allowed_failures }: GraphNode): Look {
  const state = foldedState({ ...counts, failed: (counts.failed ?? 0) - allowed_failures });
  const isHidden = state === "failed" || state === "running" || state === "waiting";
  return allowed_failures > 0 && !isHidden ? ALLOWED_FAILURE : lookOf(state);
}
