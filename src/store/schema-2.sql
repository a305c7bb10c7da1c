-- No table changes, so a reader takes either format. The core's memory gains what the first
-- format only implied. JSON that is damaged is passed over, and left for the core to find.

-- Whom each name stands for: the account that has answered, and the service with a budget at stake.
WITH named(name) AS (
    SELECT substr(key, 5) FROM memory WHERE key GLOB 'bot/*' UNION SELECT bot FROM probe_hour
), sound(key, value) AS MATERIALIZED (
    SELECT key, value FROM memory WHERE json_valid(value)
), recent(id, record) AS MATERIALIZED (
    SELECT id, record FROM restart, latest WHERE at > written - 86400000 AND json_valid(record)
)
REPLACE INTO memory
SELECT 'roll', json_group_object(name, json_object(
    'user', value ->> '$.proven[0]',
    'channel', value ->> '$.proven[1]',
    'service', (SELECT record ->> '$.service' FROM recent
                WHERE name IN (SELECT bot.value FROM json_each(record, '$.bots') AS bot)
                ORDER BY id DESC LIMIT 1)))
FROM named LEFT JOIN sound ON key = 'bot/' || name
HAVING count(*) > 0;

-- A pause of all is kept apart from one by name. The latest deed tells which this one was.
UPDATE memory
SET value = json_set(value, '$.pause_of_all', value -> '$.pause', '$.pause', NULL)
WHERE key GLOB 'bot/*' AND iif(json_valid(value), json_type(value, '$.pause') = 'object', 0) AND (
    SELECT bot ISNULL FROM deed
    WHERE (bot ISNULL OR 'bot/' || bot = key) AND record GLOB '*"what":"paused for *'
    ORDER BY rowid DESC LIMIT 1
);
