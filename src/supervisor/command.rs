//! Restarts by running a program, such as `docker restart ceo`.

use serde_json::{Value, json};

use super::{Finding, Kind, Runs, Setting, Supervisor, Tells, Tools, placeholders};
use crate::core::{BotName, RestartRecord, RestartResult};
use crate::host::{Host, Program, on};

#[derive(Clone, Debug, PartialEq)]
pub struct Command {
    pub program: Program,
    pub host: Option<Host>,
}

impl Supervisor for Command {
    const KIND: Kind = Kind {
        key: "command",
        public: &[],
        tells: Tells::Nothing,
        runs: Runs::Anything,
        recalls: false,
        docs: ["it exits", "nothing"],
    };
    type Options = ();

    fn read(words: &dyn Setting, _: &(), host: Option<&Host>, _: &BotName) -> Result<Self, String> {
        Ok(Self { program: words.program()?, host: host.cloned() })
    }

    fn service_name(&self) -> String {
        on(self.program.key(), self.host.as_ref())
    }

    fn settings(&self) -> Value {
        json!({ "kind": "command", "program": self.program.name() })
    }

    async fn restart(&self, tools: &Tools, record: &RestartRecord) -> RestartResult {
        let (Self { program, host }, variables) = (self, placeholders::variables(record));
        let ran =
            tools.hosts.run(host.as_ref(), program, variables, program.key(), tools.timeout).await;
        ran.map_or_else(RestartResult::Failed, |()| RestartResult::Done)
    }

    async fn check(&self, tools: &Tools) -> Finding {
        let found = tools.hosts.check(self.host.as_ref(), &self.program).await;
        found.unwrap_or_else(|error| Finding::fault(error.to_string(), crate::host::ssh::CURE))
    }
}
