ALTER TABLE daemon ADD last_incident bigint NOT NULL DEFAULT 0;

ALTER TABLE dags
  ADD watched_since     timestamptz,
  ADD rescheduled_at    timestamptz,
  ADD last_success      timestamptz,
  ADD succeeded_source  bigint NOT NULL DEFAULT 0,
  ADD failures_in_a_row bigint NOT NULL DEFAULT 0,
  ADD silenced_until    timestamptz;
UPDATE dags SET watched_since = now(),
                last_success = (SELECT max(ended_at) FROM runs WHERE dag = dags.id AND state = 'success');

ALTER TABLE runs ADD doomed boolean NOT NULL DEFAULT false;
ALTER TABLE tasks
  ADD exit_code     bigint,
  ADD said_no_error boolean NOT NULL DEFAULT false,
  ADD excerpt       text NOT NULL DEFAULT '';
ALTER TABLE attempts ADD pace jsonb;
ALTER TABLE cursors ADD held_back bigint NOT NULL DEFAULT 0;

CREATE TABLE baselines (
  dag     text NOT NULL REFERENCES dags DEFERRABLE,
  task    text NOT NULL,
  seconds jsonb NOT NULL,
  outputs jsonb NOT NULL,
  PRIMARY KEY (dag, task)
);

CREATE TABLE incidents (
  id            bigint PRIMARY KEY,
  dag           text NOT NULL,  -- Empty for what concerns the whole daemon.
  kind          text NOT NULL,
  subject       text NOT NULL,
  opened_at     timestamptz NOT NULL,
  resolved_at   timestamptz,
  trouble       jsonb NOT NULL,
  count         bigint NOT NULL,
  signatures    jsonb NOT NULL,
  failed_runs   jsonb NOT NULL,
  slots_on_time bigint NOT NULL,
  told          boolean NOT NULL,
  pending       text,
  due           timestamptz,
  acked_until   timestamptz
);
CREATE INDEX incidents_by_end ON incidents (resolved_at);

-- Alerts that a channel has not taken yet.
CREATE TABLE messages (
  id      bigint PRIMARY KEY,
  channel text NOT NULL,
  alert   jsonb NOT NULL
);
