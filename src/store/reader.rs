//! Questions to the store. Each blocks, so ask from a thread that may.

use std::ops::Range;
use std::path::{Path, PathBuf};

use rusqlite::{Connection, Params, Row};
use serde::de::DeserializeOwned;

use super::rows::{self, from_json, hour_of, start_of, unsigned};
use super::{Error, Fault, Tally, file, old_memory, old_quotes};
use crate::core::{
    Blind, BotId, BotName, Bytes, ConfigChange, IncidentId, IncidentRecord, OperatorAction,
    OverdueRecord, ProbeId, ProbeRecord, RestartId, RestartRecord, Roster, Sample, Saved,
    ServiceName, Start, Time,
};

type Result<T> = std::result::Result<T, Error>;

/// A read-only connection. It works beside a running daemon, and without one.
pub struct Reader {
    db: Connection,
    path: PathBuf,
    is_before_third_format: bool,
    /// The store files everything under ids, and its callers ask and are answered by name.
    roster: Roster,
}

/// The highest readings of a stretch of time.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Peak {
    pub uptime_ms: Option<u64>,
    pub memory_bytes: Option<Bytes>,
}

/// Which incidents. By default, all.
#[derive(Clone, Debug, Default)]
pub struct Which {
    pub bots: Option<Vec<BotName>>,
    /// Those that went on after this.
    pub since: Option<Time>,
}

const WHICH: &str = "FROM incident WHERE (?1 ISNULL OR bot IN (SELECT value FROM json_each(?1)))
                     AND (?2 ISNULL OR ended_at ISNULL OR ended_at > ?2)";

impl Which {
    pub fn of(bot: &BotName) -> Self {
        Self { bots: Some(vec![bot.clone()]), since: None }
    }
}

/// The range that leaves nothing out.
pub fn ever() -> Range<Time> {
    Time::default()..Time::from_millis(i64::MAX)
}

impl Reader {
    /// A store that does not exist yet reads as an empty one.
    pub fn open(state: &Path) -> Result<Self> {
        Self::at(&file::path(state))
    }

    pub(super) fn at(path: &Path) -> Result<Self> {
        let db = file::open_to_read(path).map_err(|fault| fault.at(path))?;
        let is_before_third_format =
            file::is_before_third_format(&db).map_err(|fault| fault.at(path))?;
        let mut reader =
            Self { db, path: path.to_owned(), is_before_third_format, roster: Roster::default() };
        // Without a sound roster each id stands for its first name. The daemon pages about that.
        let sql = "SELECT value FROM memory WHERE key = ?";
        let roster = reader.first(sql, [Roster::KEY], |row| reader.record(row));
        reader.roster = roster.ok().flatten().unwrap_or_default();
        Ok(reader)
    }

    /// Looks for damage in the whole file, which takes seconds for each million probes.
    pub fn check(&self) -> Result<()> {
        file::check(&self.db).map_err(|fault| fault.at(&self.path))
    }

    /// Writes all of it, as it is at one moment, into an empty file.
    pub fn copy_to(&self, file: &Path) -> Result<()> {
        let copied = self.db.execute("VACUUM INTO ?", [file.to_string_lossy()]);
        copied.map(drop).map_err(|error| Fault::from(error).at(file))
    }

    pub(super) fn is_upgraded(&self) -> Result<bool> {
        file::is_upgraded(&self.db).map_err(|fault| fault.at(&self.path))
    }

