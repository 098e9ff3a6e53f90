// Which DAGs are drawn together.

import type { DagLinks, LinkedDag } from "../api/types";
import { byName } from "../fleet/query-fields";

/** The DAGs that it needs: its upstreams, and those that it calls. */
export const inputsOf = (dag: LinkedDag): string[] => [...new Set([...dag.after, ...dag.calls])];

export const isUnhealthy = (dag: LinkedDag): boolean => dag.health !== "ok" && dag.health !== "new";

export class Network {
  readonly dags: Map<string, LinkedDag>;
  private readonly outputs = new Map<string, string[]>();
  private readonly ranks = new Map<string, number>();

  constructor({ dags, hold_ups }: DagLinks) {
    this.dags = new Map(dags.map((dag) => [dag.id, dag]));
    for (const dag of dags) this.outputs.set(dag.id, []);
    for (const dag of dags) {
      for (const input of inputsOf(dag)) this.outputs.get(input)?.push(dag.id);
      this.ranks.set(dag.id, hold_ups.length + (isUnhealthy(dag) || dag.late ? 0 : 1));
    }
    for (const [rank, { dag, held }] of [...hold_ups.entries()].reverse()) {
      for (const id of [dag, ...held]) this.ranks.set(id, rank);
    }
  }

  /** Lowest for the DAGs of the worst hold-up, and highest for those that are well. */
  readonly rankOf = (dag: LinkedDag): number => this.ranks.get(dag.id) ?? 0;

  /** The DAG with all that it needs and all that need it, directly or through others. */
  around(dag: LinkedDag): LinkedDag[] {
    return [...new Set([...this.reach(dag, inputsOf), ...this.reach(dag, this.outputsOf)])];
  }

  /** The sets of DAGs that links join. The one in the worst state comes first. */
  groups(): LinkedDag[][] {
    const taken = new Set<LinkedDag>();
    const groups: LinkedDag[][] = [];
    for (const dag of [...this.dags.values()].sort((a, b) => this.rankOf(a) - this.rankOf(b) || byName(a, b))) {
      if (taken.has(dag)) continue;
      const group = this.reach(dag, (each) => [...inputsOf(each), ...this.outputsOf(each)]);
      for (const each of group) taken.add(each);
      groups.push(group);
    }
    return groups;
  }

  private readonly outputsOf = (dag: LinkedDag): string[] => this.outputs.get(dag.id) ?? [];

  private reach(start: LinkedDag, neighboursOf: (dag: LinkedDag) => string[]): LinkedDag[] {
    const reached = new Set([start]);
    for (const dag of reached) {
      for (const id of neighboursOf(dag)) reached.add(this.dags.get(id) ?? dag);
    }
    return [...reached];
  }
}
