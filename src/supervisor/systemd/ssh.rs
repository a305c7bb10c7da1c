//! Talks to another machine's systemd through the user's own `ssh`.
//!
//! The remote command is just `sh`, whatever the login shell is. The script arrives on its standard
//! input, with every name and path in it quoted.

use std::path::Path;
use std::time::Duration;

use super::properties::{NAMES, Properties};
use super::{Error, Mode};
use crate::core::words::excerpt;
use crate::core::{ReportFile, RestartRecord};
use crate::encode::shell_word;
use crate::supervisor::{Finding, Host, Program, Spec, Tools, Unit, placeholders, report};

const SCRIPT: &str = include_str!("remote.sh");
/// Printed first. It tells our output from that of a login script, and shows that we got through.
const BEGIN: &str = "## botcanary\n";
const OPTIONS: [&str; 9] = [
    "BatchMode=yes",
    "ConnectTimeout=10",
    "ServerAliveInterval=10",
    "ServerAliveCountMax=3",
    "LogLevel=ERROR",
    // The user's entry for the host may be meant for logging in by hand.
    "RemoteCommand=none",
    "ClearAllForwardings=yes",
    "ForwardAgent=no",
    "ForwardX11=no",
];

/// Calls a function of the script, and returns what it printed. `program` is what that runs.
async fn call(tools: &Tools, host: &Host, program: &str, words: &[&str]) -> Result<String, Error> {
    let mut command = tools.children.command("ssh");
    command.args(OPTIONS.iter().flat_map(|option| ["-o", option]));
    command.args(["-T", "--", host.as_str(), "sh"]);
    let mut output = tools.children.run(&mut command, &script(words)).await.map_err(|error| {
        Error::Unreachable(format!("`ssh` cannot be run: {error}. Install OpenSSH's client"))
    })?;
    let printed = output.stdout.split_once(BEGIN).map(|(_, printed)| printed.to_owned());
    let got_through = printed.is_some();
    output.stdout = printed.unwrap_or(output.stdout);
    let complaint = |program| tools.failures.note(host.to_string(), program, &output);
    Err(match (got_through, output.status.code()) {
        (true, Some(0)) => return Ok(output.stdout),
        (true, Some(255) | None) => {
            Error::Lost(format!("the connection broke: {}", complaint("ssh")))
        }
        (true, Some(_)) => Error::Refused(complaint(program)),
        (false, Some(255)) => Error::Unreachable(complaint("ssh")),
        (false, _) => Error::Unreachable(format!(
            "the login works, but does not run `sh`: {}",
            complaint("ssh")
        )),
    })
}

/// In braces, so that a script that was cut short runs nothing.
pub(super) fn script(words: &[&str]) -> String {
    let quoted: Vec<_> = words.iter().map(|word| shell_word(word)).collect();
    format!("{{\n{SCRIPT}\nprintf '{BEGIN}'\n{}\n}} </dev/null\n", quoted.join(" "))
}

/// A relative path starts in the home folder, where ssh leaves us, and `~` is not expanded.
fn remote_path(path: &Path) -> String {
    Path::new(".").join(path.strip_prefix("~").unwrap_or(path)).to_string_lossy().into_owned()
}

pub(super) async fn look(
    tools: &Tools,
    host: &Host,
    unit: &Unit,
    report_file: Option<&Path>,
) -> (Result<Properties, Error>, Option<ReportFile>) {
    let (file, most) =
        (report_file.map(remote_path).unwrap_or_default(), report::MOST_BYTES.to_string());
    let words = ["look", unit.scope.word(), unit.name.as_str(), NAMES, &file, &most];
    match call(tools, host, "systemctl", &words).await {
        Ok(printed) => {
            let (properties, report) = parse(&printed);
            (Ok(properties), report)
        }
        Err(error) => (Err(classify(error)), None),
    }
}

