ALTER TABLE runs
  DROP CONSTRAINT runs_state_check,
  ADD CONSTRAINT runs_state_check CHECK (state IN ('queued', 'running', 'success', 'failed', 'cancelled', 'skipped'));

ALTER TABLE tasks
  ADD since         timestamptz,
  ADD left_files    text,
  ADD removed_files boolean NOT NULL DEFAULT false;

-- The backfills that exist were accepted under the rules of their time, and go on.
ALTER TABLE backfills
  ADD ignores_cursors boolean NOT NULL DEFAULT true,
  ADD cause           text NOT NULL DEFAULT '';

-- Apart from its DAG, whose row is written again for each slot.
CREATE TABLE since_marks (
  dag   text PRIMARY KEY REFERENCES dags DEFERRABLE,
  marks jsonb NOT NULL
);

ALTER TABLE dags
  ADD last_interval_end timestamptz,
  ADD skips_in_a_row    bigint NOT NULL DEFAULT 0;
UPDATE dags SET last_interval_end = coalesce(
  (SELECT max(interval_end) FROM runs WHERE dag = dags.id AND backfill IS NULL), watched_since);

-- A DAG without a schedule had no `since`. A stored definition leaves an empty list out, and escapes each quote that
-- is part of a text, so the search finds only the key.
UPDATE dags SET since = coalesce(
  (SELECT max(interval_end) FROM runs WHERE dag = dags.id AND backfill IS NULL AND state = 'success'),
  least(watched_since, last_interval_end))
WHERE since IS NULL
  AND EXISTS (SELECT FROM versions WHERE id = dags.version AND strpos(definition, '"schedules":[') = 0);
