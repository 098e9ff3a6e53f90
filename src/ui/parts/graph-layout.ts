import { type EdgeLabel, Graph, type GraphLabel, layout, type NodeLabel, type Point } from "@dagrejs/dagre";
import type { TaskSpec } from "../api/types";
import { WIDEST_NAME, widthOfName } from "./task-name";

/** Past these, dagre takes seconds. */
const MOST_TASKS = 200;
const MOST_EDGES = 600;

export interface Box {
  left: number;
  top: number;
  width: number;
  height: number;
}

export interface Layout {
  width: number;
  height: number;
  boxes: Map<string, Box>;
  /** SVG paths. */
  edges: { from: string; to: string; path: string }[];
}

export const countEdges = (tasks: TaskSpec[]): number => tasks.reduce((sum, task) => sum + task.needs.length, 0);

export function canLayOut(tasks: TaskSpec[]): boolean {
  return tasks.length <= MOST_TASKS && countEdges(tasks) <= MOST_EDGES;
}

export function sizeOf(task: TaskSpec): { width: number; height: number } {
  const width = Math.max(task.fan_out ? 150 : 114, 46 + Math.min(WIDEST_NAME, widthOfName(task.id)));
  return { width, height: task.fan_out ? 62 : 48 };
}

/** A curve through the points that leaves and meets each of them along the flow. */
export function curveThrough(points: Point[], isAcross: boolean): string {
  const steps = points.map(({ x, y }, at) => {
    const from = points[at - 1];
    if (!from) return `M${x} ${y}`;
    const [midX, midY] = [(from.x + x) / 2, (from.y + y) / 2];
    return isAcross ? `C${midX} ${from.y} ${midX} ${y} ${x} ${y}` : `C${from.x} ${midY} ${x} ${midY} ${x} ${y}`;
  });
  return steps.join("");
}

export function layOut(tasks: TaskSpec[], direction: "across" | "down"): Layout {
  const isAcross = direction === "across";
  const graph = new Graph<GraphLabel, NodeLabel, EdgeLabel>();
  graph.setGraph({ rankdir: isAcross ? "LR" : "TB", nodesep: 14, ranksep: 36, edgesep: 10, marginx: 12, marginy: 12 });
  // The library keeps nodes in plain objects, where a task named `constructor` would not be safe.
  const keys = new Map(tasks.map((task, at) => [task.id, `task ${at}`]));
  const keyOf = (id: string) => keys.get(id) ?? "";
  const links = tasks.flatMap((task) => task.needs.map((need) => ({ from: need, to: task.id })));
  for (const task of tasks) graph.setNode(keyOf(task.id), sizeOf(task));
  for (const { from, to } of links) graph.setEdge(keyOf(from), keyOf(to), {});
  layout(graph);

  const boxOf = (id: string): Box => {
    const { x = 0, y = 0, width, height } = graph.node(keyOf(id));
    return { left: x - width / 2, top: y - height / 2, width, height };
  };
  const portOf = ({ left, top, width, height }: Box, side: 0 | 1): Point =>
    isAcross ? { x: left + side * width, y: top + height / 2 } : { x: left + width / 2, y: top + side * height };
  const edges = links.map(({ from, to }) => {
    const bends = graph.edge(keyOf(from), keyOf(to)).points?.slice(2, -2) ?? [];
    return { from, to, path: curveThrough([portOf(boxOf(from), 1), ...bends, portOf(boxOf(to), 0)], isAcross) };
  });
  const { width = 0, height = 0 } = graph.graph();
  return { width, height, edges, boxes: new Map(tasks.map((task) => [task.id, boxOf(task.id)])) };
}
