import { plainText, withoutEscapes } from "./ansi";
import { type LogBuffer, ROWS_PER_MARK } from "./buffer";

/** The text as it is, in any letter case. */
export function patternOf(text: string, flags = ""): RegExp {
  return new RegExp(text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), `i${flags}`);
}

/** Finds the rows that hold a text, a little at a time, and goes on as the log grows. */
export class LogSearch {
  /** In order. */
  readonly rows: number[] = [];
  private readonly pattern: RegExp;
  private nextMark = 0;
  private searchedSize = 0;

  constructor(
    private readonly buffer: LogBuffer,
    text: string,
  ) {
    this.pattern = patternOf(text);
  }

  get isDone(): boolean {
    return this.searchedSize === this.buffer.size;
  }

  advance(budgetMs: number): void {
    const deadline = performance.now() + budgetMs;
    while (!this.isDone) {
      const first = this.nextMark * ROWS_PER_MARK;
      const end = first + ROWS_PER_MARK;
      // The last block is searched again each time that it has grown.
      while ((this.rows.at(-1) ?? -1) >= first) this.rows.pop();
      if (this.pattern.test(withoutEscapes(this.buffer.block(this.nextMark)))) {
        for (const row of this.buffer.rows(first, end)) {
          if (this.pattern.test(plainText(row.text))) this.rows.push(row.index);
        }
      }
      if (end < this.buffer.rowCount) this.nextMark++;
      else this.searchedSize = this.buffer.size;
      if (performance.now() >= deadline) return;
    }
  }
}

/** The daemon looks no further back for a cause. */
const ROWS_WITH_CAUSE = 3000;
const SHORTEST_CLUE = 12;

/** The row that a failure's cause was taken from, if it came from the log at all. */
export function findCause(buffer: LogBuffer, cause: string): number | undefined {
  const squeeze = (text: string) => text.replace(/\s+/g, " ").trim();
  // The daemon may put its own words before the line or after it, and cuts a long one short.
  const logged = squeeze(cause)
    .replace(/^.*?\blogged: /, "")
    .replace(/ \((it matches |it was killed |exit \d+: ).*$/, "")
    .replace(/(…|\.\.\.)$/, "");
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
