// What the API answers. `schema` has a type for each schema in src/api/openapi, and scripts/lint-ui generates it.

import type { Dag, HistoryRun, paths, RunGraph } from "./schema";

export type * from "./schema";

/** RFC 3339. */
export type Time = string;

/** What a GET of this path answers, where the description gives that no name. */
export type AnswerAt<Path extends keyof paths> = paths[Path] extends {
  get: { responses: { 200: { content: { "application/json": infer Answer } } } };
}
  ? Answer
  : never;

export type Health = Dag["health"];
export type ListedDag = Dag & Required<Pick<Dag, "recent_runs">>;
export type BriefRun = ListedDag["recent_runs"][number];
export type GraphNode = RunGraph["nodes"][number];
export type TaskSummary = HistoryRun["tasks"][number];
export type TaskPage = AnswerAt<"/api/v1/runs/{run}/tasks">;
