-- A month has more kinds of summary now. The next tick makes them all from the packs.
DELETE FROM run_summaries;

-- The checks themselves say how many are faults.
ALTER TABLE scheduler_reports DROP COLUMN faults;
-- An admin has chosen to leave the account to the site.
ALTER TABLE scheduler_accounts ADD COLUMN is_given_back BOOLEAN NOT NULL DEFAULT FALSE;
