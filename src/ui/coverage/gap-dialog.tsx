import { useState } from "preact/hooks";
import { useBackfillPreview } from "../actions/backfill-preview";
import { ActionDialog } from "../actions/controls";
import { Check } from "../actions/fields";
import { RefusalLines } from "../actions/refusals";
import { asRefusal } from "../api/client";
import type { BackfillPlan, Time } from "../api/types";
import { Slot } from "../parts/time";
import { countOf } from "../text/format";

function PlanRows({ plans }: { plans: BackfillPlan[] }) {
  if (plans.length === 0) return <strong>There is no slot to run. The gap is filled, or has runs coming.</strong>;
  return (
    <ul class="outcomes">
      {plans.map((plan) => (
        <li key={plan.dag}>
          <strong>{plan.dag}</strong> {countOf(plan.total, "run")}{" "}
          <span class="quiet">
            <Slot time={plan.from} last={plan.to} zone={plan.timezone} />
          </span>
        </li>
      ))}
    </ul>
  );
}

interface GapDialogProps {
  dag: { id: string; name: string; timezone: string };
  /** Its first and its last slot. */
  gap: { from: Time; to: Time };
}

/** Backfills what is missing between the ends of a gap. Its defaults need no change, so that one more click starts it. */
export function GapDialog({ dag, gap: { from, to } }: GapDialogProps) {
  const [downstream, setDownstream] = useState(true);
  const [ignoresCursors, setIgnoresCursors] = useState(false);
  const [hasCursors, setHasCursors] = useState(false);
  const { plan, refusal, start } = useBackfillPreview(dag.id, { from, to, missing: true, downstream });
  const plans = plan ? [plan, ...(plan.downstream_plans ?? [])].filter((each) => each.total > 0) : [];
  const runs = plans.reduce((sum, each) => sum + each.total, 0);

  async function startOrAsk() {
    try {
      await start({ ignore_cursors: ignoresCursors });
    } catch (error) {
      // Any DAG of the chain may have cursors, and the daemon's refusal says which does.
      if (asRefusal(error).message.includes("--ignore-cursors")) setHasCursors(true);
      throw error;
    }
  }

  return (
    <ActionDialog
      title={`Backfill the gap of ${dag.name}`}
      submit={runs > 0 ? `Start ${countOf(runs, "run")}` : "Start"}
      isReady={runs > 0}
      act={startOrAsk}
      done="The backfill has started."
    >
      <p>
        <Slot time={from} last={to} zone={dag.timezone} />
      </p>
      <Check checked={downstream} onChange={setDownstream}>
        Also run what builds on it downstream
      </Check>
      {hasCursors && (
        <Check checked={ignoresCursors} onChange={setIgnoresCursors}>
          Run without cursors: a backfill reads none and moves none
        </Check>
      )}
      <div class="preview" role="status" aria-label="Preview">
        {plan && <PlanRows plans={plans} />}
        {refusal && <RefusalLines lines={refusal.message.split("\n")} />}
        {!plan && !refusal && "Counting the slots…"}
      </div>
    </ActionDialog>
  );
}
