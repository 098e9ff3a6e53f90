import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

const SKIPPED = 77;

export const onPath = (name: string): string[] =>
  (process.env.PATH ?? "").split(delimiter).map((folder) => join(folder, name));

/** The first of these programs that exists. With none, the whole file of tests is skipped, so ask before starting any. */
export function programOrSkip(places: string[], remedy: string): string {
  const found = places.find((place) => existsSync(place));
  if (found) return found;
  console.log(`These tests are skipped: ${remedy}.`);
  process.exit(SKIPPED);
}
