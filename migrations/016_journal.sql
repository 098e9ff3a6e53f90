-- The rows of a batch that is committed, and not yet in their tables. They are applied after the migrations, so a
-- migration that renames or reinterprets a column of `tasks`, `attempts` or `baselines` must mend them too.
ALTER TABLE daemon ADD journal text;
