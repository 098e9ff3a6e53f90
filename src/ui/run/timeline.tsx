import { eventsOfRun, useResource } from "../api/resource";
import type { GraphNode, RunGraph, Task, TaskPage, Time } from "../api/types";
import { runPath, taskPath, withQuery } from "../api/urls";
import { Icon, toneOf } from "../parts/icon";
import { Empty, Loaded } from "../parts/notices";
import { TaskName } from "../parts/task-name";
import { Elapsed, useClock } from "../parts/time";
import { hereWith, setQuery, useQuery } from "../shell/router";
import { listCounts, totalOf } from "../text/counts";
import { formatDuration, formatNumber, inWords } from "../text/format";
import { lookOfAttempt, lookOfTask } from "./looks";
import { countedProgress } from "./progress";

const PAGE = 50;
/** Filters are in the way of a list that is taken in at a glance. */
const FEW_TASKS = 8;
const MOST_BARS = 30;

/** What a name may take over the lines of its row, in pixels. */
const NAME_ROOM = 340;

/** How far along the timeline a time is, from 0 to 1. Null stands for its end. */
type Axis = (time: Time | null) => number;

/** The run's rounds lie end to end, so that a retry on the next day does not shrink every bar to nothing. */
function axisOf(run: RunGraph, now: number): Axis {
  // A run that was retried before Dagward kept its rounds has attempts from before the first of them.
  const earliest = Math.min(...run.nodes.map(({ started_at }) => (started_at ? Date.parse(started_at) : now)));
  const rounds = run.rounds.map(({ started_at, ended_at }, at) => ({
    start: Math.min(Date.parse(started_at), at === 0 ? earliest : Infinity),
    end: ended_at ? Date.parse(ended_at) : now,
  }));
  const passedBy = (time: number) =>
    rounds.reduce((sum, { start, end }) => sum + Math.max(0, Math.min(time, end) - start), 0);
  return (time) => (time ? passedBy(Date.parse(time)) / (passedBy(Infinity) || 1) : 1);
}

/** When all that the task needs had ended; null if that is not so yet. */
function readyTime(run: RunGraph, nodes: Map<string, GraphNode>, task: Task): Time | null {
  let ready = run.first_started_at;
  for (const id of nodes.get(task.task ?? task.id)?.needs ?? []) {
    const need = nodes.get(id);
    if (!ready || !need || need.counts.pending || need.counts.waiting || need.counts.running) return null;
    if (need.ended_at && Date.parse(need.ended_at) > Date.parse(ready)) ready = need.ended_at;
  }
  return ready;
}

function Track({ task, ready, shareAt }: { task: Task; ready: Time | null; shareAt: Axis }) {
  const stretch = (from: Time, to: Time | null) => ({
    left: `${100 * shareAt(from)}%`,
    width: `${100 * Math.max(0, shareAt(to) - shareAt(from))}%`,
  });
  const [first, last] = [task.attempts[0], task.attempts.at(-1)];
  const isWaiting = task.state === "waiting" || task.state === "pending";
  // After a retry, the first attempt can be older than the end of what it needs.
  const since = first && (!ready || Date.parse(first.started_at) < Date.parse(ready)) ? first.started_at : ready;
  return (
    <span class="track" aria-hidden>
      {since && (isWaiting || last) && (
        <span class="wait" style={stretch(since, isWaiting || !last ? null : last.started_at)} />
      )}
      {task.attempts.slice(-MOST_BARS).map((attempt) => (
        <span
          key={attempt.number}
          class={attempt.not_yet ? "bar not-yet" : `bar run-${attempt.state} ${toneOf(attempt.state)}`}
          style={stretch(attempt.started_at, attempt.ended_at)}
          title={`Attempt ${attempt.number}: ${lookOfAttempt(attempt).words}${attempt.seconds === null ? "" : `, ${formatDuration(attempt.seconds)}`}`}
        />
      ))}
    </span>
  );
}

