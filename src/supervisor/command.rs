//! Restarts by running a program, such as `docker restart ceo`.

use futures_util::future::BoxFuture;
use serde_json::{Value, json};

use super::{Finding, Supervisor, Tools, placeholders};
use crate::core::{RestartRecord, RestartResult};
use crate::host::{Host, Program, on};

#[derive(Clone, Debug, PartialEq)]
pub struct Command {
    pub program: Program,
    pub host: Option<Host>,
}

impl Supervisor for Command {
    fn service_name(&self) -> String {
        on(self.program.key(), self.host.as_ref())
    }

    fn settings(&self) -> Value {
        json!({ "kind": "command", "program": self.program.name() })
    }

    fn restart<'a>(
        &'a self,
        tools: &'a Tools,
        record: &'a RestartRecord,
    ) -> BoxFuture<'a, RestartResult> {
        Box::pin(async move {
            let (Self { program, host }, variables) = (self, placeholders::variables(record));
            let ran = tools.hosts.run(host.as_ref(), program, variables, program.key()).await;
            ran.map_or_else(RestartResult::Failed, |()| RestartResult::Done)
        })
    }

    fn check<'a>(&'a self, tools: &'a Tools) -> BoxFuture<'a, Finding> {
        Box::pin(async move {
            let found = tools.hosts.check(self.host.as_ref(), &self.program).await;
            found.unwrap_or_else(|error| Finding::fault(error.to_string(), crate::host::ssh::CURE))
        })
    }
}
