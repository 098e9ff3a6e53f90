import type { Counts, TaskState } from "../api/types";
import { formatNumber, inWords } from "./format";

/** From what most needs a look to what least does. One skip makes a whole fan-out skipped, as it does in the daemon. */
const BY_URGENCY: TaskState[] = [
  "failed",
  "running",
  "waiting",
  "upstream_failed",
  "cancelled",
  "pending",
  "skipped",
  "success",
];

/** The states that occur, the most urgent first. */
export function listCounts(counts: Counts): [TaskState, number][] {
  return BY_URGENCY.map((state): [TaskState, number] => [state, counts[state] ?? 0]).filter(([, count]) => count > 0);
}

/** The one state that stands for all. */
export const foldedState = (counts: Counts): TaskState => listCounts(counts)[0]?.[0] ?? "pending";

export const totalOf = (counts: Counts): number => listCounts(counts).reduce((sum, [, count]) => sum + count, 0);

/** `failed` for one task, and `1 failed, 7 success` for several. */
export function describeCounts(counts: Counts): string {
  if (totalOf(counts) <= 1) return inWords(foldedState(counts));
  return listCounts(counts)
    .map(([state, count]) => `${formatNumber(count)} ${inWords(state)}`)
    .join(", ");
}
