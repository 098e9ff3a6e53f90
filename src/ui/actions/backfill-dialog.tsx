import { useState } from "preact/hooks";
import { noEvent, useResource } from "../api/resource";
import type { BackfillPlan, Cursor, Dag } from "../api/types";
import { dagPath, withQuery } from "../api/urls";
import { navigate } from "../shell/router";
import { countOf, formatNumber, nameSlot, formatTime } from "../text/format";
import { useBackfillPreview } from "./backfill-preview";
import { ActionDialog } from "./controls";
import { Check, Field, ParamFields, paramsBody, type ParamValues } from "./fields";
import { RefusalLines } from "./refusals";

const DAY_MS = 86_400_000;
const SLOTS_AT_EACH_END = 3;

function Slots({ plan, zone }: { plan: BackfillPlan; zone: string }) {
  const between = plan.slots.length - 2 * SLOTS_AT_EACH_END;
  const lines = (slots: string[]) => slots.map((slot) => nameSlot(slot, zone));
  const shown =
    between > 1
      ? [
          ...lines(plan.slots.slice(0, SLOTS_AT_EACH_END)),
          `… ${formatNumber(between)} more …`,
          ...lines(plan.slots.slice(-SLOTS_AT_EACH_END)),
        ]
      : lines(plan.slots);
  return (
    <>
      <strong>{plan.total > 0 ? `${countOf(plan.total, "run")}, oldest first.` : "There is no slot to run."}</strong>
      {plan.left_out > 0 && ` ${countOf(plan.left_out, "slot")} left out, having succeeded.`}
      {plan.cut_at_now && " Slots that are not due yet are left to the schedule."}
      <pre>{shown.join("\n")}</pre>
    </>
  );
}

export function BackfillDialog({ dag, range }: { dag: Dag; range?: { from: string; to: string } }) {
  const daysAgo = (days: number) => formatTime(Date.now() - days * DAY_MS, dag.timezone).slice(0, 10);
  const [from, setFrom] = useState(range?.from ?? daysAgo(7));
  const [to, setTo] = useState(range?.to ?? daysAgo(1));
  const [missing, setMissing] = useState(true);
  const [parallel, setParallel] = useState("");
  const [ignoresCursors, setIgnoresCursors] = useState(false);
  const [values, setValues] = useState<ParamValues>(new Map());
  const cursors = useResource<Cursor[]>(`${dagPath(dag.id)}/cursors`, noEvent).data;

  const body = {
    from: from.trim(),
    to: to.trim(),
    missing,
    parallel: parallel.trim() ? Number(parallel) || 0 : undefined,
    ...paramsBody(dag.params, values),
  };
  const { plan, refusal, start } = useBackfillPreview(dag.id, body);
  const hasCursors = cursors?.some((cursor) => cursor.task !== null);
  async function startAndShow() {
    await start({ ignore_cursors: ignoresCursors });
    navigate(withQuery(dagPath(dag.id), { view: "backfills" }));
  }

  return (
    <ActionDialog
      title={`Backfill ${dag.name}`}
      submit={plan?.total ? `Start ${countOf(plan.total, "run")}` : "Start"}
      isReady={Boolean(plan?.total)}
      mistakes={refusal?.fields}
      act={startAndShow}
      done="The backfill has started."
    >
      <div class="side-by-side">
        <Field label="From" value={from} onChange={setFrom} required hint={`A time, or a date in ${dag.timezone}.`} />
        <Field label="To" value={to} onChange={setTo} required hint="Both ends are included." />
      </div>
      <Field
        label="Runs at once"
        name="parallel"
        value={parallel}
        onChange={setParallel}
        placeholder="The DAG's max_active_runs"
      />
      <ParamFields params={dag.params} values={values} onChange={setValues} />
      <Check checked={missing} onChange={setMissing}>
        Leave out slots that have succeeded
      </Check>
      {hasCursors && (
        <Check checked={ignoresCursors} onChange={setIgnoresCursors} required>
          Run without cursors: a backfill reads none and moves none
        </Check>
      )}
      <div class="preview" role="status" aria-label="Preview">
        {plan && <Slots plan={plan} zone={dag.timezone} />}
        {refusal && <RefusalLines lines={refusal.message.split("\n")} />}
        {refusal?.isPassing && "The page keeps trying."}
        {!plan && !refusal && "Counting the slots…"}
      </div>
    </ActionDialog>
  );
}