    pub fn saved(&self) -> Result<Saved> {
        let memory = self.all("SELECT key, value FROM memory", [], |row| {
            Ok((row.get(0)?, self.json(row, 1)?))
        })?;
        let latest = self.first("SELECT * FROM latest", [], |row| {
            let id = |column| unsigned(row, column).map(Option::unwrap_or_default);
            Ok(Saved {
                last_probe: ProbeId(id(0)?),
                last_incident: IncidentId(id(1)?),
                last_restart: RestartId(id(2)?),
                last_written: row.get::<_, Option<i64>>(3)?.map(Time::from_millis),
                ..Saved::default()
            })
        })?;
        let recent = "SELECT record FROM restart WHERE at > (SELECT written FROM latest) - 86400000
                      ORDER BY at";
        let memory = memory.into_iter().collect();
        Ok(Saved {
            memory: if self.is_before_third_format { old_memory::upgrade(memory) } else { memory },
            recent_restarts: self.sound(recent)?,
            open_incidents: self.sound("SELECT record FROM incident WHERE ended_at ISNULL")?,
            ..latest.unwrap_or_default()
        })
    }

    /// What [`Store::put`](super::Store::put) left under `key`.
    pub fn note(&self, key: &str) -> Result<Option<String>> {
        self.first("SELECT value FROM note WHERE key = ?", [key], |row| self.json(row, 0))
    }

