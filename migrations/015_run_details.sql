ALTER TABLE runs ADD earlier_rounds jsonb NOT NULL DEFAULT '[]';
ALTER TABLE tasks
  ADD allowed_failure boolean NOT NULL DEFAULT false,
  ADD decisions       jsonb NOT NULL DEFAULT '[]';
ALTER TABLE attempts
  ADD outputs jsonb NOT NULL DEFAULT '{}',
  ADD not_yet boolean NOT NULL DEFAULT false;

-- The JSON functions refuse an escaped NUL, so it is made a space first.
WITH definitions AS MATERIALIZED (
  SELECT id, replace(definition, 'u0000', 'u0020')::json AS document FROM versions
  WHERE strpos(definition, '"allow_failure":true') > 0)
UPDATE tasks SET allowed_failure = true
FROM definitions, json_array_elements(document -> 'tasks') WITH ORDINALITY AS specs (spec, number), runs
WHERE spec ->> 'allow_failure' = 'true' AND runs.version = definitions.id AND tasks.run = runs.id
  AND coalesce(part_of, position) = number - 1 AND instances = 0
  AND tasks.state = 'failed' AND tasks.reason IS DISTINCT FROM 'run_timeout';

-- An exit that a poll cannot mend ends the task, so only its last attempt can be one.
UPDATE attempts SET not_yet = true FROM tasks
WHERE tasks.polls > 0 AND attempts.run = tasks.run AND attempts.task = tasks.position AND attempts.reason = 'exit'
  AND number > tasks.earlier_attempts
  AND (number < tasks.attempts OR tasks.reason IS DISTINCT FROM 'exit' OR tasks.state <> 'failed');
