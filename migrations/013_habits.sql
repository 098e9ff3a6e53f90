ALTER TABLE baselines ADD habits jsonb NOT NULL DEFAULT '{}';
