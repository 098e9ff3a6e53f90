import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { ActionDialog } from "../actions/controls";
import { post } from "../api/client";
import { Refresher } from "../api/refresher";
import type { Resource } from "../api/resource";
import type { RetryOutcome, Run } from "../api/types";
import { runPath } from "../api/urls";
import type { DagIndex } from "../fleet/dag-index";
import { Icon } from "../parts/icon";
import { asSentence, countOf, formatNumber } from "../text/format";

const RESULTS = {
  planned: { icon: "queued", text: "to be retried" },
  retried: { icon: "success", text: "retried" },
  unchanged: { icon: "cancelled", text: "unchanged" },
  refused: { icon: "failed", text: "refused" },
} as const;

function summaryOf(outcomes: RetryOutcome[]): string {
  return Object.entries(RESULTS)
    .map(([result, { text }]) => ({ text, count: outcomes.filter((each) => each.result === result).length }))
    .filter(({ count }) => count > 0)
    .map(({ text, count }) => `${formatNumber(count)} ${text}`)
    .join(", ");
}

function Outcomes({ outcomes, dags }: { outcomes: RetryOutcome[]; dags: DagIndex }) {
  return (
    <ul class="outcomes" tabIndex={0}>
      {outcomes.map(({ run, dag, result, detail }) => (
        <li key={run}>
          <Icon name={RESULTS[result].icon} /> <a href={runPath(run)}>Run {run}</a>
          {dag && ` of ${dags.get(dag)?.name ?? dag}`}: {RESULTS[result].text}
          {detail && <span class="quiet">; {detail}</span>}
        </li>
      ))}
    </ul>
  );
}

const bodyOf = (runs: Run[]) => ({ runs: Object.fromEntries(runs.map((run) => [run.id, run.ended_at ?? ""])) });

/** A dry run. It is not repeated once it has come, so that the button keeps the meaning that was read. */
function usePlan(runs: Run[]): Resource<RetryOutcome[]> {
  const [plan, setPlan] = useState<Resource<RetryOutcome[]>>({});
  useEffect(() => {
    const refresher = new Refresher(
      async () => setPlan({ data: await post<RetryOutcome[]>("/retries", { ...bodyOf(runs), dry_run: true }) }),
      (refusal) => setPlan({ refusal }),
    );
    refresher.ask();
    return () => refresher.stop();
  }, [runs]);
  return plan;
}

interface DialogProps {
  /** The failed runs as they were shown. The daemon leaves one alone that has changed since. */
  runs: Run[];
  hasOlder: boolean;
  dags: DagIndex;
  onOutcomes: (outcomes: RetryOutcome[]) => void;
}

export function BulkRetryDialog({ runs, hasOlder, dags, onOutcomes }: DialogProps) {
  const { data: plan, refusal } = usePlan(runs);
  const planned = runs.filter((run) => plan?.some((each) => each.run === run.id && each.result === "planned"));

  // Only the runs that the preview has promised are sent, so no other is retried whatever has happened since.
  async function retry() {
    const outcomes = await post<RetryOutcome[]>("/retries", bodyOf(planned));
    onOutcomes([...outcomes, ...(plan ?? []).filter((each) => each.result !== "planned")]);
  }

  return (
    <ActionDialog
      title="Retry the failed runs on this page"
      submit={planned.length > 0 ? `Retry ${countOf(planned.length, "run")}` : "Retry"}
      isReady={planned.length > 0}
      act={retry}
      done="The page lists what became of each run."
    >
      {hasOlder && <p>The runs on older pages are not among these.</p>}
      <div class="preview" role="status" aria-label="Preview">
        {plan && <strong>{summaryOf(plan)}</strong>}
        {plan ? (
          <Outcomes outcomes={plan} dags={dags} />
        ) : refusal ? (
          asSentence(refusal.message)
        ) : (
          "Looking at the runs…"
        )}
      </div>
    </ActionDialog>
  );
}

interface ResultProps {
  outcomes: RetryOutcome[];
  dags: DagIndex;
  onDismiss: () => void;
}

/** What the last bulk retry did to each run. Refusals come first, since they need a person. */
export function BulkRetryResult({ outcomes, dags, onDismiss }: ResultProps) {
  const card = useRef<HTMLElement>(null);
  useLayoutEffect(() => card.current?.scrollIntoView({ block: "nearest" }), [outcomes]);
  const isRefused = (outcome: RetryOutcome) => Number(outcome.result === "refused");
  return (
    <section class="card" aria-label="Result of the retry" ref={card}>
      <header>
        <h2>{summaryOf(outcomes)}</h2>
        <button class="plain last" aria-label="Dismiss the result" onClick={onDismiss}>
          <Icon name="close" />
        </button>
      </header>
      <Outcomes outcomes={outcomes.toSorted((a, b) => isRefused(b) - isRefused(a))} dags={dags} />
    </section>
  );
}
