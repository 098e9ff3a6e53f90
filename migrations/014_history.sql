-- A report finds failures here, since a run that was retried and has succeeded keeps no other sign of them. An attempt
-- that does not fail gets no entry.
CREATE INDEX failed_attempts_by_end ON attempts (ended_at) WHERE state = 'failed';

-- The time of the newest run or missed slot that has been removed. There is no row until one has been. It is apart from
-- `daemon`, so that retention never holds a lock that a batch needs.
CREATE TABLE removed_history (
  only_row only_true PRIMARY KEY DEFAULT true,
  until    timestamptz NOT NULL
);

-- Runs are numbered without gaps, so a missing number shows what was removed before this migration.
INSERT INTO removed_history (until)
SELECT created_at FROM runs WHERE id > 1 AND NOT EXISTS (SELECT FROM runs earlier WHERE earlier.id = runs.id - 1)
ORDER BY id DESC LIMIT 1;

-- The trigger's argument names the column that has the rows' time.
CREATE OR REPLACE FUNCTION note_removed_history() RETURNS trigger LANGUAGE plpgsql SET search_path = dagward AS $$
BEGIN
  EXECUTE format('INSERT INTO removed_history (until) SELECT max(%1$I) FROM removed HAVING count(%1$I) > 0 '
                 'ON CONFLICT (only_row) DO UPDATE SET until = greatest(removed_history.until, excluded.until)',
                 TG_ARGV[0]);
  RETURN NULL;
END $$;
CREATE TRIGGER removal_is_noted AFTER DELETE ON runs REFERENCING OLD TABLE AS removed
  FOR EACH STATEMENT EXECUTE FUNCTION note_removed_history('ended_at');
CREATE TRIGGER removal_is_noted AFTER DELETE ON missed_slots REFERENCING OLD TABLE AS removed
  FOR EACH STATEMENT EXECUTE FUNCTION note_removed_history('last');
