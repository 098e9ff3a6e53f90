import { useState } from "preact/hooks";
import { DialogButton } from "../actions/controls";
import { type Concern, useResource } from "../api/resource";
import type { RetryOutcome, Run } from "../api/types";
import { type Query, runPath, withQuery } from "../api/urls";
import { MissingOrRefused } from "../fleet/cut-list";
import { type DagIndex, DagLink } from "../fleet/dag-index";
import { Icon, StateLabel } from "../parts/icon";
import { Table } from "../parts/layout";
import { Empty } from "../parts/notices";
import { pageOf, Pager } from "../parts/pager";
import { Elapsed, Relative, Slot } from "../parts/time";
import { useQuery } from "../shell/router";
import { countOf } from "../text/format";
import { BulkRetryDialog, BulkRetryResult } from "./bulk-retry";

const PAGE = 100;

const eventsOfRuns: Concern = (change) => change.all || change.runs.length > 0;

function RunRow({ run, dags }: { run: Run; dags: DagIndex }) {
  return (
    <tr>
      <td class="tight">
        <a class="name" href={runPath(run.id)} data-row>
          Run {run.id}
        </a>
      </td>
      <td class="run-dag">
        <DagLink id={run.dag} dags={dags} />
      </td>
      <td class="tight">
        <StateLabel state={run.state} />
      </td>
      <td class="tight">{run.started_at && <Relative time={run.started_at} />}</td>
      <td class="tight" data-label="took">
        <Elapsed span={run} />
      </td>
      <td class="run-trigger quiet">
        {run.trigger}{" "}
        {run.slot && dags.size > 0 && <Slot time={run.slot} zone={dags.get(run.dag)?.timezone ?? "UTC"} />}
      </td>
      <td class="cause">{run.cause}</td>
    </tr>
  );
}

export function RunList({ selectors, dags }: { selectors: Query; dags: DagIndex }) {
  const query = { ...selectors, before: useQuery("before"), limit: PAGE + 1 };
  const runs = useResource<Run[]>(withQuery("/runs", query), eventsOfRuns);
  const [outcomes, setOutcomes] = useState<RetryOutcome[]>();
  const { shown, older } = pageOf(runs.data ?? [], PAGE);
  const failed = shown.filter((run) => run.state === "failed");
  const dialog = <BulkRetryDialog runs={failed} hasOlder={older !== undefined} dags={dags} onOutcomes={setOutcomes} />;
  return (
    <>
      {outcomes && <BulkRetryResult outcomes={outcomes} dags={dags} onDismiss={() => setOutcomes(undefined)} />}
      {!runs.data && <MissingOrRefused resource={runs} />}
      {runs.data && (
        <section class="card" aria-label="Runs">
          <header>
            <h2>
              {countOf(shown.length, "run")}
              {(older !== undefined || query.before) && " on this page"}
            </h2>
            {failed.length > 0 && (
              <span class="last">
                <DialogButton dialog={dialog}>
                  <Icon name="retry" />
                  Retry {countOf(failed.length, "failed run")}…
                </DialogButton>
              </span>
            )}
          </header>
          {shown.length > 0 ? (
            <Table columns={["Run", "DAG", "State", "Started", "Duration", "Trigger", "Cause"]}>
              {shown.map((run) => (
                <RunRow key={run.id} run={run} dags={dags} />
              ))}
            </Table>
          ) : (
            <Empty title="No run matches" />
          )}
          <Pager older={older} />
        </section>
      )}
    </>
  );
}