function Outcome({ task }: { task: Task }) {
  const progress = countedProgress(task);
  if (progress?.total) return <>{Math.min(100, Math.floor((100 * progress.value) / progress.total))}%</>;
  return <Elapsed span={task} />;
}

function Rows({ run, tasks, selected }: { run: RunGraph; tasks: Task[]; selected?: string }) {
  const axis = axisOf(
    run,
    useClock((now) => (run.ended_at ? Date.parse(run.ended_at) : now)),
  );
  const nodes = new Map(run.nodes.map((node) => [node.id, node]));
  return (
    <ul class="timeline">
      <li class="quiet" aria-hidden>
        <span class="legend">
          <span class="wait" /> waiting <span class="bar" /> running
        </span>
        <span class="last">
          <Elapsed span={run} />
        </span>
      </li>
      {tasks.map((task) => (
        <li key={task.id}>
          <a
            href={hereWith({ attempt: null }, taskPath(run.id, task.id))}
            aria-current={task.id === selected}
            data-row
            data-task
          >
            <TaskName name={task.id} look={lookOfTask(task)} room={NAME_ROOM} />
            <Track task={task} ready={readyTime(run, nodes, task)} shareAt={axis} />
            <span class="quiet">
              <Outcome task={task} />
            </span>
          </a>
        </li>
      ))}
    </ul>
  );
}

function Pages({ offset, total }: { offset: number; total: number }) {
  if (total <= PAGE && offset === 0) return null;
  return (
    <footer class="pager">
      <span class="quiet">
        {formatNumber(Math.min(offset + 1, total))}–{formatNumber(Math.min(offset + PAGE, total))} of{" "}
        {formatNumber(total)}
      </span>
      {offset > 0 && <a href={hereWith({ offset: Math.max(0, offset - PAGE) || null })}>Previous</a>}
      {offset + PAGE < total && <a href={hereWith({ offset: offset + PAGE })}>Next</a>}
    </footer>
  );
}

/** Each task and instance, a page at a time, with when it waited and when it ran. */
export function Timeline({ run, selected }: { run: RunGraph; selected?: string }) {
  const [of, state, search] = [useQuery("of"), useQuery("state"), useQuery("q")];
  const offset = Number(useQuery("offset")) || 0;
  const page = useResource<TaskPage>(
    withQuery(`${runPath(run.id)}/tasks`, { task: of, state, search, offset, limit: PAGE }),
    eventsOfRun(run.id),
  );
  const counts = run.nodes.find((node) => node.id === of)?.counts ?? run.counts;
  const filter = (name: string, value: string | null) => setQuery({ [name]: value, offset: null });
  return (
    <section class="card" aria-label="Timeline">
      <header>
        <h2>Timeline</h2>
        {(totalOf(run.counts) > FEW_TASKS || of || state || search) && (
          <>
            <input
              type="search"
              class="last"
              aria-label="Find a task"
              placeholder="Find a task"
              value={search}
              onInput={(event) => filter("q", event.currentTarget.value)}
            />
            <div class="chips whole-row">
              {of && (
                <button aria-pressed title="Show all tasks" onClick={() => filter("of", null)}>
                  only {of} <Icon name="close" />
                </button>
              )}
              {state && !listCounts(counts).some(([each]) => each === state) && (
                <button aria-pressed onClick={() => filter("state", null)}>
                  {inWords(state)} <b>0</b>
                </button>
              )}
              {listCounts(counts).map(([each, count]) => (
                <button
                  key={each}
                  aria-pressed={each === state}
                  onClick={() => filter("state", each === state ? null : each)}
                >
                  <Icon name={each} />
                  {inWords(each)} <b>{formatNumber(count)}</b>
                </button>
              ))}
            </div>
          </>
        )}
      </header>
      <Loaded resource={page}>
        {({ tasks, total }) => (
          <>
            {tasks.length > 0 ? (
              <Rows run={run} tasks={tasks} selected={selected} />
            ) : (
              <Empty title="No task matches" />
            )}
            <Pages offset={offset} total={total} />
          </>
        )}
      </Loaded>
    </section>
  );
}
