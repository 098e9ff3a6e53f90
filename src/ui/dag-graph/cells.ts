// Puts DAGs in columns and rows. The layout of tasks would take seconds for a thousand DAGs, and would bury the few that
// are in trouble among the others. This one has those at the top.

import type { LinkedDag } from "../api/types";
import { byName } from "../fleet/query-fields";
import { inputsOf } from "./network";

export interface Cell {
  dag: LinkedDag;
  column: number;
  row: number;
  inputs: Cell[];
  outputs: Cell[];
}

/** Each DAG comes after all that it needs. In a cycle, which only broken DAGs have, one link is passed over. */
function chooseColumns(cells: Cell[]): void {
  const waiting = new Map(cells.map((cell) => [cell, cell.inputs.length]));
  const placed = new Set<Cell>();
  const sources = cells.filter((cell) => cell.inputs.length === 0);
  for (const start of [...sources, ...cells]) {
    const ready = placed.has(start) ? [] : [start];
    for (const cell of ready) {
      placed.add(cell);
      for (const output of cell.outputs.filter((each) => !placed.has(each))) {
        output.column = Math.max(output.column, cell.column + 1);
        waiting.set(output, (waiting.get(output) ?? 0) - 1);
        if (waiting.get(output) === 0) ready.push(output);
      }
    }
  }
  // A DAG that needs no other moves up to the first that needs it, which keeps its links short.
  for (const cell of sources.filter((each) => each.outputs.length > 0))
    cell.column = Math.min(...cell.outputs.map((output) => output.column)) - 1;
}

/** `rankOf` says which DAGs go to the top of their column. Links to DAGs that are not among these are left out. */
export function cellsOf(dags: LinkedDag[], rankOf: (dag: LinkedDag) => number): Cell[] {
  const cells = dags.map((dag): Cell => ({ dag, column: 0, row: 0, inputs: [], outputs: [] }));
  const byId = new Map(cells.map((cell) => [cell.dag.id, cell]));
  for (const cell of cells) {
    cell.inputs = inputsOf(cell.dag).flatMap((id) => byId.get(id) ?? []);
    for (const input of cell.inputs) input.outputs.push(cell);
  }
  chooseColumns(cells);

  const columns: Cell[][] = [];
  for (const cell of cells) (columns[cell.column] ??= []).push(cell);
  return columns.flatMap((column) => {
    const wanted = column.map((cell) => {
      // A DAG that is held up goes beside the DAG that holds it.
      const holders = cell.inputs.filter((input) => cell.dag.held_by.includes(input.dag.id));
      const rows = (holders.length > 0 ? holders : cell.inputs).map((input) => input.row);
      return { cell, row: rows.length > 0 ? Math.min(...rows) : 0 };
    });
    wanted.sort((a, b) => rankOf(a.cell.dag) - rankOf(b.cell.dag) || a.row - b.row || byName(a.cell.dag, b.cell.dag));
    let free = 0;
    for (const { cell, row } of wanted) {
      cell.row = Math.max(free, row);
      free = cell.row + 1;
    }
    return wanted.map(({ cell }) => cell);
  });
}
