CREATE TABLE filesystems (
    centre_id BIGINT NOT NULL REFERENCES centres (id),
    id BIGINT NOT NULL,
    name TEXT NOT NULL,
    terms TEXT NOT NULL, -- JSON
    PRIMARY KEY (centre_id, id)
);

-- The rows of one key are the dated changes of one quota.
CREATE TABLE quotas (
    centre_id BIGINT NOT NULL,
    name_key TEXT NOT NULL,
    starts_at BIGINT NOT NULL,
    ends_at BIGINT NOT NULL,
    name TEXT NOT NULL,
    account_id BIGINT NOT NULL,
    filesystem_id BIGINT NOT NULL,
    -- With none, it is for the directory that has the project's name.
    directory TEXT,
    directory_key TEXT,
    bytes BIGINT NOT NULL,
    files BIGINT,
    is_increase BOOLEAN NOT NULL,
    PRIMARY KEY (centre_id, name_key, starts_at),
    FOREIGN KEY (centre_id, account_id) REFERENCES accounts (centre_id, id),
    FOREIGN KEY (centre_id, filesystem_id) REFERENCES filesystems (centre_id, id)
);
CREATE INDEX quotas_by_account ON quotas (centre_id, account_id);
CREATE INDEX quotas_by_directory ON quotas (centre_id, directory_key);

-- Whatever a report has a row for. Its bytes, limits and users are as of its latest snapshot.
CREATE TABLE storage_directories (
    centre_id BIGINT NOT NULL,
    id BIGINT NOT NULL,
    filesystem_id BIGINT NOT NULL,
    name TEXT NOT NULL,
    name_key TEXT NOT NULL,
    alias TEXT,
    alias_key TEXT,
    kind TEXT,
    is_pis_total BOOLEAN NOT NULL,
    first_at BIGINT NOT NULL,
    seen_at BIGINT NOT NULL,
    bytes BIGINT NOT NULL,
    deleted_at BIGINT,
    limits TEXT, -- JSON
    users TEXT, -- JSON
    PRIMARY KEY (centre_id, id),
    FOREIGN KEY (centre_id, filesystem_id) REFERENCES filesystems (centre_id, id)
);
CREATE INDEX storage_directories_by_name ON storage_directories (centre_id, name_key);
CREATE INDEX storage_directories_by_alias ON storage_directories (centre_id, alias_key);

-- A directory's readings of one month.
CREATE TABLE storage_months (
    centre_id BIGINT NOT NULL,
    directory_id BIGINT NOT NULL,
    starts_at BIGINT NOT NULL,
    readings BYTEA NOT NULL,
    PRIMARY KEY (centre_id, directory_id, starts_at),
    FOREIGN KEY (centre_id, directory_id) REFERENCES storage_directories (centre_id, id)
);

-- The sum of each directory's last reading of a day.
CREATE TABLE storage_days (
    centre_id BIGINT NOT NULL,
    filesystem_id BIGINT NOT NULL,
    starts_at BIGINT NOT NULL,
    directories BIGINT NOT NULL,
    bytes BIGINT NOT NULL,
    PRIMARY KEY (centre_id, filesystem_id, starts_at),
    FOREIGN KEY (centre_id, filesystem_id) REFERENCES filesystems (centre_id, id)
);

-- Every project's storage as of one day and one entry of the audit trail. It can always be thrown away.
CREATE TABLE storage_summaries (
    centre_id BIGINT NOT NULL REFERENCES centres (id),
    starts_at BIGINT NOT NULL,
    audit_id BIGINT NOT NULL,
    content BYTEA NOT NULL,
    PRIMARY KEY (centre_id)
);

-- The lines about storage in locked statements.
CREATE TABLE locked_storage (
    centre_id BIGINT NOT NULL,
    account_id BIGINT NOT NULL,
    starts_at BIGINT NOT NULL,
    line BIGINT NOT NULL,
    is_adjustment BOOLEAN NOT NULL,
    payer_id BIGINT NOT NULL,
    item TEXT NOT NULL,
    currency TEXT NOT NULL,
    quantity BIGINT NOT NULL,
    amount BIGINT NOT NULL,
    PRIMARY KEY (centre_id, account_id, starts_at, line),
    FOREIGN KEY (centre_id, account_id) REFERENCES accounts (centre_id, id),
    FOREIGN KEY (centre_id, payer_id) REFERENCES accounts (centre_id, id),
    FOREIGN KEY (centre_id, currency) REFERENCES currencies (centre_id, code)
);

ALTER TABLE credentials ADD COLUMN filesystem_id BIGINT;

-- The times for which a project was closed before it was reopened, in JSON.
ALTER TABLE projects ADD COLUMN closures TEXT NOT NULL DEFAULT '[]';
-- Its earlier names, each with the time at which it ended, in JSON.
ALTER TABLE projects ADD COLUMN former_names TEXT NOT NULL DEFAULT '[]';
