-- JSON: prices, and the centre's choices about fund codes, invoices and the journal.
ALTER TABLE centres ADD COLUMN billing TEXT NOT NULL DEFAULT '{}';
-- JSON: the rules for recurring allocations.
ALTER TABLE centres ADD COLUMN recurring TEXT NOT NULL DEFAULT '[]';
-- Charges from before this need no invoice.
ALTER TABLE centres ADD COLUMN invoices_from BIGINT;
UPDATE centres SET invoices_from = COALESCE(
    (SELECT MIN(starts_at) FROM invoices WHERE centre_id = centres.id),
    (SELECT MAX(ends_at) FROM locks WHERE centre_id = centres.id));

ALTER TABLE allocations ADD COLUMN is_unlimited BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE allocations ADD COLUMN is_subsidy BOOLEAN NOT NULL DEFAULT FALSE;

-- A hold skips past periods' allocations, and sums the month's charges, from these indexes alone.
DROP INDEX allocations_by_account;
CREATE INDEX allocations_by_account ON allocations (centre_id, account_id, ends_at, kind);
DROP INDEX entries_by_source;
CREATE INDEX entries_by_source ON entries (centre_id, from_allocation_id, effective_at, kind, amount);
-- A sheet looks up an address on each of its lines.
CREATE INDEX people_by_email ON people (centre_id, LOWER(email));

-- JSON: each earlier department or parent, with the instant until which it held.
ALTER TABLE projects ADD COLUMN former_departments TEXT NOT NULL DEFAULT '[]';
ALTER TABLE departments ADD COLUMN former_parents TEXT NOT NULL DEFAULT '[]';
-- The department that an applicant named, until its officer accepts or declines the project.
ALTER TABLE projects ADD COLUMN proposed_department_id BIGINT;

-- Null if it is not known. Until now, only the audit trail has had these two times.
ALTER TABLE projects ADD COLUMN created_at BIGINT;
ALTER TABLE projects ADD COLUMN closed_at BIGINT;
UPDATE projects SET created_at = t.created_at, closed_at = CASE WHEN t.is_closed THEN t.closed_at END
FROM (SELECT a.centre_id, a.project_id, a.is_closed,
             MIN(CASE WHEN u.details LIKE 'created%' THEN u.written_at END) AS created_at,
             MAX(CASE WHEN u.details LIKE '%closed%' THEN u.written_at END) AS closed_at
      FROM audit u JOIN accounts a ON a.centre_id = u.centre_id AND a.name = SUBSTR(u.subject, 9)
      WHERE u.subject LIKE 'project %' AND NOT a.is_high_priority GROUP BY 1, 2, 3) t
WHERE t.centre_id = projects.centre_id AND t.project_id = projects.id;

-- January was the default, so a sub-department that has it, and has had no invoice, takes the year of the one above.
WITH RECURSIVE inherited (centre_id, id, month) AS (
    SELECT centre_id, id, fiscal_year_start FROM departments WHERE fiscal_year_start <> 1
    UNION SELECT d.centre_id, d.id, i.month FROM inherited i
    JOIN departments d ON d.centre_id = i.centre_id AND d.parent_id = i.id
    WHERE d.fiscal_year_start = 1 AND NOT EXISTS (
        SELECT 1 FROM invoices v JOIN accounts a ON a.centre_id = v.centre_id AND a.id = v.department_account_id
        WHERE a.centre_id = d.centre_id AND a.department_id = d.id))
UPDATE departments SET fiscal_year_start = i.month FROM inherited i
WHERE i.centre_id = departments.centre_id AND i.id = departments.id;

-- The payer is a department, or a project that has none.
ALTER TABLE invoices RENAME COLUMN department_account_id TO payer_id;
-- A credit note has the number of the invoice that it cancels.
ALTER TABLE invoices ADD COLUMN cancels BIGINT;
CREATE UNIQUE INDEX invoices_cancelled_once ON invoices (centre_id, cancels) WHERE cancels IS NOT NULL;
CREATE INDEX invoices_by_payer ON invoices (centre_id, payer_id);

