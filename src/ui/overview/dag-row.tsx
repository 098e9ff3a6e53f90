import { useMemo } from "preact/hooks";
import { DialogButton } from "../actions/controls";
import { TriggerDialog } from "../actions/dag-actions";
import type { BriefRun, Dag, ListedDag } from "../api/types";
import { dagPath, runPath, withQuery } from "../api/urls";
import { Icon, StateLabel, toneOf } from "../parts/icon";
import { Relative } from "../parts/time";
import { formatDuration, nameTime, secondsOf } from "../text/format";

export function describeRun(run: BriefRun): string {
  const started = run.started_at ? `, started ${nameTime(run.started_at)}` : "";
  const took = run.ended_at && run.started_at ? `, took ${formatDuration(secondsOf(run))}` : "";
  return `Run ${run.id}: ${run.state}${started}${took}`;
}

/** Oldest first. A success is as tall as it was long; every other state has a pattern of its own. */
function RunStrip({ runs }: { runs: BriefRun[] }) {
  if (runs.length === 0) return <span class="quiet">no runs yet</span>;
  const longest = Math.max(0.001, ...runs.filter((run) => run.state === "success").map((run) => secondsOf(run)));
  return (
    <span class="strip">
      {runs.toReversed().map((run) => (
        <a key={run.id} href={runPath(run.id)} title={describeRun(run)} tabIndex={-1}>
          <span
            class={`run-${run.state} ${toneOf(run.state)}`}
            style={{ height: run.state === "success" ? `${25 + (55 * secondsOf(run)) / longest}%` : "" }}
          />
        </a>
      ))}
    </span>
  );
}

export function NextRun({ dag }: { dag: Dag }) {
  if (dag.paused) return <StateLabel state="paused" />;
  if (!dag.runnable) return <span class="quiet">none until mended</span>;
  if (dag.next_run) return <Relative time={dag.next_run} />;
  if (dag.watch) return <span class="quiet">for each file</span>;
  return <span class="quiet">{dag.after.length > 0 ? `after ${dag.after.join(", ")}` : "on trigger"}</span>;
}

export function DagRow({ dag }: { dag: ListedDag }) {
  // A DAG that has not changed keeps its object, so its row costs nothing when another changes.
  return useMemo(
    () => (
      <tr>
        <td class="dag-name">
          <a class="name" href={dagPath(dag.id)} title={dag.description ?? dag.id} data-row>
            {dag.name}
          </a>
          {dag.tags.map((tag) => (
            <a key={tag} class="tag wide-only" href={withQuery("/", { tag })} tabIndex={-1}>
              {tag}
            </a>
          ))}
          {dag.silenced_until && <span class="tag">silenced</span>}
        </td>
        <td class="dag-health">
          <StateLabel state={dag.health} />
        </td>
        <td class="dag-runs">
          <RunStrip runs={dag.recent_runs} />
        </td>
        <td class="dag-success" data-label="Last success">
          {dag.last_success ? <Relative time={dag.last_success} /> : <span class="quiet">never</span>}
        </td>
        <td
          class="dag-next"
          data-label="Next"
          title={dag.schedule.length > 0 ? `${dag.schedule.join(", ")} ${dag.timezone}` : undefined}
        >
          <NextRun dag={dag} />
        </td>
        <td class="dag-owner quiet">{dag.owner}</td>
        <td class="dag-trigger">
          {dag.runnable && (
            <DialogButton look="plain" label={`Trigger ${dag.name}`} dialog={<TriggerDialog dag={dag} />}>
              <Icon name="play" />
            </DialogButton>
          )}
        </td>
      </tr>
    ),
    [dag],
  );
}
