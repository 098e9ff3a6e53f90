// The layout of a graph that is too large for dagre. It takes time in proportion to the graph, and lets edges cross.

import type { TaskSpec } from "../api/types";
import { type Box, curveThrough, type Layout, sizeOf } from "./graph-layout";

const MARGIN = 12;
const GAP = 14;
const LAYER_GAP = 36;

/** Each task is one layer below the lowest of its needs. */
function intoLayers(tasks: TaskSpec[]): TaskSpec[][] {
  const followers = new Map<string, TaskSpec[]>(tasks.map(({ id }) => [id, []]));
  for (const task of tasks) for (const need of task.needs) followers.get(need)?.push(task);
  const openNeeds = new Map(tasks.map((task) => [task, task.needs.length]));
  const isFreed = (task: TaskSpec) => openNeeds.set(task, (openNeeds.get(task) ?? 0) - 1).get(task) === 0;
  const layers: TaskSpec[][] = [];
  for (let layer = tasks.filter(({ needs }) => needs.length === 0); layer.length > 0;) {
    layers.push(layer);
    layer = layer.flatMap(({ id }) => followers.get(id) ?? []).filter(isFreed);
  }
  return layers;
}

/** The layers from the top down. One that is wider than `room` goes on in further rows. */
export function layOutInRows(tasks: TaskSpec[], room: number, hasEdge: (from: string, to: string) => boolean): Layout {
  const layers = intoLayers(tasks);
  const pitch = Math.max(...tasks.map((task) => sizeOf(task).width)) + GAP;
  const fitting = Math.max(1, Math.floor((room - 2 * MARGIN + GAP) / pitch));
  const columns = Math.min(fitting, Math.max(...layers.map((layer) => layer.length)));
  const boxes = new Map<string, Box>();
  let bottom = MARGIN - LAYER_GAP;
  for (const layer of layers) {
    bottom += LAYER_GAP - GAP;
    for (let first = 0; first < layer.length; first += columns) {
      const row = layer.slice(first, first + columns);
      const [left, top] = [MARGIN + ((columns - row.length) * pitch) / 2, bottom + GAP];
      row.forEach((task, at) => {
        const { height } = sizeOf(task);
        boxes.set(task.id, { left: left + at * pitch, top, width: pitch - GAP, height });
        bottom = Math.max(bottom, top + height);
      });
    }
  }

  const portOf = (id: string, side: 0 | 1) => {
    const { left = 0, top = 0, width = 0, height = 0 } = boxes.get(id) ?? {};
    return { x: left + width / 2, y: top + side * height };
  };
  const edges = tasks.flatMap(({ id: to, needs }) =>
    needs
      .filter((from) => hasEdge(from, to))
      .map((from) => ({ from, to, path: curveThrough([portOf(from, 1), portOf(to, 0)], false) })),
  );
  return { width: 2 * MARGIN + columns * pitch - GAP, height: bottom + MARGIN, boxes, edges };
}
