-- Tables are only added, so a reader takes any format. Two steps in Rust share this transaction:
--
-- `old_quotes.rs` masks the stored quotes. From this format on, no stored text holds a secret.
-- `old_memory.rs` reshapes the core's memory. From this format on, the columns `bot` and `service`
-- hold ids, which the memory's `roster` turns into names.

CREATE TABLE IF NOT EXISTS overdue (at INTEGER NOT NULL, record TEXT NOT NULL) STRICT;
CREATE INDEX IF NOT EXISTS overdue_by_time ON overdue (at);

CREATE TABLE IF NOT EXISTS config (service TEXT NOT NULL, at INTEGER NOT NULL, record TEXT NOT NULL) STRICT;
CREATE INDEX IF NOT EXISTS config_by_service ON config (service, at);
