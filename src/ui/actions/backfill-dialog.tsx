import { useEffect, useState } from "preact/hooks";
import { asRefusal, post, write } from "../api/client";
import { noEvent, useResource } from "../api/resource";
import type { BackfillPlan, Cursor, Dag } from "../api/types";
import { dagPath, withQuery } from "../api/urls";
import { navigate } from "../shell/router";
import { asSentence, countOf, formatNumber, formatSlot, formatTime } from "../text/format";
import { ActionDialog } from "./controls";
import { Check, Field, ParamFields, paramsBody, type ParamValues } from "./fields";

const TYPING_PAUSE_MS = 250;
const DAY_MS = 86_400_000;
const SLOTS_AT_EACH_END = 3;

interface Preview {
  plan?: BackfillPlan;
  refusal?: string;
}

/** A dry run of exactly this request. That of an earlier one is never given. */
function usePreview(path: string, body: object): Preview {
  const [answer, setAnswer] = useState<Preview & { asked?: string }>({});
  const asked = JSON.stringify({ ...body, dry_run: true });
  useEffect(() => {
    let isWanted = true;
    const timer = setTimeout(() => {
      void post<BackfillPlan>(path, JSON.parse(asked) as object)
        .then(
          (plan) => ({ plan }),
          (error: unknown) => ({ refusal: asRefusal(error).message }),
        )
        .then((preview) => {
          if (isWanted) setAnswer({ asked, ...preview });
        });
    }, TYPING_PAUSE_MS);
    return () => {
      isWanted = false;
      clearTimeout(timer);
    };
  }, [path, asked]);
  return answer.asked === asked ? answer : {};
}

function Slots({ plan, zone }: { plan: BackfillPlan; zone: string }) {
  const between = plan.slots.length - 2 * SLOTS_AT_EACH_END;
  const lines = (slots: string[]) => slots.map((slot) => formatSlot(slot, zone));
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

  const path = `${dagPath(dag.id)}/backfills`;
  const body = {
    from: from.trim(),
    to: to.trim(),
    missing,
    parallel: parallel.trim() ? Number(parallel) || 0 : undefined,
    ...paramsBody(dag.params, values),
  };
  const { plan, refusal } = usePreview(path, { ...body, ignore_cursors: true });
  const hasCursors = cursors?.some((cursor) => cursor.task !== null);
  async function start() {
    await write(path, { ...body, ignore_cursors: ignoresCursors });
    navigate(withQuery(dagPath(dag.id), { view: "backfills" }));
  }

  return (
    <ActionDialog
      title={`Backfill ${dag.name}`}
      submit={plan?.total ? `Start ${countOf(plan.total, "run")}` : "Start"}
      isReady={Boolean(plan?.total)}
      mustNotRepeat
      act={start}
      done="The backfill has started."
    >
      <div class="side-by-side">
        <Field label="From" value={from} onChange={setFrom} required hint={`A time, or a date in ${dag.timezone}.`} />
        <Field label="To" value={to} onChange={setTo} required hint="Both ends are included." />
      </div>
      <Field label="Runs at once" value={parallel} onChange={setParallel} placeholder="The DAG's max_active_runs" />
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
        {refusal && asSentence(refusal)}
        {!plan && !refusal && "Counting the slots…"}
      </div>
    </ActionDialog>
  );
}
