ALTER TABLE runs
  ADD for_slot     boolean NOT NULL DEFAULT false,
  ADD repeats_slot boolean NOT NULL DEFAULT false,
  ADD file         text,
  ADD parent       bigint,  -- It has no foreign key, since retention removes each run by its own age.
  ADD parent_task  bigint NOT NULL DEFAULT 0;
ALTER TABLE tasks ADD child bigint;
ALTER TABLE backfills ADD chain bigint;

CREATE TABLE seen_files (
  dag     text NOT NULL REFERENCES dags DEFERRABLE,
  path    text NOT NULL,
  version text NOT NULL,
  PRIMARY KEY (dag, path)
);

CREATE TABLE spans (
  dag        text NOT NULL REFERENCES dags DEFERRABLE,
  span_start timestamptz NOT NULL,
  span_end   timestamptz NOT NULL CHECK (span_end > span_start),
  state      text NOT NULL,
  slots      bigint,
  PRIMARY KEY (dag, span_start)
);

UPDATE runs SET for_slot = true WHERE trigger IN ('schedule', 'backfill');

-- Coverage comes from the runs and missed slots that are still stored. Time that retention has removed gets no span, so
-- it is no gap. A stored definition escapes each quote that is part of a text, so the searches find only keys.
WITH evidence AS (
  SELECT dag, CASE state WHEN 'success' THEN 'done' ELSE state::text END AS state,
         tstzrange(interval_start, interval_end, '(]') AS stretch
  FROM runs WHERE for_slot AND ended_at IS NOT NULL AND interval_start < interval_end
  UNION ALL
  -- A success with a cursor has picked up all that the runs before it left.
  SELECT dag, 'done', tstzrange('1700-01-01T00:00:00Z', max(interval_end), '(]')
  FROM runs
  WHERE state = 'success' AND (trigger = 'schedule' OR (trigger = 'manual' AND params = '{}'))
    AND version IN (SELECT id FROM versions WHERE strpos(definition, '"cursor":{') > 0 AND strpos(definition, '"schedules":[') > 0)
  GROUP BY dag
  UNION ALL
  -- The start of a missed slot's interval is not stored, and its last second is enough to mark the slot.
  SELECT dag, 'missed', tstzrange(first - interval '1 second', last, '(]') FROM missed_slots
),
-- Where runs disagree about a span, the state that comes first in this list holds.
ranked AS (
  SELECT dag, state, range_agg(stretch) AS stretches,
         array_position(ARRAY['done', 'failed', 'cancelled', 'skipped', 'missed'], state) AS rank
  FROM evidence GROUP BY dag, state
)
INSERT INTO spans (dag, span_start, span_end, state)
SELECT dag, lower(stretch), upper(stretch), state
FROM ranked, unnest(stretches - coalesce(
  (SELECT range_agg(taken) FROM ranked earlier, unnest(earlier.stretches) AS taken
   WHERE earlier.dag = ranked.dag AND earlier.rank < ranked.rank), '{}')) AS stretch;
