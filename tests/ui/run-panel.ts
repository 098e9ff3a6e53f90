// What the tests of a run's page and of its log share.

import type { Locator, Page } from "playwright-core";
import type { RunDetail, TaskDetail } from "../../src/ui/api/types";
import { taskPath } from "../../src/ui/api/urls";
import { type Daemon, until } from "./daemon";

/** A command that ends once the test has written the file. */
export const waitFor = (file: string) => `until [ -e ${file} ]; do sleep 0.05; done`;

export const panelOf = (page: Page): Locator => page.getByRole("region", { name: "Task", exact: true });
export const graphOf = (page: Page): Locator => page.getByRole("group", { name: "Graph of tasks" });
export const timelineOf = (page: Page): Locator => page.getByRole("region", { name: "Timeline" });

export const shows = (page: Page, task: string): Promise<void> =>
  panelOf(page).getByRole("heading", { name: task, exact: true }).waitFor();

export const attemptLink = (page: Page, number: number): Locator =>
  page.getByRole("navigation", { name: "Attempts" }).getByRole("link", { name: new RegExp(`\\D${number}$`) });

/** The value beside a label. */
export const factOf = (within: Locator, label: string): Locator => within.locator(`dt:text-is("${label}") + dd`);

export function endOf(daemon: Daemon, run: number): Promise<RunDetail> {
  return until(`the end of run ${run}`, async () => {
    const now = await daemon.api<RunDetail>(`/runs/${run}`);
    return now.ended_at ? now : undefined;
  }) as Promise<RunDetail>;
}

/** Adds the DAG, and runs it to its end. */
export async function runOnce(daemon: Daemon, id: string, dag: object): Promise<number> {
  await daemon.addDag(id, dag);
  return (await endOf(daemon, await daemon.trigger(id))).id;
}

export const taskOf = (daemon: Daemon, run: number, task: string): Promise<TaskDetail> =>
  daemon.api<TaskDetail>(taskPath(run, task));
