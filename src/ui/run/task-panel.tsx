import { TaskActions } from "../actions/run-actions";
import type { Attempt, RunGraph, TaskDetail, TaskState } from "../api/types";
import { taskPath } from "../api/urls";
import { Log } from "../log/log";
import type { Cause as LogCause } from "../log/open-log";
import type { LogSession } from "../log/session";
import { Icon, toneOf } from "../parts/icon";
import { Empty } from "../parts/notices";
import { hereWith, navigate } from "../shell/router";
import { lookOfAttempt, lookOfTask } from "./looks";
import { TaskProgress } from "./progress";
import type { Selection } from "./selection";
import { Cause, Decisions, OtherTask, Waiting } from "./task-news";
import { Results } from "./task-results";

/** A polling task can have thousands. */
const MOST_ATTEMPT_LINKS = 8;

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

function AttemptLinks({ run, task, shown }: { run: number; task: TaskDetail; shown: Attempt }) {
  const isOutdated = shown.number <= task.earlier_attempts;
  if (task.attempts.length < 2 && !isOutdated) return null;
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
            <Icon name={lookOfAttempt(attempt).icon} label={lookOfAttempt(attempt).words} />
            {attempt.number}
          </a>
        ))}
      {isOutdated && <small>from before the run was retried</small>}
    </nav>
  );
}

function TaskHeading({ task }: { task: TaskDetail }) {
  const { icon, words } = lookOfTask(task);
  return (
    <>
      <h2>{task.id}</h2>
      <span class={`state ${toneOf(icon)}`}>
        <Icon name={icon} />
        {words}
      </span>
    </>
  );
}

function causeInLog({ cause, reason, not_yet }: Attempt): LogCause | null {
  return cause && !not_yet ? { text: cause, isMatchedLine: reason === "log_match" } : null;
}

export function TaskPanel({ run, selection, logs }: { run: RunGraph; selection: Selection; logs: LogSession }) {
  const { task } = selection;
  const last = task.attempts.at(-1);
  const attempt = task.attempts.find(({ number }) => number === selection.attempt) ?? last;
  const attemptLinks = attempt && <AttemptLinks run={run.id} task={task} shown={attempt} />;
  const otherTask = <OtherTask run={run} task={task} />;
  // A log that fills the window hides the rest of the panel, and takes over these parts of it.
  const isHidden = attempt !== undefined && logs.enlarging.isLarge;
  const stayHere = () => navigate(hereWith({ attempt: attempt?.number }, taskPath(run.id, task.id)), { replace: true });
  return (
    <>
      <header>
        {!isHidden && <TaskHeading task={task} />}
        <span class="buttons last">
          <TaskActions key={task.id} run={run} task={task} />
        </span>
      </header>
      <div class="task-news">
        {!isHidden && otherTask}
        <Waiting run={run} task={task} />
        <Decisions task={task} />
        {!isHidden && attemptLinks}
        <Cause task={task} attempt={attempt} />
        {attempt === last && <TaskProgress key={task.id} task={task} />}
      </div>
      {attempt ? (
        <Log
          session={logs}
          task={task.id}
          attempt={attempt.number}
          cause={causeInLog(attempt)}
          heading={
            <>
              <TaskHeading task={task} />
              {attemptLinks}
              {otherTask}
            </>
          }
          onReading={stayHere}
        />
      ) : (
        !task.question && !task.child && <Empty title="No log">{WHY_NO_LOG[task.state]}</Empty>
      )}
      <Results task={task} attempt={attempt} />
    </>
  );
}
