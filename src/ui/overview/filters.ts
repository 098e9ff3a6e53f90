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

/** Whether each word of the text is somewhere in these names. */
export function hasWords(names: (string | null | undefined)[], text: string): boolean {
  const about = comparable(names.join(" "));
  return comparable(text)
    .split(/\s+/)
    .every((word) => about.includes(word));
}

/** Those with the tag, and with each word somewhere in their names, owner, tags or description. */
export function search(dags: ListedDag[], text: string, tag: string): ListedDag[] {
  return dags.filter(
    (dag) =>
      (!tag || dag.tags.includes(tag)) && hasWords([dag.id, dag.name, dag.owner, dag.description, ...dag.tags], text),
  );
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
