import { eventsOfDag, useResource } from "../api/resource";
import type { Dag, HistoryRun, Run } from "../api/types";
import { dagPath, runPath, withQuery } from "../api/urls";
import { StateLabel } from "../parts/icon";
import { Table } from "../parts/layout";
import { Empty, Missing } from "../parts/notices";
import { pageOf, Pager } from "../parts/pager";
import { Elapsed, Relative, Slot } from "../parts/time";
import { useQuery } from "../shell/router";
import { Grid } from "./grid";

const PAGE = 48;

/** `zone` is that of the runs' DAG. */
export function RunTable({ runs, zone }: { runs: Run[]; zone: string }) {
  return (
    <Table columns={["Run", "State", "Started", "Duration", "Trigger", "Cause or params"]}>
      {runs.map((run) => (
        <tr key={run.id}>
          <td class="tight">
            <a class="name" href={runPath(run.id)} data-row>
              Run {run.id}
            </a>
          </td>
          <td class="tight">
            <StateLabel state={run.state} />
          </td>
          <td class="tight">{run.started_at && <Relative time={run.started_at} />}</td>
          <td class="tight" data-label="took">
            <Elapsed span={run} />
          </td>
          <td class="tight quiet">
            {run.trigger} {run.slot && <Slot time={run.slot} zone={zone} />}
          </td>
          <td class="cause">
            {run.cause ??
              Object.entries(run.params)
                .map(([name, value]) => `${name}=${value}`)
                .join(" ")}
          </td>
        </tr>
      ))}
    </Table>
  );
}

export function NoRuns({ dag }: { dag: Dag }) {
  if (dag.error) return <Empty title="No runs to show">It is broken, and the YAML view shows why.</Empty>;
  return (
    <Empty title="No runs to show">
      {dag.next_run && !dag.paused ? (
        <>
          The next one starts <Relative time={dag.next_run} />.
        </>
      ) : (
        <>
          An operator can trigger one here, or with <code>dagward trigger {dag.id}</code>.
        </>
      )}
    </Empty>
  );
}

export function Runs({ dag }: { dag: Dag }) {
  const before = useQuery("before");
  const history = useResource<HistoryRun[]>(
    withQuery(`${dagPath(dag.id)}/history`, { limit: PAGE + 1, before }),
    eventsOfDag(dag.id),
  );
  if (!history.data) return <Missing resource={history} />;
  const { shown: runs, older } = pageOf(history.data, PAGE);
  return (
    <>
      <section class="card">
        {runs.length > 0 ? <Grid runs={runs} zone={dag.timezone} /> : <NoRuns dag={dag} />}
        <Pager older={older} />
      </section>
      {runs.length > 0 && (
        <section class="card" aria-label="Runs">
          <RunTable runs={runs} zone={dag.timezone} />
        </section>
      )}
    </>
  );
}
