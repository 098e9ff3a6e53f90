// What the task panel says above the log.

import { ApprovalButtons } from "../actions/run-actions";
import type { Attempt, NotableTask, RunGraph, TaskDetail } from "../api/types";
import { runPath, taskPath } from "../api/urls";
import { Icon, type State } from "../parts/icon";
import { Relative } from "../parts/time";
import { hereWith } from "../shell/router";
import { inWords } from "../text/format";
import { isAsNotable } from "./selection";

const NEWS_OF_OTHERS: Partial<Record<NonNullable<NotableTask["why"]>, [icon: State, words: string]>> = {
  failed: ["failed", "has failed"],
  approval: ["waiting", "waits for approval"],
  running: ["running", "is running"],
  waiting: ["waiting", "is waiting"],
};

/** The panel stays on a task that a person has chosen, so it points to one that matters more. */
export function OtherTask({ run, task }: { run: RunGraph; task: TaskDetail }) {
  const { notable } = run;
  const news = notable.why && NEWS_OF_OTHERS[notable.why];
  if (!news || isAsNotable(task, notable)) return null;
  return (
    <a class="other-task" href={hereWith({ attempt: null }, taskPath(run.id, notable.task))}>
      <Icon name={news[0]} />
      {notable.task} {news[1]}
    </a>
  );
}

export function Waiting({ run, task }: { run: RunGraph; task: TaskDetail }) {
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
          <ApprovalButtons key={task.id} run={run} task={task} />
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

const DECISIONS = { approve: "Approved", reject: "Rejected", mark: "Marked as a success" };

/** What the task has asked, and who has answered or marked it. */
export function Decisions({ task: { question, decisions = [], waits_for } }: { task: TaskDetail }) {
  if (waits_for === "approval" || (!question && decisions.length === 0)) return null;
  return (
    <div class="callout idle" role="group" aria-label="Decisions">
      {question && (
        <p class="asked">
          <span class="quiet">It asked:</span> {question}
        </p>
      )}
      {decisions.map(({ action, actor, at }) => (
        <p key={action}>
          {DECISIONS[action]} by <strong>{actor}</strong>, <Relative time={at} />
        </p>
      ))}
    </div>
  );
}

export function Cause({ task, attempt }: { task: TaskDetail; attempt?: Attempt }) {
  const isLast = attempt === task.attempts.at(-1);
  // A task can fail apart from its attempts: by a rejection, or a timeout while it waits.
  const own = attempt && !(isLast && task.cause !== null && task.cause !== attempt.cause) ? attempt : undefined;
  const { cause, reason, state } = own ?? task;
  if (!cause) return null;
  const isAllowed = isLast && task.allowed_failure;
  const isHarmless = own?.not_yet ?? (state !== "failed" || (isLast && task.state === "success"));
  return (
    <div class={`callout ${isHarmless ? "idle" : isAllowed ? "warn" : "bad"}`} role="group" aria-label="Cause">
      <span class="quiet">
        {own?.not_yet ? "Not yet" : "Cause"} · {inWords(reason ?? state)} {reason === "exit" && own?.exit_code}
        {isAllowed && " · allowed, so it does not fail the run"}
      </span>
      <code>{cause}</code>
    </div>
  );
}
