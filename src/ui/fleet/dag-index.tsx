import { useMemo } from "preact/hooks";
import { type Concern, useResource } from "../api/resource";
import type { Dag } from "../api/types";
import { dagPath } from "../api/urls";

export const eventsOfDags: Concern = (change) => change.all || change.dags.length > 0;
/** For what costs too much to read at every change: only a reconnection, an action or a Refresh button counts. */
export const wholeRefreshes: Concern = (change) => change.all;

/** Every DAG by its id. It is empty until they have been read. */
export type DagIndex = ReadonlyMap<string, Dag>;

export function useDagIndex(): DagIndex {
  const dags = useResource<Dag[]>("/dags", wholeRefreshes).data;
  return useMemo(() => new Map(dags?.map((dag) => [dag.id, dag])), [dags]);
}

export function DagLink({ id, dags }: { id: string; dags: DagIndex }) {
  return (
    <a class="name" href={dagPath(id)} title={id}>
      {dags.get(id)?.name ?? id}
    </a>
  );
}
