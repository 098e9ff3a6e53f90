import { withoutEscapes } from "./ansi";
import { type LogBuffer, ROWS_PER_MARK } from "./buffer";
import { findMatches, patternOf } from "./matches";

/** How many more rows a match may run on over. A cut row has at least 1 KiB. */
export const ROWS_AHEAD = 2;

/** Finds the rows in which a text starts, a little at a time, and goes on as the log grows. */
export class LogSearch {
  /** In order. */
  readonly rows: number[] = [];
  private readonly pattern: RegExp;
  private nextMark = 0;
  private searchedSize = 0;

  constructor(
    private readonly buffer: LogBuffer,
    wanted: string | RegExp,
  ) {
    this.pattern = typeof wanted === "string" ? patternOf(wanted) : wanted;
  }

  get isDone(): boolean {
    return this.searchedSize === this.buffer.size;
  }

  advance(budgetMs: number): void {
    const deadline = performance.now() + budgetMs;
    const { buffer, pattern, rows } = this;
    while (!this.isDone) {
      const first = this.nextMark * ROWS_PER_MARK;
      // The last block is searched again each time that it has grown.
      const isLast = first + ROWS_PER_MARK + ROWS_AHEAD >= buffer.rowCount;
      const end = isLast ? buffer.rowCount : first + ROWS_PER_MARK;
      while ((rows.at(-1) ?? -1) >= first) rows.pop();
      if (isLast || withoutEscapes(buffer.block(this.nextMark, ROWS_AHEAD)).search(pattern) >= 0) {
        for (const [row, stretches] of findMatches(buffer.rows(first, end + ROWS_AHEAD), pattern)) {
          if (row < end && stretches.some(({ isStart }) => isStart)) rows.push(row);
        }
      }
      if (isLast) this.searchedSize = buffer.size;
      else this.nextMark++;
      if (performance.now() >= deadline) return;
    }
  }
}
