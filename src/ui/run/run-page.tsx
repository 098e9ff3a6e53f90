import { useEffect, useRef } from "preact/hooks";
import { ActionTable } from "../actions/activity";
import { RunActions } from "../actions/run-actions";
import { eventsOfRun, useResource } from "../api/resource";
import type { GraphNode, Run, RunGraph } from "../api/types";
import { dagPath, runPath, taskPath, withQuery } from "../api/urls";
import { CountBar, CountList } from "../parts/bars";
import { TaskGraph } from "../parts/graph";
import { Icon, StateLabel, toneOf } from "../parts/icon";
import { CommitFact, Fact, Views } from "../parts/layout";
import { Banner, Loaded } from "../parts/notices";
import { Elapsed, Relative } from "../parts/time";
import { Why } from "../parts/why";
import { useTitle } from "../shell/router";
import { foldedState } from "../text/counts";
import { formatSlot, inWords } from "../text/format";
import { useSelectedTask } from "./selection";
import { TaskPanel } from "./task-panel";
import { Timeline } from "./timeline";

function Node({ run, node, isSelected }: { run: number; node: GraphNode; isSelected: boolean }) {
  const state = foldedState(node.counts);
  return (
    <a
      class={`node ${toneOf(state)}`}
      href={withQuery(taskPath(run, node.id), { of: node.fan_out ? node.id : null })}
      aria-current={isSelected}
    >
      <span class="task-name">
        <Icon name={state} label={inWords(state)} />
        <span>{node.id}</span>
      </span>
      {node.fan_out ? (
        <>
          <CountList counts={node.counts} most={3} />
          <CountBar counts={node.counts} />
        </>
      ) : (
        <small>{node.started_at && state !== "waiting" ? <Elapsed span={node} /> : inWords(state)}</small>
      )}
    </a>
  );
}

function RunFacts({ run }: { run: Run }) {
  const [start, end] = [formatSlot(run.interval_start), formatSlot(run.interval_end)];
  return (
    <dl class="facts run-facts">
      <Fact label={run.started_at ? "Started" : "Queued"}>
        <Relative time={run.started_at ?? run.created_at} />
      </Fact>
      <Fact label="Duration">{run.started_at && <Elapsed span={run} />}</Fact>
      <Fact label="Trigger">
        {run.backfill ? (
          <a href={withQuery(dagPath(run.dag), { view: "backfills" })}>backfill {run.backfill}</a>
        ) : (
          run.trigger
        )}
      </Fact>
      <Fact label="Interval">{start !== end && `${start} to ${end}`}</Fact>
      <CommitFact revision={run.revision} />
      {Object.entries(run.params).map(([name, value]) => (
        <Fact key={name} label={`Param ${name}`}>
          <code>{value || "(empty)"}</code>
        </Fact>
      ))}
    </dl>
  );
}

/** What the run's tasks do not say about how it ended. */
function Ending({ run }: { run: RunGraph }) {
  if (run.state === "skipped") {
    return <Banner tone="skipped">Its work was not done: {run.cause ?? "its last tasks were skipped"}</Banner>;
  }
  return run.cause && !run.counts.failed ? <Banner tone="bad">{run.cause}</Banner> : null;
}

function RunView({ run, named }: { run: RunGraph; named?: string }) {
  const selected = useSelectedTask(run, named);
  const task = selected.data;
  const selectedNode = task ? (task.task ?? task.id) : named;
  useTitle(`${run.state} · ${run.dag} run ${run.id}`);

  // On a phone the task is above the graph and the timeline, so a choice made in those must bring it into view.
  const panel = useRef<HTMLElement>(null);
  useEffect(() => {
    if (panel.current && panel.current.getBoundingClientRect().top < 0) panel.current.scrollIntoView();
  }, [named]);

  const graph = (
    <section class="card">
      <TaskGraph tasks={run.nodes} count={run.task_count} selected={selectedNode}>
        {(node) => <Node run={run.id} node={node} isSelected={node.id === selectedNode} />}
      </TaskGraph>
    </section>
  );
  const activity = (
    <section class="card" aria-label="Activity">
      <ActionTable actions={run.actions.toReversed()} />
    </section>
  );
  return (
    <>
      <div class="heading">
        <h1>
          <a href={dagPath(run.dag)}>{run.dag}</a> <span class="quiet">/</span> Run {run.id}
        </h1>
        <span role="status" aria-label="State of the run">
          <StateLabel state={run.state} pill />
        </span>
        <span class="buttons last">
          <RunActions run={run} />
        </span>
      </div>
      <Ending run={run} />
      <div class="run">
        <RunFacts run={run} />
        <section class="card task" ref={panel} aria-label="Task">
          <Loaded resource={selected}>{(data) => <TaskPanel run={run} task={data} />}</Loaded>
        </section>
        <div class="run-tasks">
          <Views
            views={[
              { name: "", label: "Graph", content: graph },
              { name: "why", label: "Why", content: <Why subject={run.id} /> },
              { name: "activity", label: "Activity", content: activity },
            ]}
          />
          <Timeline run={run} selected={task?.id} />
        </div>
      </div>
    </>
  );
}

export function RunPage({ id, task }: { id: number; task?: string }) {
  const run = useResource<RunGraph>(`${runPath(id)}/graph`, eventsOfRun(id));
  return <Loaded resource={run}>{(data) => <RunView run={data} named={task} />}</Loaded>;
}
