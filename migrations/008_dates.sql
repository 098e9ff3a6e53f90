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
