-- Times are milliseconds since 1970; an hour is such a time divided by 3,600,000.

-- Kept in the order in which it is read: by bot, then by time.
CREATE TABLE probe (
    bot TEXT NOT NULL,
    sent_at INTEGER NOT NULL,
    id INTEGER NOT NULL UNIQUE,
    purpose TEXT NOT NULL,
    outcome TEXT NOT NULL,
    class TEXT,
    latency_ms INTEGER,
    receipt_ms INTEGER,
    detail TEXT,
    channel INTEGER,
    message INTEGER,
    PRIMARY KEY (bot, sent_at, id)
) STRICT, WITHOUT ROWID;

-- The sum of `probe`, so that a long range costs the same however many probes it holds.
CREATE TABLE probe_hour (
    bot TEXT NOT NULL,
    hour INTEGER NOT NULL,
    answered INTEGER NOT NULL,
    missed INTEGER NOT NULL,
    void INTEGER NOT NULL,
    excused INTEGER NOT NULL,
    sent INTEGER NOT NULL,
    latencies BLOB NOT NULL,
    PRIMARY KEY (bot, hour)
) STRICT, WITHOUT ROWID;
CREATE INDEX probe_hour_by_hour ON probe_hour (hour);

CREATE TABLE sample (
    service TEXT NOT NULL,
    at INTEGER NOT NULL,
    uptime_ms INTEGER,
    memory_bytes INTEGER,
    restarts INTEGER NOT NULL,
    last_exit TEXT,
    PRIMARY KEY (service, at)
) STRICT, WITHOUT ROWID;

-- The highest readings of each hour.
CREATE TABLE sample_hour (
    service TEXT NOT NULL,
    hour INTEGER NOT NULL,
    uptime_ms INTEGER,
    memory_bytes INTEGER,
    PRIMARY KEY (service, hour)
) STRICT, WITHOUT ROWID;
CREATE INDEX sample_hour_by_hour ON sample_hour (hour);

-- What is rare is kept whole, as JSON, beside the columns that it is found by.
CREATE TABLE incident (
    id INTEGER PRIMARY KEY,
    bot TEXT NOT NULL,
    ended_at INTEGER,
    record TEXT NOT NULL
) STRICT;
CREATE INDEX incident_by_end ON incident (ended_at);

CREATE TABLE restart (id INTEGER PRIMARY KEY, at INTEGER NOT NULL, record TEXT NOT NULL) STRICT;
CREATE INDEX restart_by_time ON restart (at);

CREATE TABLE start (service TEXT NOT NULL, at INTEGER NOT NULL, record TEXT NOT NULL) STRICT;
CREATE INDEX start_by_service ON start (service, at);

CREATE TABLE blind (began INTEGER PRIMARY KEY, ended INTEGER NOT NULL, record TEXT NOT NULL) STRICT;

CREATE TABLE deed (at INTEGER NOT NULL, bot TEXT, record TEXT NOT NULL) STRICT;
CREATE INDEX deed_by_time ON deed (at);

-- The core's own state, and everybody else's. Neither is pruned.
CREATE TABLE memory (key TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT;
CREATE TABLE note (key TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT;

-- One row. It outlives pruning, so that no id is given out twice.
CREATE TABLE latest (
    probe INTEGER NOT NULL,
    incident INTEGER NOT NULL,
    restart INTEGER NOT NULL,
    written INTEGER
) STRICT;
INSERT INTO latest VALUES (0, 0, 0, NULL);
