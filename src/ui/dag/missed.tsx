import { BackfillDialog } from "../actions/backfill-dialog";
import { DialogButton } from "../actions/controls";
import { eventsOfDag } from "../api/resource";
import type { Dag, ListedMissed } from "../api/types";
import { dagPath } from "../api/urls";
import { Icon } from "../parts/icon";
import { Table } from "../parts/layout";
import { Empty, Missing } from "../parts/notices";
import { useLatestRows } from "../parts/pager";
import { Slot } from "../parts/time";
import { countOf, describeSlots, nameSlot } from "../text/format";

const REASONS: Record<ListedMissed["reason"], string> = {
  late: "The daemon was down, or an earlier run was still going.",
  paused: "The DAG was paused.",
  rescheduled: "Its schedule changed.",
  retired: "Its file was away.",
};

function MissedRow({ dag, missed: { first, last, count, gaps, reason } }: { dag: Dag; missed: ListedMissed }) {
  const range = { from: nameSlot(first, dag.timezone), to: nameSlot(last, dag.timezone) };
  return (
    <tr>
      <td>
        <Slot time={first} last={last} zone={dag.timezone} />
      </td>
      <td class="tight">{describeSlots(count)}</td>
      <td class="quiet">{REASONS[reason]}</td>
      <td class="tight">
        <span class={gaps === 0 ? "state good" : "state warn"}>
          <Icon name={gaps === 0 ? "success" : "warning"} />
          {gaps === 0 ? "no gap left" : gaps === null ? "many gaps" : countOf(gaps, "gap")}
        </span>
      </td>
      <td class="tight last">
        {gaps !== 0 && dag.runnable && (
          <DialogButton look="small" dialog={<BackfillDialog dag={dag} range={range} />}>
            Backfill…
          </DialogButton>
        )}
      </td>
    </tr>
  );
}

function PauseNote({ dag }: { dag: Dag }) {
  if (!dag.paused || dag.schedule.length === 0) return null;
  return (
    <p class="quiet">
      {dag.catchup === "all" && dag.catchup_after_pause
        ? "The DAG is paused. With catchup: all, the slots that pass are not missed: they run once it is resumed."
        : "The DAG is paused, so each slot that passes is missed, and is counted here within a minute."}
    </p>
  );
}

export function MissedSlots({ dag }: { dag: Dag }) {
  const { resource, shown, more } = useLatestRows<ListedMissed>(
    `${dagPath(dag.id)}/missed`,
    {},
    eventsOfDag(dag.id),
    50,
  );
  if (!resource.data) return <Missing resource={resource} />;
  return (
    <>
      <PauseNote dag={dag} />
      {shown.length === 0 ? (
        <Empty title="No slot was missed">A slot that does not run is listed here, ready to be backfilled.</Empty>
      ) : (
        <section class="card" aria-label="Missed slots">
          <Table columns={["Slots", "How many", "Why", "Now", ""]}>
            {shown.map((missed) => (
              <MissedRow key={missed.first} dag={dag} missed={missed} />
            ))}
          </Table>
          {more}
        </section>
      )}
    </>
  );
}
