import { useRef } from "preact/hooks";
import { ActionTable } from "../actions/activity";
import { RunActions } from "../actions/run-actions";
import { eventsOfRun, useResource } from "../api/resource";
import type { GraphNode, RunGraph } from "../api/types";
import { dagPath, runPath, taskPath, withQuery } from "../api/urls";
import { IncidentsOf } from "../incidents/incidents-of";
import { useLogSession } from "../log/session";
import { CountBar, CountList } from "../parts/bars";
import { TaskGraph } from "../parts/graph";
import { StateLabel, toneOf } from "../parts/icon";
import { Views } from "../parts/layout";
import { Loaded } from "../parts/notices";
import { TaskName } from "../parts/task-name";
import { Elapsed } from "../parts/time";
import { Why } from "../parts/why";
import { useTitle } from "../shell/router";
import { ALLOWED_FAILURE, lookOfNode } from "./looks";
import { Ending, RunFacts } from "./run-facts";
import { useSelection } from "./selection";
import { TaskPanel } from "./task-panel";
import { Timeline } from "./timeline";

function Node({ run, node, isSelected }: { run: number; node: GraphNode; isSelected: boolean }) {
  const look = lookOfNode(node);
  const hasTime = (node.seconds !== null || node.running_since) && look.icon !== "waiting" && look.icon !== "pending";
  return (
    <a
      class={`node ${toneOf(look.icon)}`}
      href={withQuery(taskPath(run, node.id), { of: node.fan_out ? node.id : null })}
      aria-current={isSelected}
      data-task
    >
      <TaskName name={node.id} look={look} />
      {node.fan_out ? (
        <>
          <CountList counts={node.counts} most={3} />
          <CountBar counts={node.counts} />
        </>
      ) : (
        <small>{hasTime && look !== ALLOWED_FAILURE ? <Elapsed span={node} /> : look.words}</small>
      )}
    </a>
  );
}

function RunView({ run, named }: { run: RunGraph; named?: string }) {
  const selection = useSelection(run, named);
  const logs = useLogSession(run.id);
  const task = selection.data?.task;
  const selectedNode = task ? (task.task ?? task.id) : named;
  useTitle(`${run.state} · ${run.dag} run ${run.id}`);

  // On a phone the task is above the graph and the timeline, so a choice made in those must bring it into view.
  const panel = useRef<HTMLElement>(null);
  const showPanel = ({ target }: MouseEvent) => {
    const isChoice = target instanceof Element && target.closest("[data-task]");
    if (isChoice && panel.current && panel.current.getBoundingClientRect().top < 0) panel.current.scrollIntoView();
  };

  const graph = (
    <section class="card">
      <TaskGraph tasks={run.nodes} count={run.task_count} selected={selectedNode} isChosen={named !== undefined}>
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
      <IncidentsOf concerns={(incident) => incident.kind === "suspect" && incident.run === run.id} />
      <div class="run">
        <RunFacts run={run} />
        <section class="card task" ref={panel} aria-label="Task">
          <Loaded resource={selection}>{(data) => <TaskPanel run={run} selection={data} logs={logs} />}</Loaded>
        </section>
        <div class="run-tasks" onClick={showPanel}>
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
  // The states of a run's relatives are shown too.
  const relatives = useRef<number[]>([]);
  const run = useResource<RunGraph>(`${runPath(id)}/graph`, (change) =>
    [id, ...relatives.current].some((each) => eventsOfRun(each)(change)),
  );
  relatives.current = [run.data?.caller, ...(run.data?.children ?? [])].flatMap((relative) => relative?.id ?? []);
  return <Loaded resource={run}>{(data) => <RunView run={data} named={task} />}</Loaded>;
}
