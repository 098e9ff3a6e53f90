// Which row of a log a failure's cause was taken from.

import { plainText } from "./ansi";
import type { LogBuffer } from "./buffer";
import { patternOf } from "./matches";
import { LogSearch } from "./search";

/** The daemon looks no further back for a cause. */
const ROWS_WITH_CAUSE = 3000;
const SHORTEST_CLUE = 12;
const MOST_ROWS_COMPARED = 1000;

const squeeze = (text: string) => text.replace(/\s+/g, " ").trim();

/** The daemon may put its own words before the line or after it, and cuts a long one short. */
function loggedPart(cause: string): string {
  return squeeze(cause)
    .replace(/^.*?\blogged: /, "")
    .replace(/ \((it matches |it was killed |exit \d+: ).*$/, "")
    .replace(/^…|(…|\.\.\.)$/g, "");
}

/** The row near the end of the log, if the cause came from the log at all. */
export function findCause(buffer: LogBuffer, cause: string): number | undefined {
  const logged = loggedPart(cause);
  if (!logged) return undefined;
  // A line of JSON has a cause's parts in separate fields.
  const parts = logged.split(": ").filter((part) => part.length >= SHORTEST_CLUE);
  const rows = buffer
    .rows(buffer.rowCount - ROWS_WITH_CAUSE, buffer.rowCount)
    .map((row) => ({ index: row.index, text: squeeze(plainText(row.text)) }));
  // A wrapper often quotes its root, so a row that is nothing but the cause comes first.
  const found =
    rows.findLast(({ text }) => text === logged) ??
    rows.findLast(({ text }) => text.includes(logged)) ??
    rows.findLast(({ text }) => parts.length > 0 && parts.every((part) => text.includes(part))) ??
    // A heading and the detail below it make one cause.
    rows.findLast(({ text }) => parts.slice(-1).some((part) => text.includes(part)));
  return found?.index;
}

/** A search for the line that `fail_if_log_matches` has matched, which can be anywhere. Null if that line is blank. */
export function searchForMatchedLine(buffer: LogBuffer, cause: string): LogSearch | null {
  const words = loggedPart(cause).split(" ").filter(Boolean);
  if (words.length === 0) return null;
  return new LogSearch(buffer, new RegExp(words.map((word) => patternOf(word).source).join("\\s*"), "g"));
}

/** Of the rows that such a search has found, the first that is nothing but the line, or else the first of all. */
export function chooseMatchedLine(buffer: LogBuffer, cause: string, rows: number[]): number | undefined {
  const logged = loggedPart(cause);
  const isExact = (row: number) => squeeze(plainText(buffer.rows(row, row + 1)[0]?.text ?? "")) === logged;
  return rows.slice(0, MOST_ROWS_COMPARED).find(isExact) ?? rows[0];
}
