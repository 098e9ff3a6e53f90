ALTER TABLE attempts
  ADD pod      jsonb,
  ADD obstacle text NOT NULL DEFAULT '';
