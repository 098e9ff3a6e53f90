import { ApprovalButtons, TaskActions } from "../actions/run-actions";
import type { Attempt, RunGraph, Task, TaskState } from "../api/types";
import { runPath, taskPath } from "../api/urls";
import { Log } from "../log/log";
import { Icon, StateLabel } from "../parts/icon";
import { Fact } from "../parts/layout";
import { Empty } from "../parts/notices";
import { Elapsed, Relative } from "../parts/time";
import { hereWith, useQuery } from "../shell/router";
import { formatDuration, formatSize, formatTime, inWords } from "../text/format";
import { TaskProgress } from "./progress";

/** A polling task can have thousands. */
const MOST_ATTEMPT_LINKS = 8;
const LONGEST_OUTPUT = 2000;

const WHY_NO_LOG: Record<TaskState, string> = {
  pending: "It has not started yet. The run's Why view says what it waits for.",
  waiting: "It waits, and has run nothing.",
  running: "It is about to start.",
  success: "It ran no command.",
  failed: "It ran no command.",
  skipped: "It was skipped.",
  upstream_failed: "It did not run, since a task that it needs failed.",
  cancelled: "It was cancelled before it started.",
};

const CURSOR_WRITES = {
  pending: "and moves it once everything downstream has succeeded",
  written: "and moved it",
  held_back: "and left it there, since not all the work succeeded",
  dropped: "and left it, since someone else had moved it",
};

function Waiting({ run, task }: { run: RunGraph; task: Task }) {
  if (task.state !== "waiting") return null;
  const limit = task.wait_until && (
    <>
      {" "}
      It times out <Relative time={task.wait_until} />.
    </>
  );
  if (task.waits_for === "approval") {
    return (
      <div class="callout warn" role="group" aria-label="Approval">
        <p class="question">{task.question}</p>
        <p class="quiet">It waits for an operator's answer.{limit}</p>
        <span class="buttons">
          <ApprovalButtons run={run} task={task} />
        </span>
      </div>
    );
  }
  if (task.waits_for === "dag") {
    return (
      <p class="callout warn">
        It waits for {task.child ? <a href={runPath(task.child)}>run {task.child}</a> : "the DAG that it calls"}.{limit}
      </p>
    );
  }
  return (
    <p class="callout warn">
      {task.waits_for === "poll" ? "Next poll: " : "Next attempt: "}
      {task.retry_at ? <Relative time={task.retry_at} /> : "soon"}.{limit}
    </p>
  );
}

function AttemptLinks({ run, task, shown }: { run: number; task: Task; shown: Attempt }) {
  if (task.attempts.length < 2) return null;
  const end = task.attempts.indexOf(shown) + MOST_ATTEMPT_LINKS / 2;
  const near = task.attempts.slice(0, Math.max(end, MOST_ATTEMPT_LINKS)).slice(-MOST_ATTEMPT_LINKS);
  const last = task.attempts.at(-1);
  return (
    <nav class="chips" aria-label="Attempts">
      <span class="quiet">Attempt</span>
      {task.attempts
        .filter((attempt, at) => at === 0 || attempt === last || near.includes(attempt))
        .map((attempt) => (
          <a
            key={attempt.number}
            href={hereWith({ attempt: attempt === last ? null : attempt.number }, taskPath(run, task.id))}
            aria-current={attempt === shown}
          >
            <Icon name={attempt.state} label={attempt.state} />
            {attempt.number}
          </a>
        ))}
    </nav>
  );
}

/** A poll that says "not yet" has not gone wrong. */
function Cause({ failure, isPolling }: { failure: Task | Attempt; isPolling: boolean }) {
  if (!failure.cause) return null;
  const code = "exit_code" in failure && failure.reason === "exit" ? failure.exit_code : null;
  return (
    <div class={isPolling ? "callout idle" : "callout bad"} role="group" aria-label="Cause">
      <span class="quiet">
        {isPolling ? "Not yet" : "Cause"} · {inWords(failure.reason ?? failure.state)} {code}
      </span>
      <code>{failure.cause}</code>
    </div>
  );
}

function Results({ task, attempt }: { task: Task; attempt?: Attempt }) {
  const outputs = Object.entries(task.outputs).filter(([name]) => name !== "progress" || task.state !== "running");
  return (
    <div class="results">
      {attempt && (
        <dl class="facts">
          <Fact label="Started">{formatTime(attempt.started_at)}</Fact>
          <Fact label="Duration">
            <Elapsed span={attempt} />
          </Fact>
          <Fact label="Peak memory">{attempt.peak_memory_bytes !== null && formatSize(attempt.peak_memory_bytes)}</Fact>
          <Fact label="CPU">{attempt.cpu_seconds !== null && formatDuration(attempt.cpu_seconds)}</Fact>
          <Fact label="Exit code">{attempt.exit_code}</Fact>
          <Fact label="Signal">{attempt.signal}</Fact>
          <Fact label="Image">
            {attempt.image_digest && <code title={attempt.image_digest}>{attempt.image_digest.slice(0, 19)}</code>}
          </Fact>
          <Fact label="Pod">{attempt.pod && `${attempt.pod.namespace}/${attempt.pod.name}`}</Fact>
          <Fact label="Node">{attempt.pod?.node}</Fact>
          <Fact label="Held up">{attempt.obstacle}</Fact>
        </dl>
      )}
      {task.cursor && attempt && (
        <p>
          <span class="quiet">It found the cursor {task.cursor.name} at</span>{" "}
          {task.cursor.read ? <code>{task.cursor.read}</code> : "its start"}
          {task.cursor.write && <span class="quiet">, {CURSOR_WRITES[task.cursor.write]}</span>}
        </p>
      )}
      {outputs.length > 0 && (
        <dl class="pairs outputs" aria-label="Outputs">
          {outputs.map(([name, value]) => (
            <Fact key={name} label={name}>
              <code>{value.length > LONGEST_OUTPUT ? `${value.slice(0, LONGEST_OUTPUT)}…` : value}</code>
            </Fact>
          ))}
        </dl>
      )}
    </div>
  );
}

export function TaskPanel({ run, task }: { run: RunGraph; task: Task }) {
  const chosen = Number(useQuery("attempt"));
  const last = task.attempts.at(-1);
  const attempt = task.attempts.find(({ number }) => number === chosen) ?? last;
  const isPolling = task.waits_for === "poll";
  // A task can fail apart from its attempts: by a rejection, or a timeout while it waits.
  const isTasksOwnCause = !attempt || (attempt === last && task.cause !== null && task.cause !== attempt.cause);
  return (
    <>
      <header>
        <h2>{task.id}</h2>
        <StateLabel state={task.state} />
        <span class="buttons last">
          <TaskActions run={run} task={task} />
        </span>
      </header>
      <div class="task-news">
        <Waiting run={run} task={task} />
        {attempt && <AttemptLinks run={run.id} task={task} shown={attempt} />}
        <Cause failure={isTasksOwnCause ? task : attempt} isPolling={isPolling} />
        <TaskProgress key={task.id} task={task} />
      </div>
      {attempt ? (
        <Log
          key={`${task.id} ${attempt.number}`}
          run={run.id}
          task={task.id}
          attempt={attempt.number}
          cause={isPolling ? null : attempt.cause}
        />
      ) : (
        task.waits_for !== "approval" && <Empty title="No log">{WHY_NO_LOG[task.state]}</Empty>
      )}
      <Results task={task} attempt={attempt} />
    </>
  );
}
