import { Activity } from "../actions/activity";
import { BackfillDialog } from "../actions/backfill-dialog";
import { DialogButton } from "../actions/controls";
import { EndSilenceButton, PauseButton, SilenceDialog, TriggerDialog } from "../actions/dag-actions";
import { eventsOfDag, useResource } from "../api/resource";
import type { DagDetail } from "../api/types";
import { dagPath, withQuery } from "../api/urls";
import { Calendar } from "../coverage/calendar";
import { IncidentsOf } from "../incidents/incidents-of";
import { NextRun } from "../overview/dag-row";
import { TaskGraph } from "../parts/graph";
import { TaskName } from "../parts/task-name";
import { Icon, StateLabel } from "../parts/icon";
import { CommitFact, Fact, Views } from "../parts/layout";
import { Banner, Empty, Loaded } from "../parts/notices";
import { Relative } from "../parts/time";
import { Why } from "../parts/why";
import { useTitle } from "../shell/router";
import { Backfills } from "./backfills";
import { Cursors } from "./cursors";
import { MissedSlots } from "./missed";
import { Plots } from "./plots";
import { Runs } from "./runs";
import { Source } from "./source";

function Runbook({ address }: { address: string }) {
  if (!/^https?:\/\//i.test(address)) return <>{address}</>;
  return (
    <a href={address} target="_blank" rel="noreferrer">
      {address.replace(/^https?:\/\//i, "")}
    </a>
  );
}

function DagFacts({ dag }: { dag: DagDetail }) {
  const links = (names: string[], urlOf: (name: string) => string) =>
    names.length > 0 &&
    names.map((name) => (
      <a key={name} class="tag" href={urlOf(name)}>
        {name}
      </a>
    ));
  return (
    <dl class="facts">
      <Fact label="Id">{dag.id !== dag.name && <code>{dag.id}</code>}</Fact>
      <Fact label="Schedule">
        {dag.schedule.length > 0 && (
          <>
            <code>{dag.schedule.join(", ")}</code> {dag.timezone}
          </>
        )}
      </Fact>
      <Fact label="After">{links(dag.after, dagPath)}</Fact>
      <Fact label="Next run">{!dag.retired_at && <NextRun dag={dag} />}</Fact>
      <Fact label="Last success">{dag.last_success ? <Relative time={dag.last_success} /> : "never"}</Fact>
      <Fact label="Silence ends">{dag.silenced_until && <Relative time={dag.silenced_until} />}</Fact>
      <CommitFact revision={dag.revision} />
      <Fact label="Owner">{dag.owner}</Fact>
      <Fact label="Tags">{links(dag.tags, (tag) => withQuery("/", { tag }))}</Fact>
      <Fact label="Runbook">{dag.runbook && <Runbook address={dag.runbook} />}</Fact>
    </dl>
  );
}

function DagActions({ dag }: { dag: DagDetail }) {
  return (
    <span class="buttons last dag-actions">
      {dag.silenced_until ? (
        <EndSilenceButton dag={dag} />
      ) : (
        <DialogButton dialog={<SilenceDialog dag={dag.id} />}>Silence…</DialogButton>
      )}
      {dag.runnable && dag.schedule.length > 0 && (
        <DialogButton dialog={<BackfillDialog dag={dag} />}>Backfill…</DialogButton>
      )}
      <PauseButton dag={dag} />
      {dag.runnable && (
        <DialogButton look="primary" dialog={<TriggerDialog dag={dag} />}>
          <Icon name="play" />
          Trigger…
        </DialogButton>
      )}
    </span>
  );
}

function Definition({ dag }: { dag: DagDetail }) {
  if (dag.task_count === 0) return <Empty title="Its file has never been valid">The YAML view shows why.</Empty>;
  return (
    <section class="card">
      <TaskGraph tasks={dag.tasks} count={dag.task_count}>
        {(task) => (
          <div class="node idle">
            <TaskName name={task.id} />
            {task.fan_out && <small>fans out</small>}
          </div>
        )}
      </TaskGraph>
    </section>
  );
}

function DagView({ dag }: { dag: DagDetail }) {
  useTitle(dag.name);
  return (
    <>
      <div class="heading">
        <h1>{dag.name}</h1>
        {!dag.retired_at && <StateLabel state={dag.health} pill />}
        {dag.paused && <StateLabel state="paused" pill />}
        {!dag.retired_at && <DagActions dag={dag} />}
      </div>
      {dag.description && <p class="description">{dag.description}</p>}
      <DagFacts dag={dag} />
      {dag.retired_at && (
        <Banner tone="warn">
          Its file went away <Relative time={dag.retired_at} />, so it is retired. Put the file back, and it goes on
          with its history and cursors.
        </Banner>
      )}
      <IncidentsOf concerns={(incident) => incident.dag === dag.id} />
      <Views
        resets={["before", "cursor", "backfill", "resolved", "q", "to"]}
        views={[
          { name: "", label: "Runs", content: <Runs dag={dag} /> },
          { name: "plots", label: "Plots", content: <Plots dag={dag} /> },
          { name: "why", label: "Why", content: <Why subject={dag.id} /> },
          { name: "graph", label: "Graph", content: <Definition dag={dag} /> },
          { name: "cursors", label: "Cursors", content: <Cursors dag={dag.id} /> },
          { name: "coverage", label: "Coverage", content: <Calendar dag={dag} /> },
          { name: "missed", label: "Missed slots", content: <MissedSlots dag={dag} /> },
          { name: "backfills", label: "Backfills", content: <Backfills dag={dag} /> },
          { name: "yaml", label: "YAML", content: <Source dag={dag} /> },
          { name: "activity", label: "Activity", content: <Activity dag={dag.id} /> },
        ]}
      />
    </>
  );
}

export function DagPage({ id }: { id: string }) {
  const dag = useResource<DagDetail>(dagPath(id), eventsOfDag(id));
  return <Loaded resource={dag}>{(data) => <DagView dag={data} />}</Loaded>;
}
