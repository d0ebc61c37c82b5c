CREATE TABLE outcome_settings (
    centre_id BIGINT NOT NULL REFERENCES centres (id),
    is_on BOOLEAN NOT NULL,
    sciences TEXT NOT NULL, -- JSON
    first_review_due TEXT,
    review_blocks_requests BOOLEAN NOT NULL,
    PRIMARY KEY (centre_id)
);

CREATE TABLE project_details (
    centre_id BIGINT NOT NULL,
    project_id BIGINT NOT NULL,
    description TEXT NOT NULL,
    science TEXT,
    former_sciences TEXT NOT NULL, -- JSON
    reviewed_at BIGINT,
    reminded_at BIGINT,
    PRIMARY KEY (centre_id, project_id),
    FOREIGN KEY (centre_id, project_id) REFERENCES projects (centre_id, id)
);

CREATE TABLE custom_fields (
    centre_id BIGINT NOT NULL REFERENCES centres (id),
    id BIGINT NOT NULL,
    name TEXT NOT NULL,
    kind TEXT NOT NULL,
    choices TEXT NOT NULL, -- JSON
    is_required BOOLEAN NOT NULL,
    is_private BOOLEAN NOT NULL,
    PRIMARY KEY (centre_id, id)
);

CREATE TABLE custom_values (
    centre_id BIGINT NOT NULL,
    project_id BIGINT NOT NULL,
    field_id BIGINT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (centre_id, project_id, field_id),
    FOREIGN KEY (centre_id, project_id) REFERENCES projects (centre_id, id),
    FOREIGN KEY (centre_id, field_id) REFERENCES custom_fields (centre_id, id)
);

-- A paper that two projects list has two rows, so that neither can change the other's.
CREATE TABLE publications (
    centre_id BIGINT NOT NULL,
    id BIGINT NOT NULL,
    project_id BIGINT NOT NULL,
    doi TEXT,
    title TEXT,
    authors TEXT,
    journal TEXT,
    year BIGINT,
    -- Crossref is to be asked for what is missing, no earlier than this.
    look_up_at BIGINT,
    PRIMARY KEY (centre_id, id),
    FOREIGN KEY (centre_id, project_id) REFERENCES projects (centre_id, id)
);
CREATE INDEX publications_by_project ON publications (centre_id, project_id);
CREATE INDEX publications_by_doi ON publications (centre_id, doi) WHERE doi IS NOT NULL;
CREATE INDEX publications_to_look_up ON publications (centre_id, look_up_at) WHERE look_up_at IS NOT NULL;

CREATE TABLE research_grants (
    centre_id BIGINT NOT NULL,
    id BIGINT NOT NULL,
    project_id BIGINT NOT NULL,
    award TEXT NOT NULL, -- JSON
    PRIMARY KEY (centre_id, id),
    FOREIGN KEY (centre_id, project_id) REFERENCES projects (centre_id, id)
);
CREATE INDEX research_grants_by_project ON research_grants (centre_id, project_id);

-- What the last ColdFront dump said of each thing, as hashes, so that the next one brings only what has changed.
CREATE TABLE adopted_records (
    centre_id BIGINT NOT NULL REFERENCES centres (id),
    key_hash TEXT NOT NULL,
    content_hash TEXT NOT NULL,
    source_project BIGINT,
    made TEXT NOT NULL, -- JSON
    PRIMARY KEY (centre_id, key_hash)
);
