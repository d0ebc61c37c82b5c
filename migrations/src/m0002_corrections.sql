-- The highest id that each table has ever had in a centre, so that the id of a deleted row is not given out again.
CREATE TABLE last_ids (
    centre_id BIGINT NOT NULL REFERENCES centres (id),
    table_name TEXT NOT NULL,
    last_id BIGINT NOT NULL,
    PRIMARY KEY (centre_id, table_name)
);

-- Hashes of the names that anonymising erased, by which the person is still recognised in a log.
CREATE TABLE erased_names (
    centre_id BIGINT NOT NULL,
    name_hash TEXT NOT NULL,
    person_id BIGINT NOT NULL,
    -- The personal account that had the name. With none, the name was a username.
    account_id BIGINT,
    erased_at BIGINT NOT NULL,
    PRIMARY KEY (centre_id, name_hash, person_id),
    FOREIGN KEY (centre_id, person_id) REFERENCES people (centre_id, id),
    FOREIGN KEY (centre_id, account_id) REFERENCES accounts (centre_id, id)
);

-- JSON: the pieces that logs have cut the run into, if it is known only from several.
ALTER TABLE runs ADD COLUMN pieces TEXT;
-- What a fractional billing figure has beyond its whole part.
ALTER TABLE runs ADD COLUMN billing_millionths BIGINT;
-- JSON: by run, the import's own records of runs that have come in pieces.
ALTER TABLE import_traces ADD COLUMN pieces TEXT NOT NULL DEFAULT '{}';

-- PBS jobs that were given more than they asked for. Only the record of a job's start says so.
CREATE TABLE assignments (
    centre_id BIGINT NOT NULL,
    job_id TEXT NOT NULL,
    started_at BIGINT NOT NULL,
    -- A dry run has no row in imports.
    import_id BIGINT NOT NULL,
    cluster_id BIGINT NOT NULL,
    cores BIGINT NOT NULL,
    gpus BIGINT NOT NULL,
    asked_cores BIGINT NOT NULL,
    asked_gpus BIGINT NOT NULL,
    PRIMARY KEY (centre_id, job_id, started_at, import_id),
    FOREIGN KEY (centre_id, cluster_id) REFERENCES clusters (centre_id, id)
);

-- The providers that are in use already keep their reach, so that nobody is locked out.
ALTER TABLE providers ADD COLUMN may_be_private BOOLEAN NOT NULL DEFAULT TRUE;

-- A background task has a row from its failure until its next success.
CREATE TABLE task_failures (
    centre_id BIGINT NOT NULL REFERENCES centres (id),
    task TEXT NOT NULL,
    first_failed_at BIGINT NOT NULL,
    last_failed_at BIGINT NOT NULL,
    error TEXT NOT NULL,
    PRIMARY KEY (centre_id, task)
);

-- The applicant's changes to a returned request, as JSON. Nobody else sees them until they are submitted.
ALTER TABLE requests ADD COLUMN amendment TEXT;

-- 'added' or 'removed' while that is one of those changes.
ALTER TABLE attachments ADD COLUMN pending TEXT;
