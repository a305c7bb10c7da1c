//! Restarts by running a program, such as `docker restart ceo`.

use std::path::{Path, PathBuf};

use futures_util::future::BoxFuture;
use rustix::fs::Access;
use serde_json::{Value, json};

use super::spec::digest;
use super::{Finding, Program, Supervisor, Tools, placeholders};
use crate::core::{RestartRecord, RestartResult};

impl Supervisor for Program {
    fn service_name(&self) -> String {
        format!("{}-{}", self.name(), digest(&self.words().join("\0")))
    }

    fn settings(&self) -> Value {
        json!({ "kind": "command", "program": self.name() })
    }

    fn restart<'a>(
        &'a self,
        tools: &'a Tools,
        record: &'a RestartRecord,
    ) -> BoxFuture<'a, RestartResult> {
        Box::pin(async move {
            run(tools, self, record)
                .await
                .map_or_else(RestartResult::Failed, |()| RestartResult::Done)
        })
    }

    fn check<'a>(&'a self, _tools: &'a Tools) -> BoxFuture<'a, Finding> {
        Box::pin(async move { check(self) })
    }
}

pub(super) async fn run(
    tools: &Tools,
    program: &Program,
    record: &RestartRecord,
) -> Result<(), String> {
    let name = program.name();
    let mut command = tools.children.command(path_of(program));
    command.args(program.words().iter().skip(1)).envs(placeholders::variables(record));
    if program.folder().is_dir() {
        command.current_dir(program.folder());
    }
    let output = tools.children.run(&mut command, "").await.map_err(|error| {
        format!("`{name}` cannot be run: {error}. `botcanary doctor` checks it")
    })?;
    if output.status.success() {
        return Ok(());
    }
    Err(tools.failures.note(program.service_name(), &name, &output))
}

/// A bare name is left for `PATH`; any other path starts in the program's folder.
fn path_of(program: &Program) -> PathBuf {
    let first = program.words().first().map_or("", String::as_str);
    if !first.contains('/') {
        return first.into();
    }
    let path = program.folder().join(first);
    std::path::absolute(&path).unwrap_or(path)
}

pub(super) fn check(program: &Program) -> Finding {
    let runs = |path: &Path| path.is_file() && rustix::fs::access(path, Access::EXEC_OK).is_ok();
    let (name, path) = (program.name(), path_of(program));
    let search = std::env::var_os("PATH").unwrap_or_default();
    // Joining an absolute path gives that path.
    if std::env::split_paths(&search).any(|folder| runs(&folder.join(&path))) {
        Finding::Fine(format!("`{name}` is there and may be run; only a restart shows if it works"))
    } else if path.is_absolute() && path.exists() {
        Finding::fault(
            format!("{} may not be run by this user", path.display()),
            "Make it executable: chmod +x FILE",
        )
    } else {
        Finding::fault(
            format!("there is no program `{name}`"),
            "Install it, or give its whole path: a service's PATH is shorter than your shell's.",
        )
    }
}
