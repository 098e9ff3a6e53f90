import { useRef } from "preact/hooks";
import { eventsOfRun, type Resource, useResource } from "../api/resource";
import type { RunGraph, Task, TaskPage, TaskState } from "../api/types";
import { runPath, taskPath, withQuery } from "../api/urls";

const WORTH_A_LOOK: TaskState[] = ["failed", "waiting", "running"];

interface Choice {
  named?: string;
  query?: string;
  id?: string;
  /** Not if nothing matched, since the task had moved on; nor for a matrix that is yet to be made. */
  stands: boolean;
}

/** The query for the instance to show, of one fan-out or of the whole run. Null if none stands out. */
function standingOut(run: RunGraph, fanOut?: string): string | null {
  const counts = run.nodes.find((node) => node.id === fanOut)?.counts ?? run.counts;
  const states: TaskState[] = run.state === "skipped" ? ["skipped"] : WORTH_A_LOOK;
  const state = states.find((each) => counts[each]);
  // Naming the task makes the query change, and so the choice move on, as the run goes from task to task.
  const task = fanOut ?? run.nodes.find((node) => state && node.counts[state])?.id;
  return state ? withQuery(`${runPath(run.id)}/tasks`, { task, state, limit: 1 }) : null;
}

/**
 * The task that the run's page shows: the one in the URL. Where that is a whole fan-out, or there is none, it is the
 * first that failed, waits or runs, or in a skipped run the first that was skipped. Once there is no such task, it
 * stays the one that was shown.
 */
export function useSelectedTask(run: RunGraph, named?: string): Resource<Task> {
  const isFanOut = (id: string) => run.nodes.some((node) => node.id === id && node.fan_out);
  const mustChoose = named === undefined || isFanOut(named);

  const chosen = useRef<Choice>({ stands: false }).current;
  const kept = chosen.stands && chosen.named === named ? chosen.query : undefined;
  const task = named ?? run.nodes.find((node) => node.started_at)?.id;
  const query = standingOut(run, named) ?? kept ?? withQuery(`${runPath(run.id)}/tasks`, { task, limit: 1 });
  const choice = useResource<TaskPage>(
    mustChoose ? query : null,
    (change) => !chosen.stands && eventsOfRun(run.id)(change),
  );
  const found = choice.data?.tasks[0];
  const isUnmade = found !== undefined && isFanOut(found.id);
  Object.assign(chosen, { named, query, stands: found !== undefined && !isUnmade });
  if (found) chosen.id = isUnmade ? undefined : found.id;

  const id = mustChoose ? chosen.id : named;
  const selected = useResource<Task>(id === undefined ? null : taskPath(run.id, id), eventsOfRun(run.id));
  return id === undefined ? { data: found, refusal: choice.refusal } : selected;
}