-- What each invoice has billed. The next one bills the difference between these sums and what is due.
CREATE TABLE invoiced_charges (
    centre_id BIGINT NOT NULL,
    invoice_id BIGINT NOT NULL,
    line BIGINT NOT NULL,
    account_id BIGINT NOT NULL,
    -- The start of the month, and a bit for each of its days that was the payer's.
    starts_at BIGINT NOT NULL,
    days BIGINT NOT NULL,
    fund_code TEXT,
    item TEXT NOT NULL,
    unit_price TEXT NOT NULL,
    quantity BIGINT NOT NULL,
    amount BIGINT NOT NULL,
    PRIMARY KEY (centre_id, invoice_id, line),
    FOREIGN KEY (centre_id, account_id) REFERENCES accounts (centre_id, id),
    FOREIGN KEY (centre_id, invoice_id) REFERENCES invoices (centre_id, id)
);
CREATE INDEX invoiced_charges_by_account ON invoiced_charges (centre_id, account_id);
INSERT INTO invoiced_charges
SELECT centre_id, invoice_id, ROW_NUMBER() OVER (PARTITION BY centre_id, invoice_id ORDER BY account_id, starts_at),
       account_id, starts_at, 2147483647, NULL, 'jobs', '1', charged, charged
FROM invoiced_usage;
DROP TABLE invoiced_usage;

-- JSON: what each refilling allocation had at the end of each locked month.
ALTER TABLE locks ADD COLUMN balances TEXT NOT NULL DEFAULT '[]';
-- The highest ids at the time, which tell what came later. They are null in the locks that there are.
ALTER TABLE locks ADD COLUMN last_run_id BIGINT;
ALTER TABLE locks ADD COLUMN last_refund_id BIGINT;
-- How much of the charge was billed to fund codes.
ALTER TABLE locked_usage ADD COLUMN billed BIGINT NOT NULL DEFAULT 0;
-- Locked charges are now kept by the day. Whatever has changed since a month was locked stays on its first day.
CREATE TABLE locked_days (
    centre_id BIGINT, account_id BIGINT, currency TEXT, month BIGINT, day BIGINT, charged BIGINT,
    PRIMARY KEY (centre_id, account_id, currency, month, day)
);
INSERT INTO locked_days
SELECT d.centre_id, d.account_id, d.currency, l.starts_at, d.starts_at, d.charged
FROM locked_usage l JOIN usage_days d ON d.centre_id = l.centre_id AND d.account_id = l.account_id AND d.currency = l.currency
WHERE NOT l.is_adjustment AND d.starts_at > l.starts_at AND d.starts_at < l.starts_at + 32 * 86400
  AND l.starts_at = (SELECT MAX(m.starts_at) FROM usage_months m
                     WHERE m.centre_id = d.centre_id AND m.account_id = d.account_id AND m.starts_at <= d.starts_at);
UPDATE locked_usage SET charged = charged - t.later
FROM (SELECT centre_id, account_id, currency, month, CAST(SUM(charged) AS BIGINT) AS later FROM locked_days GROUP BY 1, 2, 3, 4) t
WHERE NOT is_adjustment AND t.centre_id = locked_usage.centre_id AND t.account_id = locked_usage.account_id
  AND t.currency = locked_usage.currency AND t.month = starts_at;
INSERT INTO locked_usage
SELECT d.centre_id, d.account_id, d.currency, d.day, FALSE, l.department_id, d.charged, 0
FROM locked_days d JOIN locked_usage l ON l.centre_id = d.centre_id AND l.account_id = d.account_id
  AND l.currency = d.currency AND l.starts_at = d.month AND NOT l.is_adjustment;
DROP TABLE locked_days;
