// What the API answers, as far as the page reads it. src/api/openapi has the full description.

/** RFC 3339. */
export type Time = string;

export type RunState = "queued" | "running" | "success" | "failed" | "cancelled" | "skipped";
export type TaskState =
  "pending" | "waiting" | "running" | "success" | "failed" | "skipped" | "upstream_failed" | "cancelled";
export type Health = "ok" | "new" | "failing" | "stale" | "frozen" | "broken" | "flapping" | "suspect";
export type Counts = Partial<Record<TaskState, number>>;

export interface Session {
  name: string;
  role: "viewer" | "operator";
}

export interface Daemon {
  version: string;
  dags: string;
  workers: number;
  workers_busy: number;
  tasks_ready: number;
  open_incidents: number;
  database_up: boolean;
  stopping: string | null;
  problems: string[];
  pools: { name: string; size: number; used: number; waiting: number }[];
}

export interface Param {
  name: string;
  default: string | null;
  description: string | null;
  choices: string[];
  pattern: string | null;
}

export interface Missed {
  first: Time;
  last: Time;
  count: number | null;
  reason: "late" | "paused" | "rescheduled" | "retired";
}

export interface BriefRun {
  id: number;
  state: RunState;
  started_at: Time | null;
  ended_at: Time | null;
}

export interface Run extends BriefRun {
  dag: string;
  trigger: "schedule" | "manual" | "backfill" | "after" | "watch" | "dag";
  reason: string | null;
  cause: string | null;
  interval_start: Time;
  interval_end: Time;
  created_at: Time;
  params: Record<string, string>;
  backfill: number | null;
  revision: string | null;
}

export interface Dag {
  id: string;
  name: string;
  description: string | null;
  owner: string | null;
  runbook: string | null;
  tags: string[];
  file: string | null;
  revision: string | null;
  schedule: string[];
  timezone: string;
  after: string[];
  params: Param[];
  health: Health;
  paused: boolean;
  error: string | null;
  next_run: Time | null;
  last_run: Run | null;
  last_success: Time | null;
  silenced_until: Time | null;
}

export interface ListedDag extends Dag {
  recent_runs: BriefRun[];
}

export interface TaskSpec {
  id: string;
  needs: string[];
  fan_out: boolean;
}

export interface DagDetail extends Dag {
  retired_at: Time | null;
  source: string | null;
  resolved: string | null;
  broken_source: string | null;
  task_count: number;
  tasks: TaskSpec[];
}

export interface Attempt {
  number: number;
  state: TaskState;
  reason: string | null;
  cause: string | null;
  exit_code: number | null;
  signal: number | null;
  started_at: Time;
  ended_at: Time | null;
  peak_memory_bytes: number | null;
  cpu_seconds: number | null;
  image_digest: string | null;
  pod: { namespace: string; name: string; node: string } | null;
  obstacle: string | null;
}

export interface Task {
  id: string;
  /** Only an instance has it: the task that fans out. */
  task?: string;
  state: TaskState;
  reason: string | null;
  cause: string | null;
  outputs: Record<string, string>;
  attempts: Attempt[];
  waits_for?: "retry" | "poll" | "approval" | "dag";
  child?: number;
  retry_at?: Time;
  wait_until?: Time;
  question?: string;
  cursor?: { name: string; read: string; write: "pending" | "written" | "held_back" | "dropped" | null };
}

export interface TaskPage {
  total: number;
  tasks: Task[];
}

export interface Action {
  id: number;
  at: Time;
  actor: string;
  action: string;
  detail: string | null;
  dag: string | null;
  run: number | null;
}

export interface GraphNode extends TaskSpec {
  counts: Counts;
  started_at: Time | null;
  ended_at: Time | null;
}

export interface RunGraph extends Run {
  actions: Action[];
  counts: Counts;
  task_count: number;
  nodes: GraphNode[];
}

export interface TaskSummary {
  id: string;
  counts: Counts;
  seconds: number | null;
  peak_memory_bytes: number | null;
  outputs: Record<string, number>;
}

export interface HistoryRun extends Run {
  tasks: TaskSummary[];
}

export interface Backfill {
  id: number;
  state: Exclude<RunState, "queued">;
  /** Why the daemon gave it up. */
  cause: string | null;
  from: Time;
  to: Time;
  total: number;
  parallel: number | null;
  runs: Record<RunState, number>;
  created_at: Time;
}

export interface BackfillPlan {
  total: number;
  slots: Time[];
  left_out: number;
  cut_at_now: boolean;
}

export interface Cursor {
  name: string;
  value: string;
  task: string | null;
  order: "number" | "time" | "text" | null;
  stored: boolean;
  changed_at: Time | null;
}

export interface CursorChange {
  name: string;
  value: string | null;
  source: string;
  run: number | null;
  actor: string | null;
  at: Time;
}

export interface Explanation {
  text: string;
  log: string | null;
  steps: { purpose: string; command: string }[];
}

export interface Incident {
  id: number;
  kind: string;
  severity: "warning" | "critical";
  dag: string | null;
  state: "open" | "resolved";
  summary: string;
  cause: string | null;
  run: number | null;
  task: string | null;
  count: number;
  opened_at: Time;
  resolved_at: Time | null;
  acked_until: Time | null;
}

export interface Change {
  all: boolean;
  dags: string[];
  runs: number[];
  incidents: boolean;
}
