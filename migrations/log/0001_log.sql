-- Values are canonical bytes throughout, so that what is stored is what was signed and hashed.

-- One row. A writer locks it, which makes PostgreSQL the only arbiter among court nodes.
CREATE TABLE head (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    network bytea NOT NULL,
    frontier bytea NOT NULL,
    -- The overlay of the latest signing point.
    overlay bytea
) WITH (fillfactor = 10);

-- One row: the latest overlay that a quorum of replicas signed, and the size of the log that it covers.
CREATE TABLE cosigned (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    size bigint NOT NULL,
    overlay bytea
) WITH (fillfactor = 10);
INSERT INTO cosigned (size) VALUES (1);

-- Runs of consecutive entries, each as long as fits in a page. One ends at every signing point.
CREATE TABLE entries (
    first bigint PRIMARY KEY CHECK (first >= 0),
    -- An array of byte strings.
    run bytea NOT NULL,
    -- For each entry in turn, the hash of each perfect Merkle subtree that ends with it, from the leaf up.
    hashes bytea NOT NULL
) WITH (toast_tuple_target = 8160);
-- Signatures and ciphertext do not compress.
ALTER TABLE entries ALTER run SET STORAGE EXTERNAL, ALTER hashes SET STORAGE EXTERNAL;

CREATE TABLE set_aside (
    first bigint NOT NULL,
    run bytea NOT NULL,
    set_aside_at timestamptz NOT NULL DEFAULT now()
);

CREATE FUNCTION guard_entries() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP = 'DELETE' AND current_setting('assize.recovering', true) = 'on' THEN
        IF OLD.first >= (SELECT size FROM cosigned) THEN
            INSERT INTO set_aside (first, run) VALUES (OLD.first, OLD.run);
            RETURN OLD;
        END IF;
    END IF;
    RAISE 'the log is append-only: only recovery may set aside a tail, and only one that was never cosigned';
END $$;
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE ON entries FOR EACH ROW EXECUTE FUNCTION guard_entries();
CREATE TRIGGER never_emptied BEFORE TRUNCATE ON entries EXECUTE FUNCTION guard_entries();

-- The next three tables follow from the log, and can be rebuilt from it.
CREATE TABLE state (
    key bytea PRIMARY KEY,
    value bytea NOT NULL
) WITH (fillfactor = 70);

-- Where each command was applied, and the size of the checkpoint in its first receipt.
CREATE TABLE commands (
    -- The id's first eight bytes, which make a smaller and quicker index than the whole.
    prefix bigint NOT NULL,
    id bytea NOT NULL,
    entry bigint NOT NULL,
    checkpoint bigint NOT NULL
);
CREATE INDEX ON commands (prefix);

CREATE TABLE topics (
    topic bytea,
    entry bigint,
    PRIMARY KEY (topic, entry)
);

-- A court's evidence, encrypted.
CREATE TABLE documents (
    case_id bigint,
    digest bytea,
    sealed bytea NOT NULL,
    PRIMARY KEY (case_id, digest)
);
ALTER TABLE documents ALTER sealed SET STORAGE EXTERNAL;

-- What a replica must remember beside the log: its last tick, what it relays, and proofs of forks.
CREATE TABLE notes (
    kind text,
    key bytea,
    value bytea NOT NULL,
    PRIMARY KEY (kind, key)
);

-- The rest is a replica's registry. It holds operators' pseudonyms, which must stay private.

-- Each agent's best acknowledged registration, until a snapshot covers it. Of two, the higher rank wins.
CREATE TABLE pending_registrations (
    agent bytea PRIMARY KEY,
    rank bytea NOT NULL,
    digest bytea NOT NULL,
    registration bytea NOT NULL,
    arrival bigint GENERATED ALWAYS AS IDENTITY
);
CREATE INDEX ON pending_registrations (digest);

-- Declared registrations stay for good, since a new replica builds every snapshot from them.
CREATE TABLE registrations (
    digest bytea PRIMARY KEY,
    registration bytea NOT NULL
);

-- A row is written only once every registration in its contents is stored.
CREATE TABLE declarations (
    epoch bigint,
    replica bytea,
    contents bytea NOT NULL,
    PRIMARY KEY (epoch, replica)
);

-- Every snapshot that this replica built, with its entry in the replica's transparency chain.
CREATE TABLE snapshots (
    epoch bigint PRIMARY KEY,
    body bytea NOT NULL,
    transparency bytea NOT NULL
);

-- These two are kept for the latest few snapshots only.
CREATE TABLE snapshot_entries (
    epoch bigint,
    index bigint,
    agent bytea NOT NULL,
    entry bytea NOT NULL,
    -- As in the log's entries.
    hashes bytea NOT NULL,
    pseudonym bytea NOT NULL,
    rank bytea NOT NULL,
    PRIMARY KEY (epoch, index),
    UNIQUE (epoch, agent)
);

CREATE TABLE capabilities (
    epoch bigint,
    capability bytea,
    agent bytea,
    PRIMARY KEY (epoch, capability, agent)
);
