// Only a window of rows is in the document, and it moves along as the reader nears its edge. Unlike one tall box
// with rows placed in it, that lets lines wrap, and meets no browser's limit on an element's height.

import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { LogBuffer } from "./buffer";
import { drawRows, type Highlights } from "./rows";

const WINDOW_ROWS = 240;
const EDGE_ROWS = 30;

/** Where to go. Each new object is obeyed once. `end` also follows what is added. */
export type Target = { row: number; align: "top" | "middle" } | { align: "end" };

/** What the view tells whoever gives it its target. */
interface Controls {
  goTo(target: Target): void;
  goToStart(): void;
  /** Tells the first row in view, and whether the last is in view too. */
  notePlace(topRow: number, isAtEnd: boolean): void;
  /** A person has scrolled. */
  noteSteering(): void;
}

interface ViewportProps {
  buffer: LogBuffer;
  target: Target;
  controls: Controls;
  highlights: Highlights;
  wraps: boolean;
  hasLineNumbers: boolean;
}

/** What stays in view from one rendering to the next: a row so many pixels below the top, or else the end. */
interface Place {
  target: Target;
  first: number;
  anchor: { row: number; pixels: number | "middle" } | null;
}

const windowAround = (row: number, rowCount: number): number =>
  Math.max(0, Math.min(row - WINDOW_ROWS / 2, rowCount - WINDOW_ROWS));

function placeAt(target: Target, rowCount: number): Place {
  if (target.align === "end") return { target, first: 0, anchor: null };
  const anchor = { row: target.row, pixels: target.align === "top" ? 0 : target.align };
  return { target, first: windowAround(target.row, rowCount), anchor };
}

export function Viewport({ buffer, target, controls, highlights, wraps, hasLineNumbers }: ViewportProps) {
  const { rowCount, size } = buffer;
  const box = useRef<HTMLDivElement>(null);
  const slider = useRef<HTMLInputElement>(null);
  const restoredTop = useRef(0);
  const [, redraw] = useState({});
  const place = useRef(placeAt(target, rowCount));
  if (place.current.target !== target) place.current = placeAt(target, rowCount);
  if (!place.current.anchor) place.current.first = windowAround(rowCount, rowCount);
  const { first } = place.current;

  /** Takes note of where the view is now, and says whether the window must move. */
  function notePlace(view: HTMLElement): boolean {
    const drawn = [...view.children] as HTMLElement[];
    const rowAt = (y: number) =>
      Math.max(
        0,
        drawn.findLastIndex((row) => row.offsetTop <= y),
      );
    const [top, bottom] = [rowAt(view.scrollTop + 1), rowAt(view.scrollTop + view.clientHeight)];
    const hasMoreBelow = first + drawn.length < rowCount;
    const isAtEnd = !hasMoreBelow && view.scrollHeight - view.scrollTop - view.clientHeight < 4;
    const pixels = (drawn[top]?.offsetTop ?? 0) - view.scrollTop;
    place.current.anchor = isAtEnd ? null : { row: first + top, pixels };
    if (slider.current) slider.current.valueAsNumber = isAtEnd ? rowCount : first + top;
    controls.notePlace(first + top, isAtEnd);
    const isNearEdge = (first > 0 && top < EDGE_ROWS) || (hasMoreBelow && drawn.length - bottom < EDGE_ROWS);
    if (isNearEdge) place.current.first = windowAround(first + Math.round((top + bottom) / 2), rowCount);
    return place.current.first !== first;
  }

  const restorePlace = useRef(() => undefined);
  restorePlace.current = () => {
    const view = box.current;
    if (!view) return;
    const { anchor } = place.current;
    const row = anchor && (view.children[anchor.row - first] as HTMLElement | undefined);
    if (!row) view.scrollTop = view.scrollHeight;
    else view.scrollTop = row.offsetTop - (anchor.pixels === "middle" ? view.clientHeight / 3 : anchor.pixels);
    restoredTop.current = view.scrollTop;
    if (notePlace(view)) redraw({});
  };

  // Setting the scroll position would stop a flick of the finger, so that is done only when rows have moved.
  useLayoutEffect(() => restorePlace.current(), [first, target, wraps]);
  useLayoutEffect(() => {
    if (!place.current.anchor) restorePlace.current();
  }, [size]);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(() => restorePlace.current());
    if (box.current) observer.observe(box.current);
    return () => observer.disconnect();
  }, []);

  const { text, matchRow, causeRow } = highlights;
  const rows = useMemo(
    () => (size > 0 ? drawRows(buffer, first, first + WINDOW_ROWS, { text, matchRow, causeRow }) : []),
    [buffer, size, first, text, matchRow, causeRow],
  );
  const isWindowed = rowCount > WINDOW_ROWS;
  return (
    <div class="log-view">
      <div
        ref={box}
        class={`log-rows ${wraps ? "wraps" : ""} ${isWindowed ? "windowed" : ""}`}
        style={{ "--digits": hasLineNumbers ? String(rowCount).length + 2 : 0 }}
        role="log"
        aria-label="Log"
        aria-live="off"
        tabIndex={0}
        onScroll={({ currentTarget: view }) => {
          if (Math.abs(view.scrollTop - restoredTop.current) > 1) controls.noteSteering();
          if (notePlace(view)) redraw({});
        }}
        onKeyDown={(event) => {
          if (event.key !== "Home" && event.key !== "End") return;
          event.preventDefault();
          if (event.key === "Home") controls.goToStart();
          else controls.goTo({ align: "end" });
        }}
      >
        {rows}
      </div>
      {isWindowed && (
        <input
          ref={slider}
          type="range"
          aria-label="Place in the log"
          max={rowCount}
          onInput={(event) => controls.goTo({ row: event.currentTarget.valueAsNumber, align: "top" })}
        />
      )}
    </div>
  );
}
