-- A run's summary is its JSON. The columns after it repeat the fields that lists and pruning select by.
CREATE TABLE runs (
  n        INTEGER PRIMARY KEY,
  tenant   TEXT NOT NULL,
  id       TEXT NOT NULL,
  records  INTEGER NOT NULL, -- the fence
  tail     INTEGER NOT NULL, -- the latest commit, or 0
  canceled INTEGER NOT NULL DEFAULT 0,
  pruned   INTEGER NOT NULL DEFAULT 0,
  summary  TEXT NOT NULL,
  updated  INTEGER NOT NULL,
  created  INTEGER NOT NULL,
  wake     INTEGER NOT NULL,
  status   TEXT NOT NULL,
  agent    TEXT NOT NULL,
  session  TEXT NOT NULL,
  origin   TEXT NOT NULL,
  key_run  TEXT NOT NULL,
  search   BLOB NOT NULL,
  UNIQUE (tenant, id)
);
CREATE INDEX runs_by_time ON runs (created, id, tenant, status, agent, origin, search) WHERE NOT pruned;
CREATE INDEX runs_by_tenant ON runs (tenant, created, id) WHERE NOT pruned;
CREATE INDEX runs_by_status ON runs (status, created, id, tenant) WHERE NOT pruned;
CREATE INDEX runs_by_session ON runs (session, created, id, tenant) WHERE NOT pruned AND session <> '';
CREATE INDEX runs_by_wake ON runs (wake) WHERE NOT pruned AND wake <> 0;

-- A run's commits form a chain back from its tail. With no index to keep, the appends of many runs all
-- land on the table's last pages.
CREATE TABLE commits (
  n        INTEGER PRIMARY KEY,
  previous INTEGER NOT NULL, -- 0 for a run's first
  first    INTEGER NOT NULL, -- the index of its first record
  lines    TEXT NOT NULL     -- a line a record: KIND TIME THREAD JSON
);

CREATE TABLE keys (
  tenant   TEXT NOT NULL,
  key      TEXT NOT NULL,
  version  INTEGER NOT NULL,
  open     INTEGER NOT NULL,
  scope    TEXT NOT NULL,
  scope_id TEXT NOT NULL,
  entry    TEXT NOT NULL,
  UNIQUE (tenant, key)
);
CREATE INDEX keys_by_scope ON keys (tenant, scope, scope_id);

CREATE TABLE sessions (
  tenant  TEXT NOT NULL,
  id      TEXT NOT NULL,
  version INTEGER NOT NULL,
  session TEXT NOT NULL,
  UNIQUE (tenant, id)
);

-- A lease counts only while its owner's file, in the folder beside the store, is locked and fresh.
CREATE TABLE leases (
  tenant TEXT NOT NULL,
  id     TEXT NOT NULL,
  owner  TEXT NOT NULL,
  token  INTEGER NOT NULL,
  PRIMARY KEY (tenant, id)
) WITHOUT ROWID;
