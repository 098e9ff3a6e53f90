import { eventsOfDag, useResource } from "../api/resource";
import type { Dag, DagPlots } from "../api/types";
import { dagPath, withQuery } from "../api/urls";
import { Banner, Empty, Missing } from "../parts/notices";
import { ShowMore } from "../parts/pager";
import { useKeptNumber } from "../shell/places";
import { setQuery, useQuery } from "../shell/router";
import { countOf } from "../text/format";
import { Plot } from "./plot";
import { Legend } from "./plot-marks";
import { NoRuns } from "./runs";
import { DURATIONS, NUMBERS, SIZES } from "./scale";

const PLOTS_AT_ONCE = 12;

function LeftOut({ plots }: { plots: DagPlots }) {
  const counts = [
    plots.tasks_left_out > 0 && countOf(plots.tasks_left_out, "task"),
    plots.outputs_left_out > 0 && countOf(plots.outputs_left_out, "output"),
  ].filter(Boolean);
  if (counts.length === 0) return null;
  return <Banner tone="warn">The runs are too large to plot whole. Left out: {counts.join(" and ")}.</Banner>;
}

export function Plots({ dag }: { dag: Dag }) {
  const search = useQuery("q");
  const kinds = [
    { name: "outputs", title: "Outputs", scale: NUMBERS, limit: useKeptNumber("outputs", PLOTS_AT_ONCE) },
    { name: "durations", title: "Duration", scale: DURATIONS, limit: useKeptNumber("durations", PLOTS_AT_ONCE) },
    { name: "memory", title: "Peak memory", scale: SIZES, limit: useKeptNumber("memory", PLOTS_AT_ONCE) },
  ] as const;
  const path = withQuery(`${dagPath(dag.id)}/plots`, {
    search,
    limit: Math.max(...kinds.map(({ limit }) => limit[0])),
  });
  const resource = useResource<DagPlots>(path, eventsOfDag(dag.id));
  const plots = resource.data;
  if (!plots) return <Missing resource={resource} />;
  if (plots.runs.length === 0) return <NoRuns dag={dag} />;
  const runs = new Map(plots.runs.map((run) => [run.id, run]));
  const filled = kinds.filter(({ name }) => plots[name].total > 0);
  return (
    <>
      <div class="heading">
        <input
          type="search"
          aria-label="Search plots"
          placeholder="Search plots"
          data-search
          value={search}
          onInput={(event) => setQuery({ q: event.currentTarget.value })}
        />
        <Legend zone={dag.timezone} />
      </div>
      <LeftOut plots={plots} />
      {filled.map(({ name, title, scale, limit: [limit, setLimit] }) => (
        <section key={name} class="plots" aria-label={title}>
          <h2>{title}</h2>
          {plots[name].items.slice(0, limit).map((series) => (
            <Plot
              key={`${series.task ?? ""} ${series.output ?? ""}`}
              series={series}
              runs={runs}
              scale={scale}
              zone={dag.timezone}
            />
          ))}
          {plots[name].total > limit && (
            <ShowMore shown={limit} total={plots[name].total} onMore={() => setLimit(limit + PLOTS_AT_ONCE)} />
          )}
        </section>
      ))}
      {filled.length === 0 && <Empty title={search ? "No task or output matches" : "No task has ended yet"} />}
      {!search && plots.outputs.total === 0 && (
        <p class="quiet">
          A number that a task reports is plotted here too: <code>echo "rows=42" {">>"} "$DAGWARD_OUTPUT"</code>
        </p>
      )}
    </>
  );
}
