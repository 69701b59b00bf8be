-- Names and text are bytea: they may hold NUL, which text cannot, and they sort the same under any locale.

CREATE TABLE estribo_format (format integer NOT NULL);
INSERT INTO estribo_format VALUES (0);

-- A run's summary is its JSON. The columns after it repeat the fields that lists and pruning select by.
-- Most appends change no indexed column, and the free space lets them stay on their page.
CREATE TABLE estribo_runs (
  n        bigint GENERATED ALWAYS AS IDENTITY (CACHE 64),
  tenant   bytea NOT NULL,
  id       bytea NOT NULL,
  records  integer NOT NULL,
  fence    integer NOT NULL, -- records, before the latest commit
  canceled boolean NOT NULL DEFAULT false,
  pruned   boolean NOT NULL DEFAULT false,
  summary  bytea NOT NULL,
  updated  bigint NOT NULL,
  created  bigint NOT NULL,
  wake     bigint NOT NULL,
  status   bytea NOT NULL,
  agent    bytea NOT NULL,
  session  bytea NOT NULL,
  origin   bytea NOT NULL,
  key_run  bytea NOT NULL,
  search   bytea NOT NULL,
  PRIMARY KEY (tenant, id)
) WITH (fillfactor = 60);
CREATE INDEX estribo_runs_by_time ON estribo_runs (created, id, tenant) WHERE NOT pruned;
CREATE INDEX estribo_runs_by_status ON estribo_runs (status, created, id, tenant) WHERE NOT pruned;
CREATE INDEX estribo_runs_by_session ON estribo_runs (session, created) WHERE NOT pruned AND session <> '';
CREATE INDEX estribo_runs_by_wake ON estribo_runs (wake) WHERE NOT pruned AND wake <> 0;

CREATE TABLE estribo_commits (
  run     bigint NOT NULL,
  token   bigint NOT NULL,  -- drawn at random for each append, and the same in its retries
  records integer NOT NULL, -- of the run, after this commit
  lines   bytea NOT NULL,   -- a line a record: KIND TIME THREAD JSON
  PRIMARY KEY (run, records, token)
);

CREATE TABLE estribo_keys (
  tenant   bytea NOT NULL,
  key      bytea NOT NULL,
  version  integer NOT NULL,
  open     boolean NOT NULL,
  scope    bytea NOT NULL,
  scope_id bytea NOT NULL,
  entry    bytea NOT NULL,
  PRIMARY KEY (tenant, key)
);
CREATE INDEX estribo_keys_by_scope ON estribo_keys (scope, scope_id);

CREATE TABLE estribo_sessions (
  tenant  bytea NOT NULL,
  id      bytea NOT NULL,
  version integer NOT NULL,
  session bytea NOT NULL,
  PRIMARY KEY (tenant, id)
);

CREATE TABLE estribo_owners (
  owner text PRIMARY KEY,
  beat  timestamptz NOT NULL
);

CREATE TABLE estribo_leases (
  tenant bytea NOT NULL,
  id     bytea NOT NULL,
  owner  text NOT NULL,
  token  bigint NOT NULL,
  PRIMARY KEY (tenant, id)
);

-- A hash of each item that was moved here from SQLite.
CREATE TABLE estribo_moved (digest bytea PRIMARY KEY);

-- No owner could beat while the server was down, so a restart counts as a heartbeat. The function is
-- volatile so that it sees an owner who joined after the calling statement began.
CREATE FUNCTION estribo_alive(who text, lapse interval) RETURNS boolean LANGUAGE plpgsql VOLATILE AS $$
BEGIN
  RETURN EXISTS (SELECT FROM estribo_owners
    WHERE owner = who AND greatest(beat, pg_postmaster_start_time()) > clock_timestamp() - lapse);
END $$;

