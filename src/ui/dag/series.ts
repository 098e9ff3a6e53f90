import type { HistoryRun, TaskSummary } from "../api/types";
import { foldedState } from "../text/counts";
import { secondsOf } from "../text/format";

export interface Reading {
  run: number;
  time: number;
  value: number;
  hasFailed: boolean;
}

export interface Series {
  title: string;
  /** None for what concerns the whole run. */
  task?: string;
  /** Oldest first. */
  readings: Reading[];
}

/** As many as `max_drop` compares with. */
const BASELINE_RUNS = 10;
const FLAT_RUNS = 5;

function readingsOf(runs: HistoryRun[], read: (run: HistoryRun) => [number | null | undefined, boolean]): Reading[] {
  const readings = runs.flatMap((run) => {
    const [value, hasFailed] = read(run);
    if (typeof value !== "number" || !run.started_at) return [];
    return [{ run: run.id, time: Date.parse(run.started_at), value, hasFailed }];
  });
  return readings.sort((a, b) => a.time - b.time);
}

/** What there is to plot. Other runs than these have done a part of their work, which would look like a drop. */
export function seriesOf(history: HistoryRun[]): Record<"outputs" | "durations" | "memory", Series[]> {
  const runs = history.filter((run) => run.state === "success" || run.state === "failed");
  const outputNames = new Map<string, Set<string>>();
  for (const { id, outputs } of runs.flatMap((run) => run.tasks)) {
    outputNames.set(id, new Set([...(outputNames.get(id) ?? []), ...Object.keys(outputs)]));
  }
  const ofTask = (task: string, title: string, pick: (summary: TaskSummary) => number | null | undefined): Series => ({
    title,
    task,
    readings: readingsOf(runs, (run) => {
      const summary = run.tasks.find(({ id }) => id === task);
      return summary ? [pick(summary), foldedState(summary.counts) === "failed"] : [null, false];
    }),
  });
  const tasks = [...outputNames.keys()];
  const wholeRun = {
    title: "Whole run",
    readings: readingsOf(runs, (run) => [secondsOf(run), run.state === "failed"]),
  };
  const filled = (all: Series[]) => all.filter((series) => series.readings.length > 0);
  return {
    outputs: [...outputNames].flatMap(([task, names]) =>
      [...names].map((name) => ofTask(task, `${name} of ${task}`, (summary) => summary.outputs[name])),
    ),
    durations: filled([wholeRun, ...tasks.map((task) => ofTask(task, task, (summary) => summary.seconds))]),
    memory: filled(tasks.map((task) => ofTask(task, task, (summary) => summary.peak_memory_bytes))),
  };
}

/** Says in words that the latest values have dropped or stand still. */
export function remarkOn(values: number[]): string | null {
  const latest = values.at(-1) ?? 0;
  const earlier = values.slice(-BASELINE_RUNS - 1, -1).sort((a, b) => a - b);
  const median = earlier.length >= 3 ? (earlier[Math.floor(earlier.length / 2)] ?? 0) : 0;
  if (median > 0 && latest <= median / 2) return `${Math.round(100 * (1 - latest / median))}% below its median`;
  const unchanged = values.length - 1 - values.findLastIndex((value) => value !== latest);
  // What has never changed is a constant, and no news.
  return unchanged >= FLAT_RUNS && unchanged < values.length ? `flat for ${unchanged} runs` : null;
}
