-- A reservation's own run no longer counts core-seconds beside those of its jobs. Days and months vary in length, so
-- a run's row is the last that starts no later than it does.
UPDATE usage_days SET core_seconds = core_seconds - (
    SELECT CAST(COALESCE(SUM(r.cores * r.elapsed_seconds), 0) AS BIGINT) FROM runs r
    WHERE r.centre_id = usage_days.centre_id AND r.account_id = usage_days.account_id AND r.state = 'RESERVED'
      AND r.started_at >= usage_days.starts_at AND r.started_at < usage_days.starts_at + 2 * 86400
      AND NOT EXISTS (SELECT 1 FROM usage_days later WHERE later.centre_id = r.centre_id AND later.account_id = r.account_id
                      AND later.starts_at > usage_days.starts_at AND later.starts_at <= r.started_at)
      AND (usage_days.currency = 'SU' OR EXISTS (
          SELECT 1 FROM run_prices p WHERE p.centre_id = r.centre_id AND p.run_id = r.id AND p.currency = usage_days.currency)))
WHERE (centre_id, account_id) IN (SELECT centre_id, account_id FROM runs WHERE state = 'RESERVED');

UPDATE usage_months SET core_seconds = core_seconds - (
    SELECT CAST(COALESCE(SUM(r.cores * r.elapsed_seconds), 0) AS BIGINT) FROM runs r
    WHERE r.centre_id = usage_months.centre_id AND r.account_id = usage_months.account_id AND r.state = 'RESERVED'
      AND r.person_id = usage_months.person_id
      AND r.started_at >= usage_months.starts_at AND r.started_at < usage_months.starts_at + 32 * 86400
      AND NOT EXISTS (SELECT 1 FROM usage_months later WHERE later.centre_id = r.centre_id AND later.account_id = r.account_id
                      AND later.starts_at > usage_months.starts_at AND later.starts_at <= r.started_at)
      AND (usage_months.currency = 'SU' OR EXISTS (
          SELECT 1 FROM run_prices p WHERE p.centre_id = r.centre_id AND p.run_id = r.id AND p.currency = usage_months.currency)))
WHERE (centre_id, account_id) IN (SELECT centre_id, account_id FROM runs WHERE state = 'RESERVED');

-- The next tick packs those centres' runs again. Until then, statistics read the runs themselves.
UPDATE centres SET packed_through = 0 WHERE id IN (SELECT centre_id FROM runs WHERE state = 'RESERVED');
DELETE FROM run_packs WHERE centre_id IN (SELECT id FROM centres WHERE packed_through = 0);
DELETE FROM run_summaries WHERE centre_id IN (SELECT id FROM centres WHERE packed_through = 0);

-- closed_through follows every write, which is how a clock that was ahead is found out. In the first schema only closings moved it.
UPDATE centres SET closed_through = (
    SELECT MAX(seen) FROM (
        SELECT c.closed_through AS seen FROM centres c WHERE c.id = centres.id
        UNION ALL SELECT MAX(COALESCE(cleared_at, raised_at)) FROM alerts WHERE centre_id = centres.id
        UNION ALL SELECT MAX(COALESCE(sent_at, written_at)) FROM outbox WHERE centre_id = centres.id
        UNION ALL SELECT MAX(due_at) FROM mailings WHERE centre_id = centres.id
        UNION ALL SELECT MAX(expires_at) FROM holds WHERE centre_id = centres.id AND is_lost
        UNION ALL SELECT MAX(ends_at) FROM reservations WHERE centre_id = centres.id AND state = 'charged'
    ) times);
