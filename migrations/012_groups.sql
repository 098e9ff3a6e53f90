ALTER TABLE incidents
  ADD told_to jsonb NOT NULL DEFAULT '[]',
  ADD groups  jsonb NOT NULL DEFAULT '[]';

ALTER TABLE dags
  ADD recent_results  text NOT NULL DEFAULT '',
  ADD last_result_run bigint NOT NULL DEFAULT 0;
