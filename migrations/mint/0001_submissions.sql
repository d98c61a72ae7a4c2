-- One row for each signature that the mint has given. A signature leaves only after its row is committed.
CREATE TABLE mint_submissions (
    pseudonym bytea NOT NULL,
    token bytea NOT NULL,
    -- The application's digest, which also covers the network and the mint's key.
    purchase bytea NOT NULL,
    -- Equal for any two commitments to one transfer, so one fee buys one signature.
    payment_identity bytea NOT NULL UNIQUE,
    payment bytea NOT NULL,
    blinded_message bytea NOT NULL,
    blind_signature bytea NOT NULL,
    PRIMARY KEY (pseudonym, token)
);

-- A lost row would let its fee be spent again.
CREATE FUNCTION mint_refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION 'mint_submissions is append-only';
END
$$;

CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON mint_submissions
    FOR EACH STATEMENT EXECUTE FUNCTION mint_refuse_change();
