-- What each member's waiting jobs could cost at their time limits, as of the cluster's last reported queue.
CREATE TABLE waiting_costs (
    centre_id BIGINT NOT NULL,
    account_id BIGINT NOT NULL,
    person_id BIGINT NOT NULL,
    cluster_id BIGINT NOT NULL,
    currency TEXT NOT NULL,
    jobs BIGINT NOT NULL,
    amount BIGINT NOT NULL,
    startable BIGINT NOT NULL,
    PRIMARY KEY (centre_id, account_id, person_id, cluster_id, currency),
    FOREIGN KEY (centre_id, account_id) REFERENCES accounts (centre_id, id),
    FOREIGN KEY (centre_id, person_id) REFERENCES people (centre_id, id),
    FOREIGN KEY (centre_id, cluster_id) REFERENCES clusters (centre_id, id)
);

ALTER TABLE projects ADD COLUMN brake_percent BIGINT;

-- A member who has reached the project's weekly limit, and the PI's answer.
CREATE TABLE brakes (
    centre_id BIGINT NOT NULL,
    person_id BIGINT NOT NULL,
    project_id BIGINT NOT NULL,
    state TEXT NOT NULL,
    ends_at BIGINT NOT NULL,
    seen_at BIGINT NOT NULL,
    -- The links in the emails that asked are made from the secret.
    asked_at BIGINT,
    secret TEXT,
    PRIMARY KEY (centre_id, person_id, project_id),
    FOREIGN KEY (centre_id, person_id) REFERENCES people (centre_id, id),
    FOREIGN KEY (centre_id, project_id) REFERENCES projects (centre_id, id)
);

-- JSON: a list of rules, each with when it was made.
ALTER TABLE departments ADD COLUMN pull_back_rules TEXT NOT NULL DEFAULT '[]';

-- An allocation whose PI has been warned under a pull-back rule.
CREATE TABLE pull_backs (
    centre_id BIGINT NOT NULL,
    id BIGINT NOT NULL,
    allocation_id BIGINT NOT NULL,
    rule TEXT NOT NULL, -- JSON
    warned_at BIGINT NOT NULL,
    at_risk BIGINT NOT NULL,
    needed BIGINT NOT NULL,
    planned BIGINT,
    given_back BIGINT NOT NULL,
    state TEXT NOT NULL,
    told TEXT,
    announced_at BIGINT,
    ended_at BIGINT,
    reason TEXT,
    note TEXT,
    pulled BIGINT NOT NULL,
    PRIMARY KEY (centre_id, id),
    FOREIGN KEY (centre_id, allocation_id) REFERENCES allocations (centre_id, id)
);
CREATE INDEX pull_backs_by_allocation ON pull_backs (centre_id, allocation_id);
