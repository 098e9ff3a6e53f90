import { ActionDialog, DialogButton } from "../actions/controls";
import { write } from "../api/client";
import { eventsOfDag, useResource } from "../api/resource";
import type { Backfill, Dag, Run } from "../api/types";
import { dagPath, withQuery } from "../api/urls";
import { CountList, Meter } from "../parts/bars";
import { StateLabel } from "../parts/icon";
import { Table } from "../parts/layout";
import { Empty, Loaded, Missing } from "../parts/notices";
import { useFirstRows } from "../parts/pager";
import { Relative } from "../parts/time";
import { hereWith, useQuery } from "../shell/router";
import { formatNumber, formatSlot } from "../text/format";
import { RunTable } from "./runs";

const MOST_RUNS = 200;

function BackfillRow({ backfill, zone }: { backfill: Backfill; zone: string }) {
  const { id, total } = backfill;
  const { queued, ...started } = backfill.runs;
  const ended = started.success + started.skipped + started.failed + started.cancelled;
  const cancel = (
    <ActionDialog
      title={`Cancel backfill ${id}`}
      submit="Cancel backfill"
      isHarsh
      act={() => write(`/backfills/${id}/cancel`)}
      done={`Cancelled backfill ${id}.`}
    >
      <p class="quiet">Its unfinished runs are cancelled, and no more start.</p>
    </ActionDialog>
  );
  return (
    <tr>
      <td class="tight">
        <a class="name" href={hereWith({ backfill: id })} data-row>
          Backfill {id}
        </a>
      </td>
      <td class="tight">
        <StateLabel state={backfill.state} />
      </td>
      <td>
        {formatSlot(backfill.from, zone)} to {formatSlot(backfill.to, zone)}
        {backfill.cause && <p class="cause">Given up: {backfill.cause}</p>}
      </td>
      <td>
        <span class="progress">
          <Meter label="Runs that have ended" value={ended} total={total} />
          {formatNumber(ended)} of {formatNumber(total)}
          <CountList counts={{ ...started, pending: queued }} />
        </span>
      </td>
      <td class="tight quiet">
        <Relative time={backfill.created_at} />
      </td>
      <td class="tight last">
        {backfill.state === "running" && (
          <DialogButton look="small" dialog={cancel}>
            Cancel…
          </DialogButton>
        )}
      </td>
    </tr>
  );
}

function BackfillRuns({ dag, id }: { dag: string; id: number }) {
  const runs = useResource<Run[]>(withQuery("/runs", { backfill: id, limit: MOST_RUNS }), eventsOfDag(dag));
  return (
    <section class="card" aria-label="Runs">
      <header>
        <h2>
          {runs.data?.length === MOST_RUNS ? `The latest ${MOST_RUNS} runs` : "Runs"} of backfill {id}
        </h2>
      </header>
      <Loaded resource={runs}>
        {(data) => (data.length > 0 ? <RunTable runs={data} /> : <Empty title="No runs to show" />)}
      </Loaded>
    </section>
  );
}

export function Backfills({ dag }: { dag: Dag }) {
  const backfills = useResource<Backfill[]>(`${dagPath(dag.id)}/backfills`, eventsOfDag(dag.id));
  const { shown, more } = useFirstRows(backfills.data?.toSorted((a, b) => b.id - a.id) ?? [], 10);
  const chosen = Number(useQuery("backfill")) || shown[0]?.id;
  if (!backfills.data) return <Missing resource={backfills} />;
  if (chosen === undefined) {
    return (
      <Empty title="No backfills">A backfill runs a scheduled DAG once for each slot of some time in the past.</Empty>
    );
  }
  return (
    <>
      <section class="card" aria-label="Backfills">
        <Table columns={["Backfill", "State", `Slots (${dag.timezone})`, "Runs", "Started", ""]}>
          {shown.map((backfill) => (
            <BackfillRow key={backfill.id} backfill={backfill} zone={dag.timezone} />
          ))}
        </Table>
        {more}
      </section>
      <BackfillRuns key={chosen} dag={dag.id} id={chosen} />
    </>
  );
}
