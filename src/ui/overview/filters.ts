import type { Health, ListedDag } from "../api/types";

export type Condition = Health | "running" | "paused";

const TROUBLES: Health[] = ["failing", "broken", "flapping", "stale", "frozen", "suspect"];
export const CONDITIONS: Condition[] = [...TROUBLES, "ok", "new", "running", "paused"];

export function isIn(dag: ListedDag, condition: string): boolean {
  if (condition === "paused") return dag.paused;
  if (condition === "running") return dag.running_runs > 0;
  return condition === "" || dag.health === condition;
}

/** Korean from a Mac's file names comes in single letters, and a keyboard gives whole syllables. */
const comparable = (text: string): string => text.normalize().toLowerCase();

/** Those with the tag, and with each word somewhere in their names, owner, tags or description. */
export function search(dags: ListedDag[], text: string, tag: string): ListedDag[] {
  const words = comparable(text).split(/\s+/).filter(Boolean);
  return dags.filter((dag) => {
    if (tag && !dag.tags.includes(tag)) return false;
    const about = comparable([dag.id, dag.name, dag.owner, dag.description, ...dag.tags].join(" "));
    return words.every((word) => about.includes(word));
  });
}

const collator = new Intl.Collator(undefined, { numeric: true });

/** Trouble first, and then by name. */
export function inOrder(dags: ListedDag[]): ListedDag[] {
  const rankOf = (dag: ListedDag) => (TROUBLES.includes(dag.health) ? TROUBLES.indexOf(dag.health) : TROUBLES.length);
  return dags.toSorted(
    (a, b) => rankOf(a) - rankOf(b) || collator.compare(a.name, b.name) || collator.compare(a.id, b.id),
  );
}

export function tagsOf(dags: ListedDag[]): string[] {
  return [...new Set(dags.flatMap((dag) => dag.tags))].sort((a, b) => collator.compare(a, b));
}
