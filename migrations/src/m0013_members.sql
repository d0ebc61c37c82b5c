ALTER TABLE members ADD COLUMN ends_at BIGINT;
ALTER TABLE members ADD COLUMN is_end_own BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE members ADD COLUMN reminded_of BIGINT;
ALTER TABLE members ADD COLUMN is_from_group BOOLEAN NOT NULL DEFAULT FALSE;
CREATE INDEX members_by_end ON members (centre_id, ends_at) WHERE ends_at IS NOT NULL;

ALTER TABLE centres ADD COLUMN next_departure_at BIGINT;

ALTER TABLE projects ADD COLUMN term_ends_at BIGINT;
ALTER TABLE projects ADD COLUMN is_unlisted BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE projects ADD COLUMN join_secret TEXT;
ALTER TABLE projects ADD COLUMN followed_group TEXT;

-- Those who are here already were known by the centre's last write.
ALTER TABLE people ADD COLUMN known_since BIGINT NOT NULL DEFAULT 0;
UPDATE people SET known_since = (SELECT closed_through FROM centres WHERE centres.id = people.centre_id);

CREATE TABLE former_members (
    centre_id BIGINT NOT NULL,
    project_id BIGINT NOT NULL,
    person_id BIGINT NOT NULL,
    role TEXT NOT NULL,
    ended_at BIGINT NOT NULL,
    cause TEXT NOT NULL,
    caps TEXT NOT NULL, -- JSON
    was_default BOOLEAN NOT NULL,
    PRIMARY KEY (centre_id, project_id, person_id),
    FOREIGN KEY (centre_id, project_id) REFERENCES projects (centre_id, id),
    FOREIGN KEY (centre_id, person_id) REFERENCES people (centre_id, id)
);
CREATE INDEX former_members_by_person ON former_members (centre_id, person_id);

CREATE TABLE join_requests (
    centre_id BIGINT NOT NULL,
    project_id BIGINT NOT NULL,
    person_id BIGINT NOT NULL,
    state TEXT NOT NULL,
    reason TEXT NOT NULL,
    asked_at BIGINT NOT NULL,
    -- The links in the emails that asked are made from the secret.
    secret TEXT NOT NULL,
    answered_at BIGINT,
    note TEXT,
    PRIMARY KEY (centre_id, project_id, person_id),
    FOREIGN KEY (centre_id, project_id) REFERENCES projects (centre_id, id),
    FOREIGN KEY (centre_id, person_id) REFERENCES people (centre_id, id)
);
CREATE INDEX join_requests_by_person ON join_requests (centre_id, person_id);

-- A later version has a higher id.
CREATE TABLE terms_of_use (
    centre_id BIGINT NOT NULL REFERENCES centres (id),
    id BIGINT NOT NULL,
    version TEXT NOT NULL,
    text TEXT NOT NULL,
    required_from BIGINT NOT NULL,
    is_withdrawn BOOLEAN NOT NULL,
    PRIMARY KEY (centre_id, id)
);

-- A row with no time is of someone who has been asked by email, and has not accepted yet.
CREATE TABLE acceptances (
    centre_id BIGINT NOT NULL,
    person_id BIGINT NOT NULL,
    terms_id BIGINT NOT NULL,
    accepted_at BIGINT,
    PRIMARY KEY (centre_id, person_id, terms_id),
    FOREIGN KEY (centre_id, person_id) REFERENCES people (centre_id, id),
    FOREIGN KEY (centre_id, terms_id) REFERENCES terms_of_use (centre_id, id)
);

CREATE TABLE announcements (
    centre_id BIGINT NOT NULL REFERENCES centres (id),
    id BIGINT NOT NULL,
    title TEXT NOT NULL,
    text TEXT NOT NULL,
    audience TEXT NOT NULL,
    cluster_id BIGINT,
    starts_at BIGINT NOT NULL,
    ends_at BIGINT NOT NULL,
    is_emailed BOOLEAN NOT NULL,
    is_sent BOOLEAN NOT NULL,
    PRIMARY KEY (centre_id, id),
    FOREIGN KEY (centre_id, cluster_id) REFERENCES clusters (centre_id, id)
);

CREATE TABLE announcement_readers (
    centre_id BIGINT NOT NULL,
    announcement_id BIGINT NOT NULL,
    person_id BIGINT NOT NULL,
    mail_id BIGINT,
    PRIMARY KEY (centre_id, announcement_id, person_id),
    FOREIGN KEY (centre_id, announcement_id) REFERENCES announcements (centre_id, id) ON DELETE CASCADE,
    FOREIGN KEY (centre_id, person_id) REFERENCES people (centre_id, id)
);

-- No row is ever deleted, so no GID is given out twice.
CREATE TABLE unix_groups (
    centre_id BIGINT NOT NULL,
    id BIGINT NOT NULL,
    project_id BIGINT NOT NULL,
    name TEXT NOT NULL,
    -- An adopted group has none until a sync has found it.
    gid BIGINT,
    is_adopted BOOLEAN NOT NULL,
    removes_others BOOLEAN NOT NULL,
    is_released BOOLEAN NOT NULL,
    PRIMARY KEY (centre_id, id),
    FOREIGN KEY (centre_id, project_id) REFERENCES projects (centre_id, id)
);
CREATE UNIQUE INDEX unix_groups_one_for_a_project ON unix_groups (centre_id, project_id) WHERE NOT is_released;

CREATE TABLE ldap_states (
    centre_id BIGINT NOT NULL REFERENCES centres (id),
    keeps_groups BOOLEAN NOT NULL,
    syncs_asked BIGINT NOT NULL,
    tried_at BIGINT,
    succeeded_at BIGINT,
    failure TEXT,
    changed_at BIGINT,
    last_changes TEXT,
    problems TEXT NOT NULL, -- JSON
    PRIMARY KEY (centre_id)
);