-- Locks keys and sessions by their hashes, as their rows may not exist yet. Lock 0 stands for all of them.
CREATE FUNCTION estribo_lock(hashes integer[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  store CONSTANT integer := 'estribo_runs'::regclass::oid::integer;
  hash integer;
BEGIN
  IF 0 <> ALL (hashes) THEN
    PERFORM pg_advisory_xact_lock_shared(store, 0);
  END IF;
  FOR hash IN SELECT unnest(hashes) ORDER BY 1 LOOP
    PERFORM pg_advisory_xact_lock(store, hash);
  END LOOP;
END $$;

CREATE TYPE estribo_commit AS (
  token bigint, tenant bytea, id bytea, records integer, fence integer, lines bytea, summary bytea,
  updated bigint, created bigint, wake bigint, status bytea, agent bytea, session bytea, origin bytea,
  key_run bytea, search bytea,
  entry bytea, key bytea, key_version integer, key_open boolean, key_scope bytea, key_scope_id bytea,
  memory bytea, session_id bytea, session_version integer
);

-- Applies a group of commits, no two of which share a run, key or session, and returns those that it
-- refused. It is one statement, so a client that freezes holds no lock. Locks are taken in one order, so
-- groups do not deadlock. The settings keep a plan made for empty tables fit for full ones.
CREATE FUNCTION estribo_append(hashes integer[], batch estribo_commit[]) RETURNS TABLE (refused bigint, fenced boolean)
LANGUAGE plpgsql SET enable_seqscan = off SET enable_nestloop = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
  stored bigint[];
BEGIN
  IF cardinality(hashes) > 0 THEN
    PERFORM estribo_lock(hashes);
  END IF;

  WITH fit AS (
    SELECT * FROM unnest(batch) c
    WHERE c.fence = coalesce((SELECT r.records FROM estribo_runs r WHERE (r.tenant, r.id) = (c.tenant, c.id)), 0)
      AND (c.entry IS NULL OR c.key_version - 1 =
        coalesce((SELECT k.version FROM estribo_keys k WHERE (k.tenant, k.key) = (c.tenant, c.key)), 0))
      AND (c.memory IS NULL OR c.session_version - 1 =
        coalesce((SELECT s.version FROM estribo_sessions s WHERE (s.tenant, s.id) = (c.tenant, c.session_id)), 0))
  ), runs AS (
    INSERT INTO estribo_runs AS r
      (tenant, id, records, fence, summary, updated, created, wake, status, agent, session, origin, key_run, search)
    SELECT tenant, id, records, fence, summary, updated, created, wake, status, agent, session, origin, key_run, search
    FROM fit ORDER BY tenant, id
    ON CONFLICT (tenant, id) DO UPDATE SET
      records = excluded.records, fence = excluded.fence, summary = excluded.summary, updated = excluded.updated,
      created = excluded.created, wake = excluded.wake, status = excluded.status, agent = excluded.agent,
      session = excluded.session, origin = excluded.origin, key_run = excluded.key_run, search = excluded.search
    WHERE r.records = excluded.fence AND NOT r.pruned
    RETURNING n, tenant, id
  ), won AS (
    SELECT * FROM fit JOIN runs USING (tenant, id)
  ), commits AS (
    INSERT INTO estribo_commits (run, token, records, lines) SELECT n, token, records, lines FROM won
    ON CONFLICT DO NOTHING -- a commit of no records passes the fence again when it is retried
  ), keys AS (
    INSERT INTO estribo_keys (tenant, key, version, open, scope, scope_id, entry)
    SELECT tenant, key, key_version, key_open, key_scope, key_scope_id, entry FROM won WHERE entry IS NOT NULL
    ON CONFLICT (tenant, key) DO UPDATE SET version = excluded.version, open = excluded.open,
      scope = excluded.scope, scope_id = excluded.scope_id, entry = excluded.entry
  ), sessions AS (
    INSERT INTO estribo_sessions (tenant, id, version, session)
    SELECT tenant, session_id, session_version, memory FROM won WHERE memory IS NOT NULL
    ON CONFLICT (tenant, id) DO UPDATE SET version = excluded.version, session = excluded.session
  )
  SELECT coalesce(array_agg(token), '{}') INTO stored FROM won;

  IF cardinality(stored) = cardinality(batch) THEN
    RETURN;
  END IF;

  -- A commit that did not pass may have been stored by its own earlier attempt, whose answer was lost.
  -- Only the token tells: another owner's records can be the same byte for byte. This is a new statement,
  -- so it sees an attempt that the one above had to wait for.
  RETURN QUERY
  SELECT c.token, coalesce(
    (SELECT r.pruned OR r.records <> c.fence FROM estribo_runs r WHERE (r.tenant, r.id) = (c.tenant, c.id)), c.fence <> 0)
  FROM unnest(batch) c
  WHERE c.token <> ALL (stored) AND (
    SELECT true FROM estribo_commits m WHERE m.token = c.token AND m.records = c.records
      AND m.run = (SELECT r.n FROM estribo_runs r WHERE (r.tenant, r.id) = (c.tenant, c.id))) IS NULL;
END $$;
