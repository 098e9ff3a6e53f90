import { useId, useLayoutEffect, useMemo, useRef } from "preact/hooks";
import type { LinkedDag } from "../api/types";
import { Icon, type State, toneOf } from "../parts/icon";
import { useWidth } from "../parts/layout";
import { hereWith } from "../shell/router";
import { countOf } from "../text/format";
import { type Cell, cellsOf } from "./cells";
import { isUnhealthy, type Network } from "./network";

const NODE_HEIGHT = 28;
const ROW_HEIGHT = 36;
const MARGIN = 10;
const WIDTHS = { least: 140, most: 240 };

/** The one thing about the DAG that most needs a look. */
export function conditionOf(dag: LinkedDag): { icon: State; text: string } {
  if (isUnhealthy(dag)) return { icon: dag.health, text: dag.health };
  if (dag.paused) return { icon: "paused", text: "paused" };
  if (dag.late) return { icon: "stale", text: "late" };
  if (dag.held_by.length > 0) return { icon: "waiting", text: "waits" };
  if (dag.gaps > 0) return { icon: "warning", text: countOf(dag.gaps, "gap") };
  return { icon: dag.health, text: dag.health };
}

interface DrawingProps {
  dags: LinkedDag[];
  network: Network;
  isMarked: (dag: LinkedDag) => boolean;
}

export function Drawing({ dags, network, isMarked }: DrawingProps) {
  const frame = useRef<HTMLDivElement>(null);
  const room = useWidth(frame);
  const arrow = useId();
  const cells = useMemo(() => cellsOf(dags, network.rankOf), [dags, network]);
  const columns = 1 + Math.max(...cells.map((cell) => cell.column));
  const gap = room < 760 ? 32 : 64;
  const width = Math.floor(Math.min(WIDTHS.most, Math.max(WIDTHS.least, (room - 2 * MARGIN + gap) / columns - gap)));
  const leftOf = (cell: Cell) => MARGIN + cell.column * (width + gap);
  const topOf = (cell: Cell) => MARGIN + cell.row * ROW_HEIGHT;
  const size = {
    width: 2 * MARGIN + columns * (width + gap) - gap,
    height: Math.max(...cells.map(topOf)) + NODE_HEIGHT + MARGIN,
  };

  // It follows another choice, and leaves the person's scrolling alone while only the states change.
  const firstMarked = cells.find((cell) => isMarked(cell.dag))?.dag.id;
  useLayoutEffect(() => {
    const [view, node] = [frame.current, frame.current?.querySelector<HTMLElement>("[aria-current=true]")];
    if (!view || !node) return;
    view.scrollTo(node.offsetLeft + (node.offsetWidth - view.clientWidth) / 2, node.offsetTop - 4 * ROW_HEIGHT);
  }, [firstMarked, width]);

  function pathOf(from: Cell, to: Cell): string {
    const [x, y] = [leftOf(from) + width, topOf(from) + NODE_HEIGHT / 2];
    const [endX, endY] = [leftOf(to), topOf(to) + NODE_HEIGHT / 2];
    const bend = (fromX: number, fromY: number, toY: number) =>
      `C${fromX + gap / 2} ${fromY} ${fromX + gap / 2} ${toY} ${fromX + gap} ${toY}`;
    if (to.column === from.column + 1) return `M${x} ${y}${bend(x, y, endY)}`;
    // A longer link runs between two rows, where it can pass behind no DAG.
    const lane = y + ROW_HEIGHT / 2;
    return `M${x} ${y}${bend(x, y, lane)}H${endX - gap}${bend(endX - gap, lane, endY)}`;
  }

  const edges = cells.flatMap((to) =>
    to.inputs.map((from) => ({ from, to, holds: to.dag.held_by.includes(from.dag.id) })),
  );
  return (
    <div class="dag-graph" ref={frame}>
      <div style={size}>
        <svg {...size} aria-hidden>
          <marker id={arrow} viewBox="0 0 6 6" refX="6" refY="3" markerWidth="5" markerHeight="5" orient="auto">
            <path d="M0 0l6 3-6 3z" />
          </marker>
          {edges
            .toSorted((a, b) => Number(a.holds) - Number(b.holds))
            .map(({ from, to, holds }) => (
              <path
                key={`${from.dag.id} ${to.dag.id}`}
                class={`link ${holds ? "holds" : ""} ${to.dag.after.includes(from.dag.id) ? "" : "call"}`}
                d={pathOf(from, to)}
                marker-end={`url(#${arrow})`}
              />
            ))}
        </svg>
        {cells.map((cell) => {
          const { dag } = cell;
          const { icon, text } = conditionOf(dag);
          const needs = cell.inputs.length > 0 ? `, needs ${cell.inputs.map((each) => each.dag.name).join(", ")}` : "";
          return (
            <a
              key={dag.id}
              class={`node ${toneOf(icon)}`}
              href={hereWith({ dag: dag.id, q: null })}
              style={{ left: leftOf(cell), top: topOf(cell), width, height: NODE_HEIGHT }}
              title={`${dag.name}: ${text}${needs}`}
              aria-label={`${dag.name}: ${text}${needs}`}
              aria-current={isMarked(dag)}
            >
              <Icon name={icon} />
              <span>{dag.name}</span>
              {text !== "ok" && <small>{text}</small>}
            </a>
          );
        })}
      </div>
    </div>
  );
}
