import { useLayoutEffect, useRef } from "preact/hooks";
import type { HistoryRun, TaskSummary } from "../api/types";
import { runPath, taskPath } from "../api/urls";
import { describeRun } from "../overview/dag-row";
import { Icon, toneOf } from "../parts/icon";
import { describeCounts, foldedState } from "../text/counts";
import { formatBrief, formatDuration, formatNumber, nameZone, secondsOf } from "../text/format";

const STEPS: Partial<Record<string, [down: number, right: number]>> = {
  ArrowUp: [-1, 0],
  ArrowDown: [1, 0],
  ArrowLeft: [0, -1],
  ArrowRight: [0, 1],
};
const COLUMNS_PER_DATE = 6;

/** The grid is one stop for the Tab key, and the arrows move within it. */
function moveFocus(table: HTMLTableElement, event: KeyboardEvent): void {
  const step = STEPS[event.key];
  const cell = document.activeElement?.closest<HTMLTableCellElement>("td, th");
  const row = cell?.closest("tr");
  if (!step || !cell || !row) return;
  event.preventDefault();
  // A task that a run did not have leaves a hole to jump over.
  for (let far = 1; ; far++) {
    const next = table.rows[row.rowIndex + far * step[0]]?.cells[cell.cellIndex + far * step[1]];
    const link = next?.querySelector("a");
    link?.focus();
    if (link || !next) return;
  }
}

function Cell({ run, task }: { run: number; task?: TaskSummary }) {
  if (!task) return <td />;
  const took = task.seconds === null ? "" : `, ${formatDuration(task.seconds)}`;
  return (
    <td>
      <a
        href={taskPath(run, task.id)}
        title={`${task.id} in run ${run}: ${describeCounts(task.counts)}${took}`}
        tabIndex={-1}
      >
        <Icon name={foldedState(task.counts)} />
      </a>
    </td>
  );
}

/** Runs by tasks, the newest run at the right. `runs` has the newest first, and `zone` is their DAG's. */
export function Grid({ runs, zone }: { runs: HistoryRun[]; zone: string }) {
  const frame = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => frame.current?.scrollTo(frame.current.scrollWidth, 0), []);

  const ids = [...new Set(runs.flatMap((run) => run.tasks.map((task) => task.id)))];
  const columns = runs.toReversed().map((run) => ({ run, tasks: new Map(run.tasks.map((task) => [task.id, task])) }));
  const longest = Math.max(0.001, ...runs.map((run) => secondsOf(run)));
  const dated = columns.filter((_, at) => at % COLUMNS_PER_DATE === 0);
  const cut = runs.find((run) => run.more_tasks);
  return (
    <>
      <div class="grid" ref={frame}>
        <table aria-label="Runs by tasks" onKeyDown={(event) => moveFocus(event.currentTarget, event)}>
          <thead>
            <tr>
              <td class="grid-scale quiet">longest {formatDuration(longest)}</td>
              {columns.map(({ run }) => (
                <th key={run.id} scope="col">
                  <a href={runPath(run.id)} title={describeRun(run)} tabIndex={run === runs[0] ? 0 : -1}>
                    <span
                      class={`grid-bar ${toneOf(run.state)}`}
                      style={{ height: 2 + (46 * secondsOf(run)) / longest }}
                    />
                    <Icon name={run.state} />
                  </a>
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {ids.map((id) => (
              <tr key={id}>
                <th scope="row" title={id}>
                  {id}
                </th>
                {columns.map(({ run, tasks }) => (
                  <Cell key={run.id} run={run.id} task={tasks.get(id)} />
                ))}
              </tr>
            ))}
          </tbody>
          <tfoot aria-hidden>
            <tr>
              <th class="quiet" title={`When the runs started, in ${nameZone(zone)}`}>
                {nameZone(zone)}
              </th>
              {dated.map(({ run }, at) => {
                const width = Math.min(COLUMNS_PER_DATE, runs.length - at * COLUMNS_PER_DATE);
                return (
                  <td key={run.id} class="quiet" colSpan={width}>
                    {width >= COLUMNS_PER_DATE - 2 && formatBrief(run.started_at ?? run.created_at, zone)}
                  </td>
                );
              })}
            </tr>
          </tfoot>
        </table>
      </div>
      {cut && (
        <p class="pager quiet">
          The grid has a run's first {formatNumber(cut.tasks.length)} tasks. The run's own page has all of them.
        </p>
      )}
    </>
  );
}
