/* eslint-disable no-control-regex -- Control characters are this file's subject. */

import { paletteColour, type Rgb } from "./colours";

export interface Pen {
  colour?: Rgb;
  background?: Rgb;
  inverse?: boolean;
  bold?: boolean;
  dim?: boolean;
  italic?: boolean;
  underline?: boolean;
}

export interface Span {
  text: string;
  pen: Pen;
}

// The group has the numbers of a colour code. Cursor moves, titles, links and stray controls are only dropped.
const ESCAPE =
  /\x1b\[([\d;:]*)m|\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\x1b[()][A-Z\d]|[\0-\x08\v\f\x0e-\x1f\x7f]/g;

const SWITCHES: Partial<Record<number, Pen>> = {
  1: { bold: true },
  2: { dim: true },
  3: { italic: true },
  4: { underline: true },
  7: { inverse: true },
  22: { bold: false, dim: false },
  23: { italic: false },
  24: { underline: false },
  27: { inverse: false },
  39: { colour: undefined },
  49: { background: undefined },
};

function withCodes(before: Pen, written: string): Pen {
  // In the form with colons, a true colour has an empty place for its colour space.
  const codes = written.replaceAll("::", ":").split(/[;:]/).map(Number);
  const takeLevel = () => Math.min(255, codes.shift() ?? 0);
  const takeColour = (use: "text" | "background"): Rgb =>
    codes.shift() === 5 ? paletteColour(takeLevel(), use) : [takeLevel(), takeLevel(), takeLevel()];
  let pen = { ...before };
  for (let code = codes.shift(); code !== undefined; code = codes.shift()) {
    if (code === 0) pen = {};
    else if (code === 38) pen.colour = takeColour("text");
    else if (code === 48) pen.background = takeColour("background");
    else if (code >= 30 && code <= 37) pen.colour = paletteColour(code - 30, "text");
    else if (code >= 90 && code <= 97) pen.colour = paletteColour(code - 82, "text");
    else if (code >= 40 && code <= 47) pen.background = paletteColour(code - 40, "background");
    else if (code >= 100 && code <= 107) pen.background = paletteColour(code - 92, "background");
    else Object.assign(pen, SWITCHES[code]);
  }
  return pen;
}

/** A terminal would show only what follows the last carriage return. */
function lastWritten(row: string): string {
  let end = row.length;
  while (row[end - 1] === "\n" || row[end - 1] === "\r") end--;
  return row.slice(row.lastIndexOf("\r", end - 1) + 1, end);
}

export const withoutEscapes = (text: string): string => text.replace(ESCAPE, "");

/** A row as it is seen. */
export const plainText = (row: string): string => withoutEscapes(lastWritten(row));

/** A row in its colours, and the pen that the next row starts with. */
export function paint(row: string, firstPen: Pen): { spans: Span[]; pen: Pen } {
  const text = lastWritten(row);
  const spans: Span[] = [];
  let pen = firstPen;
  let at = 0;
  for (const escape of text.matchAll(ESCAPE)) {
    if (escape.index > at) spans.push({ text: text.slice(at, escape.index), pen });
    if (escape[1] !== undefined) pen = withCodes(pen, escape[1]);
    at = escape.index + escape[0].length;
  }
  if (at < text.length) spans.push({ text: text.slice(at), pen });
  return { spans, pen };
}
