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
