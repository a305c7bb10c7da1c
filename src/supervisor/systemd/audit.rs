//! Finds what in a watched unit works against the canary, and writes the drop-in that mends it.

use super::properties::Properties;
use crate::core::{Bytes, Policy, span};
use crate::supervisor::{Finding, Needs, Scope, Unit, UnitName};

/// What is wrong, and the line of a drop-in that mends it.
type Flaw = (String, String);

pub(super) fn audit(unit: &Unit, properties: &Properties, needs: Needs<'_>) -> Vec<Finding> {
    let policy = needs.policy;
    let flaws = [
        no_restart(properties),
        memory_cap(properties, policy),
        throttle(properties, policy),
        short_stop(properties, needs),
        timer(properties, policy),
    ];
    let (flaws, lines): (Vec<_>, Vec<_>) = flaws.into_iter().flatten().unzip();
    let mut findings = Vec::from_iter(alias(unit, properties));
    if !flaws.is_empty() {
        let edit = if unit.scope == Scope::User { "systemctl --user" } else { "sudo systemctl" };
        let place = unit.host.as_ref().map(|host| format!(" on {host}")).unwrap_or_default();
        findings.push(Finding::advice(
            format!("{unit} {}", flaws.join("; ")),
            format!(
                "Run `{edit} edit {}`{place}, and paste:\n[Service]\n{}",
                unit.name,
                lines.join("\n")
            ),
        ));
    }
    if let Some(stop) =
        properties.duration("TimeoutStopUSec").filter(|&stop| stop >= policy.timeout)
    {
        findings.push(Finding::advice(
            format!(
                "{unit} may take {} to stop, and a restart is given {}",
                span(stop),
                span(policy.timeout)
            ),
            format!("Under [restart], set timeout = \"{}s\"", stop.as_secs().saturating_add(30)),
        ));
    }
    if findings.is_empty() {
        findings.push(Finding::Fine(format!("the settings of {unit} suit the canary")));
    }
    findings
}

fn alias(unit: &Unit, properties: &Properties) -> Option<Finding> {
    let id = UnitName::parse(properties.text("Id")).ok().filter(|id| *id != unit.name)?;
    Some(Finding::advice(
        format!("{unit} is an alias, and polkit knows the unit only as {id}"),
        format!("Under [restart], name {id} instead."),
    ))
}

fn no_restart(properties: &Properties) -> Option<Flaw> {
    (properties.text("Restart") == "no").then(|| {
        (
            "has no Restart=, so a crash waits for the probes to find it".into(),
            "Restart=always".into(),
        )
    })
}

/// A cap is the safety net under `max_memory`, and must leave room for the wait for an idle moment.
fn memory_cap(properties: &Properties, policy: &Policy) -> Option<Flaw> {
    let ours = policy.max_memory.or(policy.warn_memory);
    let flaw = match properties.number("MemoryMax").map(Bytes) {
        None => "has no MemoryMax=, so a leak can starve the machine".to_owned(),
        Some(cap) if ours.is_some_and(|ours| cap <= ours) => {
            format!("is killed by MemoryMax={cap} before our gentler limit can act")
        }
        Some(_) => return None,
    };
    let used = properties.memory().map_or(0, |used| used.0);
    let room =
        ours.map_or(used.saturating_mul(3).max(4 << 30), |ours| ours.0.saturating_add(ours.0 / 2));
    let mebibytes = room.div_ceil(1 << 20);
    let size = if mebibytes.is_multiple_of(1024) {
        format!("{}G", mebibytes / 1024)
    } else {
        format!("{mebibytes}M")
    };
    Some((flaw, format!("MemoryMax={size}")))
}

fn throttle(properties: &Properties, policy: &Policy) -> Option<Flaw> {
    let high = Bytes(properties.number("MemoryHigh")?);
    policy.max_memory.is_none_or(|ours| high <= ours).then(|| {
        let flaw = format!("is throttled at MemoryHigh={high}, which looks like a slow bot");
        (flaw, "MemoryHigh=infinity".into())
    })
}

fn short_stop(properties: &Properties, needs: Needs<'_>) -> Option<Flaw> {
    let (needs, preset) = needs.stop_time?;
    let stop = properties.duration("TimeoutStopUSec").filter(|&stop| stop < needs)?;
    Some((
        format!("is killed {} into a stop, and {preset} may need {}", span(stop), span(needs)),
        format!("TimeoutStopSec={}", needs.as_secs()),
    ))
}

/// A recycle may wait `max_busy` for an idle moment.
fn timer(properties: &Properties, policy: &Policy) -> Option<Flaw> {
    let most = properties.duration("RuntimeMaxUSec")?;
    let flaw = match policy.max_uptime {
        Some(ours) if most > ours.saturating_add(policy.max_busy) => return None,
        Some(_) => "before `max_uptime` is sure to have found an idle moment",
        None => "even in the middle of a task, where `max_uptime` would wait for an idle moment",
    };
    Some((
        format!("is killed by RuntimeMaxSec= after {}, {flaw}", span(most)),
        "RuntimeMaxSec=infinity".into(),
    ))
}
