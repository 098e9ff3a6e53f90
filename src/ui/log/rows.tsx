import type { ComponentChildren, CSSProperties, VNode } from "preact";
import { paint, type Pen, type Span } from "./ansi";
import type { LogBuffer } from "./buffer";
import { LIGHTEST_ROW, mix, PLAIN_TEXT, readableOn, type Rgb } from "./colours";
import { findMatches, patternOf, type Stretch } from "./matches";
import { ROWS_AHEAD } from "./search";

/** A colour that was set this far above the first row shown still counts. */
const ROWS_LOOKED_BACK = 64;
const DIMMING = 0.3;

const inCss = (colour: Rgb) => `rgb(${colour.join(" ")})`;

function styleOf(pen: Pen): CSSProperties {
  const ink = pen.colour ?? PLAIN_TEXT;
  const [colour, background] = pen.inverse ? [pen.background ?? ([0, 0, 0] as const), ink] : [ink, pen.background];
  const behind = background ?? LIGHTEST_ROW;
  return {
    color: inCss(readableOn(behind, pen.dim ? mix(colour, behind, DIMMING) : colour)),
    background: background && inCss(background),
    fontWeight: pen.bold ? "bold" : undefined,
    fontStyle: pen.italic ? "italic" : undefined,
    textDecoration: pen.underline ? "underline" : undefined,
  };
}

/** The spans with each match marked, even one that runs over several of them. */
function drawSpans(spans: Span[], matches: Stretch[]): ComponentChildren[] {
  let start = 0;
  return spans.map(({ text, pen }) => {
    const parts: ComponentChildren[] = [];
    let at = 0;
    for (const match of matches) {
      const from = Math.max(at, match.from - start);
      const to = Math.min(text.length, match.to - start);
      if (from >= to) continue;
      parts.push(text.slice(at, from), <mark>{text.slice(from, to)}</mark>);
      at = to;
    }
    parts.push(text.slice(at));
    start += text.length;
    return Object.values(pen).some(Boolean) ? <span style={styleOf(pen)}>{parts}</span> : parts;
  });
}

export interface Highlights {
  text: string;
  matchRow?: number;
  causeRow?: number;
}

export function drawRows(buffer: LogBuffer, first: number, end: number, highlights: Highlights): VNode[] {
  const rows = buffer.rows(first - ROWS_LOOKED_BACK, end + ROWS_AHEAD);
  const matches = highlights.text ? findMatches(rows, patternOf(highlights.text)) : null;
  const drawn: VNode[] = [];
  let pen: Pen = {};
  for (const { index, line, text } of rows) {
    const painted = paint(text, pen);
    pen = painted.pen;
    if (index < first || index >= end) continue;
    const isCause = index === highlights.causeRow;
    drawn.push(
      <div
        key={index}
        class={`row ${isCause ? "is-cause" : ""} ${index === highlights.matchRow ? "is-match" : ""}`}
        data-line={line}
      >
        <span>{drawSpans(painted.spans, matches?.get(index) ?? [])}</span>
        {isCause && <b class="cause-flag">cause</b>}
      </div>,
    );
  }
  return drawn;
}
