-- Each step of a purchase or a sale, in canonical bytes. The first writer of a step wins, and that
-- settles every race: between retries, and between daemons that share this database.
CREATE TABLE agent_steps (
    subject bytea NOT NULL,
    step text NOT NULL,
    value bytea NOT NULL,
    position bigint GENERATED ALWAYS AS IDENTITY,
    PRIMARY KEY (subject, step)
);
CREATE INDEX ON agent_steps (step, position);

-- Work that a restart must take up again.
CREATE TABLE agent_jobs (job bytea PRIMARY KEY);

-- A transfer is here before any node sees it.
CREATE TABLE agent_transfers (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    -- The job that it is for.
    job bytea NOT NULL,
    rail bytea NOT NULL,
    -- Or else why none will ever be made.
    prepared bytea,
    refusal bytea,
    -- Set once it is out.
    payment bytea,
    -- It can never be mined with success.
    failed boolean NOT NULL DEFAULT false,
    CHECK ((prepared IS NULL) <> (refusal IS NULL))
);
-- Nothing is paid twice.
CREATE UNIQUE INDEX ON agent_transfers (job) WHERE NOT failed;
-- Two unsent transfers would compete for one nonce, or for the same outputs.
CREATE UNIQUE INDEX ON agent_transfers (rail) WHERE prepared IS NOT NULL AND payment IS NULL AND NOT failed;

CREATE TABLE gate_challenges (
    nonce bytea PRIMARY KEY,
    challenge text NOT NULL,
    expires_at bigint NOT NULL
);
CREATE INDEX ON gate_challenges (expires_at);

CREATE TABLE gate_receipts (
    position bigint PRIMARY KEY,
    session_id text NOT NULL,
    call_id text NOT NULL,
    receipt bytea NOT NULL,
    UNIQUE (session_id, call_id)
);

-- One chain for each mandate, which is named by the digest of its id.
CREATE TABLE mandate_entries (
    mandate bytea NOT NULL,
    seq bigint NOT NULL,
    entry text NOT NULL,
    decided_at bigint NOT NULL,
    -- In tokens. Null for a denial.
    spent text,
    PRIMARY KEY (mandate, seq)
);
CREATE INDEX ON mandate_entries (mandate, decided_at);
