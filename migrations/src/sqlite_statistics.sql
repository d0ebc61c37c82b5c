-- Left to itself, SQLite takes "centre_id = ?" to pick out a few rows, and then reads a whole
-- centre where an index would serve. These fixed statistics say that it narrows nothing.
ANALYZE sqlite_schema;
DELETE FROM sqlite_stat1;
INSERT INTO sqlite_stat1 (tbl, idx, stat)
SELECT t.name,
       CASE WHEN i.origin = 'pk' AND t.sql LIKE '%WITHOUT ROWID' THEN t.name ELSE i.name END,
       '1000000 1000000' || CASE (SELECT COUNT(*) FROM pragma_index_info(i.name))
           WHEN 2 THEN ' 1' WHEN 3 THEN ' 100 1' WHEN 4 THEN ' 100 2 1' ELSE ' 100 5 2 1' END
FROM sqlite_schema t, pragma_index_list(t.name) i
WHERE t.type = 'table' AND (SELECT name FROM pragma_index_info(i.name) WHERE seqno = 0) = 'centre_id';
-- To read all of a centre's rows, it would go through a narrow index and look up each. Rows that seem small stop that.
UPDATE sqlite_stat1 SET stat = stat || ' sz=12' WHERE idx IN ('accounts', 'allocations', 'people');
ANALYZE sqlite_schema;
