ALTER TABLE runs
  ADD tree    jsonb NOT NULL DEFAULT '{}',
  ADD callees jsonb NOT NULL DEFAULT '{}';
ALTER TABLE dags
  ADD kept_tree           jsonb,
  ADD succeeded_revision  text NOT NULL DEFAULT '',
  ADD likely_renamed_from jsonb NOT NULL DEFAULT '[]';

-- A deploy changes one row here for each folder, and none for a DAG whose file it leaves as it was.
CREATE TABLE trees (
  folder text PRIMARY KEY,
  tree   jsonb
);

-- The stored versions that an unfinished run may still call.
CREATE VIEW callee_versions AS
  SELECT runs.id AS run, (callee.value ->> 'version')::bigint AS version
  FROM runs, jsonb_each(callees) AS callee WHERE ended_at IS NULL;
