// Where a text is in some rows of a log. Searching and highlighting both go by this.

import { plainText } from "./ansi";
import type { Row } from "./buffer";

/** Of the characters in a row as it is seen. */
export interface Stretch {
  from: number;
  to: number;
  /** Not if the match has begun in an earlier row. */
  isStart: boolean;
}

/**
 * The text as it is, in any letter case. A letter that Unicode can write as one character or in parts matches both,
 * since macOS gives file names in parts, and a keyboard does not.
 */
export function patternOf(text: string): RegExp {
  const letters = Array.from(text.normalize("NFC"), (whole) => {
    const parts = whole.normalize("NFD");
    // A Korean syllable with no final consonant must not match the start of one that has it.
    if (parts !== whole) return `(?:${whole}|${parts}(?![\u11a8-\u11ff]))`;
    return whole.replace(/[\\^$.*+?()[\]{}|]/, "\\$&");
  });
  return new RegExp(letters.join(""), "gi");
}

/** Whether the row goes on where the one before it was cut. After a carriage return, it writes over that one. */
function continues(before: Row, row: Row): boolean {
  return row.line === null && !before.text.endsWith("\r") && !/\r[^\r\n]/.test(row.text);
}

function intoLines(rows: Row[]): Row[][] {
  const lines: Row[][] = [];
  rows.forEach((row, at) => {
    const before = rows[at - 1];
    if (before && continues(before, row)) lines.at(-1)?.push(row);
    else lines.push([row]);
  });
  return lines;
}

/** What the matches cover, by the index of each row that has some. A match may run on over the rows of a long line. */
export function findMatches(rows: Row[], pattern: RegExp): Map<number, Stretch[]> {
  const found = new Map<number, Stretch[]>();
  for (const line of intoLines(rows)) {
    const texts = line.map((row) => plainText(row.text));
    const matches = [...texts.join("").matchAll(pattern)];
    let start = 0;
    line.forEach((row, at) => {
      const length = texts[at]?.length ?? 0;
      const stretches = matches
        .filter((match) => match.index < start + length && match.index + match[0].length > start)
        .map(({ index, 0: matched }) => ({
          from: Math.max(0, index - start),
          to: Math.min(length, index + matched.length - start),
          isStart: index >= start,
        }));
      if (stretches.length > 0) found.set(row.index, stretches);
      start += length;
    });
  }
  return found;
}
