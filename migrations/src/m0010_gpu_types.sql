-- Counts by type are text like "a100=2, h100=1".
ALTER TABLE runs ADD COLUMN gpu_types TEXT NOT NULL DEFAULT '';
-- The type that the run's other GPUs have from its queue. It is set with the run's price.
ALTER TABLE runs ADD COLUMN queue_gpu_type TEXT;
-- JSON: for a run with several types, their prices in each currency. It is set with the price too.
ALTER TABLE runs ADD COLUMN gpu_rates TEXT;
ALTER TABLE runs ADD COLUMN gpu_use_permille BIGINT;
ALTER TABLE runs ADD COLUMN idle_gpus BIGINT;
ALTER TABLE runs ADD COLUMN memory_used_mib BIGINT;
-- Jobs that left GPUs unused for a GPU-hour, or kept them under a tenth busy for ten.
CREATE INDEX runs_with_idle_gpus ON runs (centre_id, ended_at)
    WHERE (idle_gpus * elapsed_seconds >= 3600 OR (gpu_use_permille < 100 AND gpus * elapsed_seconds >= 36000));

ALTER TABLE clusters ADD COLUMN gpus TEXT NOT NULL DEFAULT '';
-- JSON: the GPUs from each day on.
ALTER TABLE clusters ADD COLUMN gpu_capacity TEXT NOT NULL DEFAULT '[]';
-- Whether a job has ever come with GPUs, and with figures for its use of GPUs or memory.
ALTER TABLE clusters ADD COLUMN has_gpu_jobs BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE clusters ADD COLUMN has_use_figures BOOLEAN NOT NULL DEFAULT FALSE;
UPDATE clusters SET has_gpu_jobs = TRUE WHERE (centre_id, id) IN (SELECT centre_id, cluster_id FROM runs WHERE gpus > 0);

-- JSON: the current type, and former ones.
ALTER TABLE queues ADD COLUMN gpu_type TEXT NOT NULL DEFAULT '{}';

-- JSON: lists of allocations, for a round or a request in several currencies.
ALTER TABLE rounds ADD COLUMN other_pool_ids TEXT NOT NULL DEFAULT '[]';
ALTER TABLE requests ADD COLUMN other_award_ids TEXT NOT NULL DEFAULT '[]';

-- A pack has more figures now. The next tick makes them all from the runs.
DELETE FROM run_summaries;
DELETE FROM run_packs;
UPDATE centres SET packed_through = 0;
