import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { eventsOfRun, type Resource, useResource } from "../api/resource";
import type { NotableTask, RunGraph, TaskDetail } from "../api/types";
import { taskPath } from "../api/urls";
import { useQuery } from "../shell/router";

/** Whether the task has as good a claim to a look as the one that the daemon names. */
export function isAsNotable(task: TaskDetail, notable: NotableTask): boolean {
  if (task.id === notable.task || notable.why === null) return true;
  if (notable.why === "failed") return task.state === "failed" && !task.allowed_failure;
  if (notable.why === "approval") return task.waits_for === "approval";
  const isUnderWay = (state: string) => state === "running" || state === "waiting";
  return isUnderWay(notable.why) && isUnderWay(task.state);
}

export interface Selection {
  task: TaskDetail;
  /** The number of the attempt that the URL names, or 0. */
  attempt: number;
}

/**
 * The task that the run's page shows: the one in the URL. Where that is a whole fan-out, or there is none, it is the one
 * that the daemon finds most notable, and it changes only when another has a better claim.
 */
export function useSelection(run: RunGraph, named?: string): Resource<Selection> {
  const fanOut = run.nodes.find((node) => node.id === named && node.fan_out);
  const notable = fanOut?.notable ?? run.notable;
  const [followed, follow] = useState({ named, id: notable.task });
  const fixed = fanOut ? undefined : named;
  const id = fixed ?? (followed.named === named ? followed.id : notable.task);
  const { data: task, refusal } = useResource<TaskDetail>(taskPath(run.id, id), eventsOfRun(run.id));

  // A matrix that is yet to be made can be read like a task, and is refused once it has its instances.
  const isRefused = refusal !== undefined && !refusal.isPassing;
  const next = isRefused || (task && !isAsNotable(task, notable)) ? notable.task : id;
  useLayoutEffect(() => follow({ named, id: next }), [named, next]);

  // The last task stays until the next has come, so that the panel keeps its size, and its log the focus.
  const shown = useRef<Selection>();
  const attempt = Number(useQuery("attempt"));
  if (task) shown.current = { task, attempt };
  else if (refusal && fixed) shown.current = undefined;
  return { data: shown.current, refusal };
}
