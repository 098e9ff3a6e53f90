import { ActionDialog, DialogButton } from "../actions/controls";
import { write } from "../api/client";
import { eventsOfDag } from "../api/resource";
import type { Backfill, Dag, Run } from "../api/types";
import { dagPath } from "../api/urls";
import { CountList, Meter } from "../parts/bars";
import { StateLabel } from "../parts/icon";
import { Table } from "../parts/layout";
import { Empty, Loaded, Missing } from "../parts/notices";
import { useLatestRows } from "../parts/pager";
import { Relative, Slot } from "../parts/time";
import { hereWith, useQuery } from "../shell/router";
import { formatNumber } from "../text/format";
import { RunTable } from "./runs";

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
        <Slot time={backfill.from} last={backfill.to} zone={zone} />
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

function BackfillRuns({ dag, id }: { dag: Dag; id: number }) {
  const { resource, shown, more } = useLatestRows<Run>("/runs", { backfill: id }, eventsOfDag(dag.id), 100);
  return (
    <section class="card" aria-label="Runs">
      <header>
        <h2>Runs of backfill {id}</h2>
      </header>
      <Loaded resource={resource}>
        {() => (shown.length > 0 ? <RunTable runs={shown} zone={dag.timezone} /> : <Empty title="No runs to show" />)}
      </Loaded>
      {more}
    </section>
  );
}

export function Backfills({ dag }: { dag: Dag }) {
  const { resource, shown, more } = useLatestRows<Backfill>(
    `${dagPath(dag.id)}/backfills`,
    {},
    eventsOfDag(dag.id),
    10,
  );
  const chosen = Number(useQuery("backfill")) || shown[0]?.id;
  if (!resource.data) return <Missing resource={resource} />;
  if (chosen === undefined) {
    return (
      <Empty title="No backfills">A backfill runs a scheduled DAG once for each slot of some time in the past.</Empty>
    );
  }
  return (
    <>
      <section class="card" aria-label="Backfills">
        <Table columns={["Backfill", "State", "Slots", "Runs", "Started", ""]}>
          {shown.map((backfill) => (
            <BackfillRow key={backfill.id} backfill={backfill} zone={dag.timezone} />
          ))}
        </Table>
        {more}
      </section>
      <BackfillRuns key={chosen} dag={dag} id={chosen} />
    </>
  );
}
