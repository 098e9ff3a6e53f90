ALTER TABLE dags ADD renamed_to text NOT NULL DEFAULT '';

UPDATE dags SET renamed_to = likely_renamed_from ->> 0, likely_renamed_from = '[]'
  WHERE version IS NULL AND NOT paused AND likely_renamed_from <> '[]';
