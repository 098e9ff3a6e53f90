import type { ComponentChildren } from "preact";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import type { TaskSpec } from "../api/types";
import { countOf, formatNumber } from "../text/format";
import { useEnlarging } from "./enlarge";
import { canLayOut, countEdges, type Layout, layOut } from "./graph-layout";
import { layOutInRows } from "./graph-rows";
import { useWidth } from "./layout";

/** Smaller text is hard to read, so beyond this the graph scrolls. */
const LEAST_SCALE = 0.75;
const FEW_TASKS = 6;
/** More would only blacken the picture. */
const MOST_EDGES_DRAWN = 2000;

/** The tasks with only what the layout goes by. States change many times a second, and this hardly ever. */
function useShape(tasks: TaskSpec[]): TaskSpec[] {
  const text = JSON.stringify(tasks.map(({ id, needs, fan_out }) => ({ id, needs, fan_out })));
  return useMemo(() => {
    const shape = JSON.parse(text) as TaskSpec[];
    // The API gives only the first tasks of a huge DAG, and those may need later ones.
    const known = new Set(shape.map(({ id }) => id));
    return shape.map((task) => ({ ...task, needs: task.needs.filter((need) => known.has(need)) }));
  }, [text]);
}

/** With `onlyEdgesOf`, a large graph has no edges but those of that task. */
function useLayout(shape: TaskSpec[], room: number, onlyEdgesOf?: string): Layout {
  const across = useMemo(() => (canLayOut(shape) ? layOut(shape, "across") : null), [shape]);
  const isTooWide = across !== null && room > 0 && across.width * LEAST_SCALE > room;
  const down = useMemo(() => (isTooWide ? layOut(shape, "down") : null), [shape, isTooWide]);
  return useMemo(() => {
    if (across) return down && down.width < across.width ? down : across;
    const hasEdge = (...ends: string[]) => onlyEdgesOf === undefined || ends.includes(onlyEdgesOf);
    return layOutInRows(shape, room / LEAST_SCALE, hasEdge);
  }, [shape, across, down, room, onlyEdgesOf]);
}

interface GraphProps<T extends TaskSpec> {
  tasks: T[];
  /** How many there are in truth; the API gives only the first of a huge DAG. */
  count: number;
  selected?: string;
  /** Whether a person has chosen that task. If not, the graph stops following once they have moved it. */
  isChosen?: boolean;
  children: (task: T) => ComponentChildren;
}

/** Tasks and what they need, flowing across or down, whichever fits. `children` draws one task. */
export function TaskGraph<T extends TaskSpec>({ tasks, count, selected, isChosen = false, children }: GraphProps<T>) {
  const frame = useRef<HTMLDivElement>(null);
  const { isLarge, button, shrink } = useEnlarging();
  const room = useWidth(frame);
  const shape = useShape(tasks);
  const isDense = countEdges(shape) > MOST_EDGES_DRAWN;
  const layout = useLayout(shape, room, isDense ? (selected ?? "") : undefined);
  const scale = Math.max(LEAST_SCALE, Math.min(1, room / layout.width));

  const wasMoved = useRef(false);
  const noteMove = () => (wasMoved.current = true);
  useLayoutEffect(() => {
    const [view, box] = [frame.current, layout.boxes.get(selected ?? "")];
    if (!view || !box || (wasMoved.current && !isChosen)) return;
    view.scrollTo(
      (box.left + box.width / 2) * scale - view.clientWidth / 2,
      (box.top + box.height / 2) * scale - view.clientHeight / 2,
    );
  }, [layout, scale, selected, isChosen]);

  return (
    <div class={isLarge ? "graph-frame large" : "graph-frame"}>
      {(isLarge || tasks.length > FEW_TASKS) && button}
      <div
        class="graph"
        ref={frame}
        role="group"
        aria-label="Graph of tasks"
        onWheel={noteMove}
        onPointerDown={noteMove}
      >
        <div class="graph-room" style={{ width: layout.width * scale, height: layout.height * scale }}>
          <div style={{ width: layout.width, height: layout.height, transform: `scale(${scale})` }}>
            <svg width={layout.width} height={layout.height} aria-hidden>
              <marker id="arrow" viewBox="0 0 6 6" refX="6" refY="3" markerWidth="5" markerHeight="5" orient="auto">
                <path d="M0 0l6 3-6 3z" />
              </marker>
              {layout.edges.map(({ from, to, path }) => (
                <path
                  key={`${from} ${to}`}
                  class={from === selected || to === selected ? "edge lit" : "edge"}
                  d={path}
                />
              ))}
            </svg>
            {tasks.map((task) => (
              <div
                key={task.id}
                class={task.fan_out ? "place stacked" : "place"}
                onClick={shrink}
                style={{ ...layout.boxes.get(task.id) }}
                title={task.needs.length > 0 ? `${task.id} needs ${task.needs.join(", ")}` : task.id}
              >
                {children(task)}
              </div>
            ))}
          </div>
        </div>
      </div>
      {count > tasks.length && (
        <p class="graph-note">
          These are the first {formatNumber(tasks.length)} of {countOf(count, "task")}. A run's timeline lists them all.
        </p>
      )}
      {isDense && (
        <p class="graph-note">
          There are too many needs to draw them all. Hover over a task for its own, or choose it in a run.
        </p>
      )}
    </div>
  );
}