    /// Every bot that has a probe in the store, watched or not.
    pub fn bots(&self) -> Result<Vec<BotName>> {
        // Hops from name to name, where DISTINCT would read every row.
        let sql = "WITH RECURSIVE hop(name) AS (SELECT min(bot) FROM probe UNION ALL
                     SELECT (SELECT min(bot) FROM probe WHERE bot > name) FROM hop WHERE name NOTNULL)
                   SELECT name FROM hop WHERE name NOTNULL";
        let mut names = self.all(sql, [], |row| Ok(self.roster.bot_name(rows::text(row, 0)?)))?;
        names.sort_unstable();
        Ok(names)
    }

    /// Oldest first, and one at a time, so that any number can be exported.
    pub fn each_probe<E: From<Error>>(
        &self,
        bot: &BotName,
        during: &Range<Time>,
        visit: impl FnMut(ProbeRecord) -> std::result::Result<(), E>,
    ) -> std::result::Result<(), E> {
        let sql = "SELECT * FROM probe WHERE bot = ? AND sent_at >= ? AND sent_at < ? ORDER BY sent_at, id";
        self.each(
            sql,
            within(self.roster.bot_id(bot).as_str(), during),
            |row| self.probe(row),
            visit,
        )
    }

    /// Newest first.
    pub fn latest_probes(
        &self,
        bot: &BotName,
        during: &Range<Time>,
        most: u16,
    ) -> Result<Vec<ProbeRecord>> {
        let sql = "SELECT * FROM probe WHERE bot = ? AND sent_at >= ? AND sent_at < ?
                   ORDER BY sent_at DESC, id DESC LIMIT ?";
        self.all(
            sql,
            (self.roster.bot_id(bot).as_str(), during.start.millis(), during.end.millis(), most),
            |row| self.probe(row),
        )
    }

    pub fn first_probe_at(&self, bot: &BotName) -> Result<Option<Time>> {
        let sql = "SELECT sent_at FROM probe WHERE bot = ? ORDER BY sent_at LIMIT 1";
        self.first(sql, [self.roster.bot_id(bot).as_str()], |row| rows::time(row, 0))
    }

    /// The sums of the whole hours that overlap `during`, oldest first, each with its start.
    pub fn each_hour(
        &self,
        bot: &BotName,
        during: &Range<Time>,
        mut visit: impl FnMut(Time, Tally),
    ) -> Result<()> {
        let sql = "SELECT * FROM probe_hour WHERE bot = ? AND hour BETWEEN ? AND ? ORDER BY hour";
        let read = |row: &Row<'_>| Ok((start_of(row.get(1)?), rows::tally(row)?));
        self.each(sql, hours(self.roster.bot_id(bot).as_str(), during), read, |(hour, tally)| {
            visit(hour, tally);
            Ok(())
        })
    }

    /// How many probes the whole hours that overlap `during` hold.
    pub fn probe_count(&self, bot: &BotName, during: &Range<Time>) -> Result<u64> {
        let sql = "SELECT sum(answered + missed + void + excused) FROM probe_hour
                   WHERE bot = ? AND hour BETWEEN ? AND ?";
        self.number(sql, hours(self.roster.bot_id(bot).as_str(), during))
    }

    /// How many probes the canary posted to all bots, up to the end of the range's last hour.
    pub fn sent_during(&self, during: &Range<Time>) -> Result<u64> {
        // Whole hours, less the start of the first: some time zones begin their day at half past.
        let sql = "SELECT (SELECT sum(sent) FROM probe_hour INDEXED BY probe_hour_by_hour
                           WHERE hour BETWEEN ?1 AND ?2)
                        - (SELECT count(*) FROM probe_hour CROSS JOIN probe USING (bot)
                           WHERE hour = ?1 AND sent_at >= ?1 * 3600000 AND sent_at < ?3
                           AND message NOTNULL AND purpose != 'passive')";
        self.number(sql, (hour_of(during.start), hour_of(during.end), during.start.millis()))
    }

    pub fn latest_sample(
        &self,
        service: &ServiceName,
        during: &Range<Time>,
    ) -> Result<Option<Sample>> {
        let sql = "SELECT at, uptime_ms, memory_bytes, restarts, last_exit FROM sample
                   WHERE service = ? AND at >= ? AND at < ? ORDER BY at DESC LIMIT 1";
        self.first(sql, within(self.roster.service_id(service).as_str(), during), |row| {
            let (at, Peak { uptime_ms, memory_bytes }) = peak(row)?;
            let (restarts, last_exit) = (row.get(3)?, row.get(4)?);
            Ok(Sample {
                service: service.clone(),
                at,
                uptime_ms,
                memory_bytes,
                restarts,
                last_exit,
            })
        })
    }

    /// Oldest first: each reading, or if there are more than `most`, the highest of each hour.
    pub fn peaks(
        &self,
        service: &ServiceName,
        during: &Range<Time>,
        most: u16,
    ) -> Result<Vec<(Time, Peak)>> {
        let id = self.roster.service_id(service);
        let (name, from, to) = within(id.as_str(), during);
        let sql = "SELECT at, uptime_ms, memory_bytes FROM sample
                   WHERE service = ? AND at >= ? AND at < ? ORDER BY at LIMIT ? + 1";
        let readings = self.all(sql, (name, from, to, most), peak)?;
        if readings.len() <= most.into() {
            return Ok(readings);
        }
        let sql = "SELECT hour * 3600000, uptime_ms, memory_bytes FROM sample_hour
                   WHERE service = ? AND hour BETWEEN ? AND ? ORDER BY hour";
        self.all(sql, hours(name, during), peak)
    }

    /// Open ones first, then newest first.
    pub fn incidents(&self, which: &Which, skip: u32, most: u32) -> Result<Vec<IncidentRecord>> {
        let sql =
            format!("SELECT record {WHICH} ORDER BY ended_at NOTNULL, id DESC LIMIT ?3 OFFSET ?4");
        let (bots, since) = self.params(which);
        self.all(&sql, (bots, since, most, skip), |row| self.named_incident(row))
    }

    pub fn incident_count(&self, which: &Which) -> Result<u64> {
        self.number(&format!("SELECT count(*) {WHICH}"), self.params(which))
    }

    pub fn open_incidents(&self) -> Result<Vec<IncidentRecord>> {
        self.all("SELECT record FROM incident WHERE ended_at ISNULL ORDER BY id", [], |row| {
            self.named_incident(row)
        })
    }

    /// Those that are open, or ended after `since`.
    pub fn incidents_since(&self, since: Time) -> Result<Vec<IncidentRecord>> {
        let sql = "SELECT record FROM incident WHERE ended_at ISNULL OR ended_at > ?";
        self.all(sql, [since.millis()], |row| self.named_incident(row))
    }

    pub fn incident(&self, id: IncidentId) -> Result<Option<IncidentRecord>> {
        self.first("SELECT record FROM incident WHERE id = ?", [id.0.cast_signed()], |row| {
            self.named_incident(row)
        })
    }

    pub fn restart(&self, id: RestartId) -> Result<Option<RestartRecord>> {
        self.first("SELECT record FROM restart WHERE id = ?", [id.0.cast_signed()], |row| {
            self.named_restart(row)
        })
    }

    /// Oldest first, as are the lists below.
    pub fn restarts(
        &self,
        bot: Option<&BotName>,
        during: &Range<Time>,
    ) -> Result<Vec<RestartRecord>> {
        let sql = "SELECT record FROM restart WHERE at >= ?2 AND at < ?3
                   AND (?1 ISNULL OR ?1 IN (SELECT value FROM json_each(record, '$.bots'))) ORDER BY at";
        let id = bot.map(|bot| self.roster.bot_id(bot));
        self.all(sql, within(id.as_ref().map(BotId::as_str), during), |row| self.named_restart(row))
    }

    pub fn config_changes(
        &self,
        service: &ServiceName,
        during: &Range<Time>,
    ) -> Result<Vec<ConfigChange>> {
        if self.is_before_third_format {
            return Ok(Vec::new());
        }
        let sql = "SELECT record FROM config WHERE service = ? AND at >= ? AND at < ? ORDER BY at";
        self.all(sql, within(self.roster.service_id(service).as_str(), during), |row| {
            Ok(ConfigChange { service: service.clone(), ..self.record(row)? })
        })
    }

    pub fn starts(&self, service: &ServiceName, during: &Range<Time>) -> Result<Vec<Start>> {
        let sql = "SELECT record FROM start WHERE service = ? AND at >= ? AND at < ? ORDER BY at";
        self.all(sql, within(self.roster.service_id(service).as_str(), during), |row| {
            Ok(Start { service: service.clone(), ..self.record(row)? })
        })
    }

    pub fn blinds(&self, during: &Range<Time>) -> Result<Vec<Blind>> {
        let sql = "SELECT record FROM blind WHERE ended > ? AND began < ? ORDER BY began";
        self.all(sql, (during.start.millis(), during.end.millis()), |row| self.record(row))
    }

    /// Those that hid all of `bots`, which the loss of another platform does not.
    pub fn blinds_of(&self, bots: &[&BotName], during: &Range<Time>) -> Result<Vec<Blind>> {
        let mut all = self.blinds(during)?;
        all.retain(|it| {
            it.link.as_ref().is_none_or(|link| self.are_on(bots, std::slice::from_ref(link)))
        });
        Ok(all)
    }

    /// Whether none of `bots` is known to be on a link other than these.
    pub fn are_on(&self, bots: &[&BotName], links: &[crate::core::LinkName]) -> bool {
        bots.iter().filter_map(|bot| self.roster.link_of(bot)).all(|link| links.contains(link))
    }

    /// Each record names `bot` alone.
    pub fn overdue(&self, bot: &BotName, during: &Range<Time>) -> Result<Vec<OverdueRecord>> {
        if self.is_before_third_format {
            return Ok(Vec::new());
        }
        let sql = "SELECT record FROM overdue WHERE at >= ?2 AND at < ?3
                   AND ?1 IN (SELECT value FROM json_each(record, '$.bots')) ORDER BY at, rowid";
        self.all(sql, within(self.roster.bot_id(bot).as_str(), during), |row| {
            Ok(OverdueRecord { bots: vec![bot.clone()], ..self.record(row)? })
        })
    }

    /// What was done to all counts as done to `bot`.
    pub fn operator_actions(
        &self,
        bot: Option<&BotName>,
        during: &Range<Time>,
    ) -> Result<Vec<OperatorAction>> {
        let sql = "SELECT record FROM deed WHERE at >= ?2 AND at < ?3
                   AND (?1 ISNULL OR bot ISNULL OR bot = ?1) ORDER BY at";
        let id = bot.map(|bot| self.roster.bot_id(bot));
        self.all(sql, within(id.as_ref().map(BotId::as_str), during), |row| {
            let action: OperatorAction = self.record(row)?;
            Ok(OperatorAction {
                bot: action.bot.map(|id| self.roster.bot_name(id.as_str())),
                ..action
            })
        })
    }

    fn params(&self, which: &Which) -> (Option<String>, Option<i64>) {
        let ids =
            |bots: &Vec<BotName>| Vec::from_iter(bots.iter().map(|bot| self.roster.bot_id(bot)));
        (
            which.bots.as_ref().map(|bots| serde_json::json!(ids(bots)).to_string()),
            which.since.map(Time::millis),
        )
    }

    fn named_incident(&self, row: &Row<'_>) -> rusqlite::Result<IncidentRecord> {
        let incident: IncidentRecord = self.record(row)?;
        Ok(IncidentRecord { bot: self.roster.bot_name(incident.bot.as_str()), ..incident })
    }

    fn named_restart(&self, row: &Row<'_>) -> rusqlite::Result<RestartRecord> {
        let restart: RestartRecord = self.record(row)?;
        let bots = restart.bots.iter().map(|id| self.roster.bot_name(id.as_str())).collect();
        Ok(RestartRecord { bots, ..restart })
    }

    fn probe(&self, row: &Row<'_>) -> rusqlite::Result<ProbeRecord> {
        let mut probe = rows::probe(row)?;
        probe.bot = self.roster.bot_name(probe.bot.as_str());
        if self.is_before_third_format {
            probe.detail = probe.detail.as_deref().map(old_quotes::mask_text);
        }
        Ok(probe)
    }

    fn json(&self, row: &Row<'_>, column: usize) -> rusqlite::Result<String> {
        let json = rows::text(row, column)?;
        Ok(if self.is_before_third_format { old_quotes::mask_json(json) } else { json.to_owned() })
    }

    /// From the first column.
    fn record<T: DeserializeOwned>(&self, row: &Row<'_>) -> rusqlite::Result<T> {
        from_json(&self.json(row, 0)?)
    }

    fn each<T, E: From<Error>>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
        mut visit: impl FnMut(T) -> std::result::Result<(), E>,
    ) -> std::result::Result<(), E> {
        let failed = |error| Fault::from(error).at(&self.path);
        let mut statement = self.db.prepare_cached(sql).map_err(failed)?;
        let mut rows = statement.query_map(params, read).map_err(failed)?;
        rows.try_for_each(|row| visit(row.map_err(failed)?))
    }

    fn all<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        let mut all = Vec::new();
        self.each(sql, params, read, |item| {
            all.push(item);
            Ok::<_, Error>(())
        })?;
        Ok(all)
    }

    /// For a query that gives one row at most.
    fn first<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        Ok(self.all(sql, params, read)?.pop())
    }

    /// The records that parse: a damaged one must not keep the canary from starting.
    fn sound<T: DeserializeOwned>(&self, sql: &str) -> Result<Vec<T>> {
        Ok(self.all(sql, [], |row| Ok(self.record(row).ok()))?.into_iter().flatten().collect())
    }

    fn number(&self, sql: &str, params: impl Params) -> Result<u64> {
        Ok(self.first(sql, params, |row| unsigned(row, 0))?.flatten().unwrap_or(0))
    }
}

fn within<T>(name: T, during: &Range<Time>) -> (T, i64, i64) {
    (name, during.start.millis(), during.end.millis())
}

fn hours<'a>(name: &'a str, during: &Range<Time>) -> (&'a str, i64, i64) {
    (name, hour_of(during.start), hour_of(Time::from_millis(during.end.millis() - 1)))
}

fn peak(row: &Row<'_>) -> rusqlite::Result<(Time, Peak)> {
    let peak = Peak { uptime_ms: unsigned(row, 1)?, memory_bytes: unsigned(row, 2)?.map(Bytes) };
    Ok((rows::time(row, 0)?, peak))
}
