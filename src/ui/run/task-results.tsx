// What the task panel says below the log.

import type { Attempt, TaskDetail } from "../api/types";
import { runPath } from "../api/urls";
import { Fact } from "../parts/layout";
import { Elapsed, Moment } from "../parts/time";
import { formatDuration, formatSize } from "../text/format";

const LONGEST_OUTPUT = 2000;

const CURSOR_WRITES = {
  pending: "and moves it once everything downstream has succeeded",
  written: "and moved it",
  held_back: "and left it there, since not all the work succeeded",
  dropped: "and left it, since someone else had moved it",
};

function AttemptFacts({ attempt }: { attempt: Attempt }) {
  return (
    <dl class="facts">
      <Fact label="Started">
        <Moment time={attempt.started_at} />
      </Fact>
      <Fact label="Duration">
        <Elapsed span={{ seconds: attempt.seconds, running_since: attempt.ended_at ? null : attempt.started_at }} />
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
  );
}

export function Results({ task, attempt }: { task: TaskDetail; attempt?: Attempt }) {
  const { state, outputs: all = {} } = attempt ?? task;
  const outputs = Object.entries(all).filter(([name]) => name !== "progress" || state !== "running");
  return (
    <div class="results">
      {attempt && <AttemptFacts attempt={attempt} />}
      {task.child && task.state !== "waiting" && (
        <p>
          <span class="quiet">It called</span> <a href={runPath(task.child)}>run {task.child}</a>
        </p>
      )}
      {task.cursor && attempt && attempt === task.attempts.at(-1) && (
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
