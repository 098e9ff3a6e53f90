-- Every foreign key is deferrable, so that a restore can load the tables in any order.

-- One row. Each batch updates it, and fails if a later daemon has raised the epoch.
CREATE TABLE daemon (
  only_row    boolean PRIMARY KEY DEFAULT true CHECK (only_row),
  database_id text NOT NULL DEFAULT gen_random_uuid(),
  home_id     text NOT NULL DEFAULT '',
  holder      text NOT NULL DEFAULT '',  -- The last daemon, in words.
  epoch       bigint NOT NULL DEFAULT 0,
  batch       bigint NOT NULL DEFAULT 0,
  last_run    bigint NOT NULL DEFAULT 0,
  last_serial bigint NOT NULL DEFAULT 0,
  boot        text NOT NULL DEFAULT ''
);
INSERT INTO daemon DEFAULT VALUES;

-- A checked DAG, as JSON. Text, since jsonb cannot hold the largest ones.
CREATE TABLE versions (
  id         bigint PRIMARY KEY,
  definition text NOT NULL
);

CREATE TABLE dags (
  id         text PRIMARY KEY,
  version    bigint REFERENCES versions DEFERRABLE,
  path       text NOT NULL,
  error      text NOT NULL,
  paused     boolean NOT NULL,
  retired_at timestamptz,
  slot_mark  timestamptz NOT NULL,
  since      timestamptz,
  took_over  text NOT NULL
);
CREATE INDEX dags_by_version ON dags (version);

CREATE TABLE runs (
  id             bigint PRIMARY KEY,
  dag            text NOT NULL REFERENCES dags DEFERRABLE,
  version        bigint NOT NULL REFERENCES versions DEFERRABLE,
  folder         text NOT NULL,
  state          text NOT NULL CHECK (state IN ('queued', 'running', 'success', 'failed', 'cancelled')),
  trigger        text NOT NULL,
  scheduled_by   text,
  interval_start timestamptz NOT NULL,
  interval_end   timestamptz NOT NULL,
  since          timestamptz,
  created_at     timestamptz NOT NULL,
  started_at     timestamptz,
  ended_at       timestamptz,
  deadline       jsonb,
  halt           text,
  reason         text,
  cause          text NOT NULL,
  held_at        timestamptz,  -- A retry is reading it, so retention must pass it over.
  CONSTRAINT a_run_ends_with_its_state CHECK ((ended_at IS NULL) = (state IN ('queued', 'running')))
);
CREATE UNIQUE INDEX one_run_a_slot ON runs (scheduled_by, interval_end) WHERE scheduled_by IS NOT NULL;
CREATE INDEX runs_by_dag ON runs (dag, id);
CREATE INDEX runs_by_dag_and_state ON runs (dag, state, id);
CREATE INDEX runs_by_version ON runs (version);
CREATE INDEX runs_by_end ON runs (ended_at);

CREATE TABLE tasks (
  run              bigint NOT NULL REFERENCES runs ON DELETE CASCADE DEFERRABLE,
  position         bigint NOT NULL,
  id               text NOT NULL,
  state            text NOT NULL CHECK (state IN ('pending', 'waiting', 'running', 'success', 'failed', 'skipped',
                                                  'upstream_failed', 'cancelled')),
  reason           text,
  cause            text NOT NULL,
  attempts         bigint NOT NULL,
  earlier_attempts bigint NOT NULL,
  retry_at         jsonb,
  outputs          jsonb NOT NULL,
  cursor_name      text NOT NULL,
  cursor_read      text NOT NULL,
  cursor_revision  bigint NOT NULL,
  cursor_write     text,
  PRIMARY KEY (run, position)
);

CREATE TABLE attempts (
  run               bigint NOT NULL,
  task              bigint NOT NULL,
  number            bigint NOT NULL,
  state             text NOT NULL CHECK (state IN ('running', 'success', 'failed', 'skipped', 'cancelled')),
  reason            text,
  cause             text NOT NULL,
  exit_code         bigint,
  signal            bigint,
  started_at        timestamptz NOT NULL,
  ended_at          timestamptz,
  peak_memory_bytes bigint,
  cpu_microseconds  bigint,
  reports           bigint NOT NULL,
  log_bytes         bigint NOT NULL,
  boot              text NOT NULL,
  PRIMARY KEY (run, task, number),
  FOREIGN KEY (run, task) REFERENCES tasks ON DELETE CASCADE DEFERRABLE,
  CONSTRAINT an_attempt_ends_with_its_state CHECK ((ended_at IS NULL) = (state = 'running'))
);
CREATE UNIQUE INDEX one_live_attempt_a_task ON attempts (run, task) WHERE state = 'running';

CREATE TABLE cursors (
  dag        text NOT NULL REFERENCES dags DEFERRABLE,
  name       text NOT NULL,
  value      text,
  revision   bigint NOT NULL,
  changed_at timestamptz NOT NULL,
  PRIMARY KEY (dag, name)
);

-- `run` has no foreign key: a cursor's history outlives the runs that made it.
CREATE TABLE cursor_changes (
  revision bigint PRIMARY KEY,
  dag      text NOT NULL REFERENCES dags DEFERRABLE,
  name     text NOT NULL,
  value    text,
  source   text NOT NULL,
  run      bigint,
  actor    text NOT NULL,
  at       timestamptz NOT NULL
);
CREATE INDEX cursor_changes_by_cursor ON cursor_changes (dag, name, revision);
CREATE INDEX checkpoints_by_run ON cursor_changes (run) WHERE source = 'checkpoint';

CREATE TABLE missed_slots (
  id     bigint PRIMARY KEY,
  dag    text NOT NULL REFERENCES dags DEFERRABLE,
  first  timestamptz NOT NULL,
  last   timestamptz NOT NULL,
  count  bigint,
  reason text NOT NULL
);
CREATE INDEX missed_slots_by_dag ON missed_slots (dag, id);

CREATE TABLE actions (
  id     bigint PRIMARY KEY,
  at     timestamptz NOT NULL,
  actor  text NOT NULL,
  verb   text NOT NULL,
  dag    text NOT NULL,
  run    bigint REFERENCES runs ON DELETE CASCADE DEFERRABLE,
  detail text NOT NULL
);
CREATE INDEX actions_by_run ON actions (run);
