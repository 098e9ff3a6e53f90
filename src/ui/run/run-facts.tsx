import type { LinkedRun, RunGraph } from "../api/types";
import { dagPath, runPath, taskPath, withQuery } from "../api/urls";
import { Icon } from "../parts/icon";
import { CommitFact, Fact } from "../parts/layout";
import { Banner } from "../parts/notices";
import { Elapsed, Relative, Slot } from "../parts/time";
import { formatNumber } from "../text/format";

function RunLink({ run, href = runPath(run.id) }: { run: LinkedRun; href?: string }) {
  return (
    <a class="linked-run" href={href} title={`By the task ${run.task}`}>
      <Icon name={run.state} label={run.state} />
      {run.dag} run {run.id}
    </a>
  );
}

function Relatives({ run: { parent, caller, children, child_count } }: { run: RunGraph }) {
  return (
    <>
      <Fact label="Called by">
        {caller ? <RunLink run={caller} href={taskPath(caller.id, caller.task)} /> : parent && `run ${parent}`}
      </Fact>
      <Fact label="Calls">
        {child_count > 0 && (
          <span class="linked-runs">
            {children.map((child) => (
              <RunLink key={child.id} run={child} />
            ))}
            {child_count > children.length && `and ${formatNumber(child_count - children.length)} more`}
          </span>
        )}
      </Fact>
    </>
  );
}

export function RunFacts({ run }: { run: RunGraph }) {
  const { first_started_at: start, timezone: zone } = run;
  return (
    <dl class="facts run-facts">
      <Fact label={start ? "Started" : "Queued"}>
        <Relative time={start ?? run.created_at} />
      </Fact>
      <Fact label="Started again">
        {run.started_at && run.started_at !== start && <Relative time={run.started_at} />}
      </Fact>
      <Fact label="Duration">{start && <Elapsed span={run} />}</Fact>
      <Fact label="Trigger">
        {run.backfill ? (
          <a href={withQuery(dagPath(run.dag), { view: "backfills" })}>backfill {run.backfill}</a>
        ) : (
          run.trigger
        )}
      </Fact>
      <Fact label="Cancelled by">{run.ended_at && run.cancelled_by}</Fact>
      <Fact label="Slot">{run.slot && <Slot time={run.slot} zone={zone} />}</Fact>
      <Fact label="Interval">
        {run.interval_start !== run.interval_end && (
          <Slot time={run.interval_start} last={run.interval_end} zone={zone} />
        )}
      </Fact>
      <Fact label="File">{run.file && <code>{run.file}</code>}</Fact>
      <CommitFact revision={run.revision} />
      <Relatives run={run} />
      {Object.entries(run.params).map(([name, value]) => (
        <Fact key={name} label={`Param ${name}`}>
          <code>{value || "(empty)"}</code>
        </Fact>
      ))}
    </dl>
  );
}

function Stopping({ run }: { run: RunGraph }) {
  const canceller = run.cancelled_by ? ` by ${run.cancelled_by}` : "";
  return (
    <Banner tone="warn">
      {run.stopping === "timeout"
        ? "It has passed its timeout, and is being stopped."
        : `It is being cancelled${canceller}.`}{" "}
      {run.stopping === "force"
        ? "It ends once its tasks have stopped."
        : "It ends once its tasks have stopped, and any clean-up tasks have run."}
    </Banner>
  );
}

/** What the run's tasks do not say about how it ends. */
export function Ending({ run }: { run: RunGraph }) {
  if (run.stopping) return <Stopping run={run} />;
  if (run.state === "skipped") {
    return <Banner tone="skipped">Its work was not done: {run.cause ?? "its last tasks were skipped"}</Banner>;
  }
  if (!run.cause || run.failed_task) return null;
  return <Banner tone={run.state === "failed" ? "bad" : "warn"}>{run.cause}</Banner>;
}
