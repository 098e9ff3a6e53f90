import { useMemo } from "preact/hooks";
import type { Forecast, RunForecast, Time } from "../api/types";
import { type DagIndex, DagLink } from "../fleet/dag-index";
import { DagSearch } from "../fleet/query-fields";
import { hasWords } from "../overview/filters";
import { Empty } from "../parts/notices";
import { useFirstRows } from "../parts/pager";
import { useQuery } from "../shell/router";
import { countOf, formatNumber, nameTime } from "../text/format";
import { type Axis, AxisRow, Track } from "./axis";

const ROWS_AT_ONCE = 20;

interface DagRuns {
  dag: string;
  runs: RunForecast[];
  missedDues: Time[];
}

/** The DAGs that miss a `due` come first, and the others in the order of their first runs. */
function byDag({ runs, late }: Forecast): DagRuns[] {
  const rows = new Map<string, DagRuns>();
  const rowOf = (dag: string) => {
    const row = rows.get(dag) ?? { dag, runs: [], missedDues: [] };
    rows.set(dag, row);
    return row;
  };
  for (const { dag, due_at } of late.items) rowOf(dag).missedDues.push(due_at);
  for (const run of runs.items) rowOf(run.dag).runs.push(run);
  return [...rows.values()];
}

function describe({ runs, missedDues }: DagRuns): string {
  const start = runs.find((run) => run.started_at)?.started_at;
  const parts = [countOf(runs.length, "run"), start && `the first starts at ${nameTime(start)}`];
  return [...parts, missedDues.length > 0 && "it misses its due"].filter(Boolean).join(", ");
}

function RunMarks({ row: { runs, missedDues }, axis: { xOf } }: { row: DagRuns; axis: Axis }) {
  const endOf = (time: Time | null) => xOf(time ?? Infinity);
  const bars = (hasFailed: boolean) =>
    runs
      .filter((run) => (run.state === "failed") === hasFailed)
      .map(({ started_at, ended_at }) => {
        const start = started_at ?? ended_at;
        return start ? `M${xOf(start)} .25H${endOf(ended_at)}V.75H${xOf(start)}z` : "";
      });
  const waits = runs.map(({ slot, started_at, ended_at }) =>
    slot ? `M${xOf(slot)} .5H${endOf(started_at ?? ended_at)}` : "",
  );
  return (
    <>
      <path class="held" d={waits.join("")} />
      <path class="runs" d={bars(false).join("")} />
      <path class="fails" d={bars(true).join("")} />
      <path class="due" d={missedDues.map((due) => `M${xOf(due)} 0V1`).join("")} />
    </>
  );
}

const MARKS = [
  ["runs", "M1 3h10v6H1z", "runs"],
  ["held", "M0 6h12", "waits to start"],
  ["fails", "M1 3h10v6H1z", "fails"],
  ["due", "M6 0v12", "missed due"],
];

/** A track for each DAG, with a bar for each of its runs. */
export function RunTracks({ forecast, axis, dags }: { forecast: Forecast; axis: Axis; dags: DagIndex }) {
  const text = useQuery("q");
  const rows = useMemo(() => byDag(forecast), [forecast]);
  const found = rows.filter(({ dag }) => hasWords([dag, dags.get(dag)?.name], text));
  const { shown, more } = useFirstRows(found, ROWS_AT_ONCE);
  const { total, items } = forecast.runs;
  if (rows.length === 0) return <Empty title="No run is expected in this time" />;
  return (
    <section class="card" aria-label="Runs">
      <header class="filters">
        <h2>Runs</h2>
        {total > items.length && (
          <span class="state warn">
            Only the first {formatNumber(items.length)} of {formatNumber(total)} are drawn.
          </span>
        )}
        <DagSearch />
        <ul class="fleet-legend last" aria-label="Legend">
          {MARKS.map(([kind, shape, meaning]) => (
            <li key={kind}>
              <svg width="12" height="12" aria-hidden>
                <path class={kind} d={shape} />
              </svg>
              {meaning}
            </li>
          ))}
        </ul>
      </header>
      <AxisRow axis={axis} />
      <ul class="tracks">
        {shown.map((row) => (
          <li key={row.dag} class="track-row">
            <span>
              <DagLink id={row.dag} dags={dags} />
            </span>
            <Track axis={axis} label={describe(row)}>
              <RunMarks row={row} axis={axis} />
            </Track>
          </li>
        ))}
      </ul>
      {found.length === 0 && <Empty title="No DAG matches" />}
      {more}
    </section>
  );
}