/// The report comes last, so nothing that a bot writes can pass for systemd's words.
pub(super) fn parse(printed: &str) -> (Properties, Option<ReportFile>) {
    let (shown, rest) = printed.split_once("## memory\n").unwrap_or((printed, ""));
    let (memory, report) = rest.split_once("## report\n").unwrap_or((rest, ""));
    let pairs = shown.lines().filter_map(|line| line.split_once('='));
    let mut properties = Properties {
        values: pairs.map(|(name, value)| (name.to_owned(), excerpt(value, 300))).collect(),
        memory_lines: memory.to_owned(),
        ..Properties::default()
    };
    properties.now = since_1970(properties.text("Now")).unwrap_or_default();
    properties.earlier_exit =
        match (properties.text("EXIT_CODE"), properties.text("EXIT_STATUS").parse()) {
            ("exited", Ok(status)) => Some(format!("exit {status}")),
            (_, Ok(signal)) => Some(crate::supervisor::child::killed_by(signal)),
            (_, Err(_)) => None,
        };
    let report = report.split_once('\n').and_then(|(written, text)| {
        let age = properties.now.saturating_sub(since_1970(written)?);
        Some(ReportFile { text: text.to_owned(), age })
    });
    (properties, report)
}

/// From `date +%s.%N`. BusyBox knows no `%N`.
fn since_1970(text: &str) -> Option<Duration> {
    let (seconds, nanos) = text.split_once('.')?;
    Duration::from_secs(seconds.parse().ok()?)
        .checked_add(Duration::from_nanos(nanos.parse().unwrap_or(0)))
}

pub(super) async fn queue(
    tools: &Tools,
    host: &Host,
    unit: &Unit,
    mode: Mode,
    reset_first: bool,
) -> Result<(), Error> {
    let words =
        ["queue", unit.scope.word(), unit.name.as_str(), mode.word(), &reset_first.to_string()];
    call(tools, host, "systemctl", &words).await.map(drop).map_err(classify)
}

/// Reads the phrases that were recognised in `systemctl`'s complaint.
fn classify(error: Error) -> Error {
    let Error::Refused(why) = error else { return error };
    if why.contains("Access denied") || why.contains("nteractive authentication") {
        Error::Denied
    } else if why.contains("Failed to connect to") || why.contains("systemctl: not found") {
        Error::Unreachable(why)
    } else {
        Error::Refused(why)
    }
}

pub(in crate::supervisor) async fn run_program(
    tools: &Tools,
    host: &Host,
    program: &Program,
    record: &RestartRecord,
) -> Result<(), String> {
    let variables: Vec<_> =
        placeholders::variables(record).map(|(name, value)| format!("{name}={value}")).collect();
    let words = variables.iter().chain(program.words()).map(String::as_str);
    let words: Vec<_> = std::iter::once("run").chain(words).collect();
    let result = call(tools, host, &program.name(), &words).await;
    result.map(drop).map_err(|error| format!("on {host}, {error}"))
}

/// Whether `fresh` and `report_file` are there. Of a host that cannot be reached it says nothing,
/// since the unit's own finding does.
pub(in crate::supervisor) async fn check_files(
    tools: &Tools,
    host: &Host,
    spec: &Spec,
) -> Vec<Finding> {
    let mut findings = Vec::new();
    if let Some(program) = spec.fresh.as_ref().and_then(|fresh| fresh.words().first())
        && let Ok(answer) = call(tools, host, "sh", &["has_program", program]).await
    {
        findings.push(match answer.trim() {
            "yes" => Finding::Fine(format!("{program} is there on {host}")),
            _ => Finding::fault(
                format!("there is no program {program} on {host}"),
                "`fresh` runs on the service's host: install it there, and give its whole path.",
            ),
        });
    }
    if let Some(path) = &spec.report_file
        && let Ok(answer) = call(tools, host, "sh", &["has_report", &remote_path(path)]).await
    {
        let file = format!("{} on {host}", path.display());
        findings.push(match answer.trim() {
            "yes" => Finding::Fine(format!("{file} can be read")),
            "no" => report::unwritten(file),
            _ => report::unreadable(file, "it is closed to the ssh user, or not a regular file"),
        });
    }
    findings
}
