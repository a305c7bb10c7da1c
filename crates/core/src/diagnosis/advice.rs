//! For each problem that is left to a person: why the canary restarts nothing, and the one thing to do.

use crate::edge::{Advice, Diagnosis, Problem, Step};
use crate::page::Topic;

pub(crate) struct Remedy {
    /// A clause.
    pub because: &'static str,
    pub advice: Advice,
}

impl Diagnosis {
    pub(crate) fn remedy(&self) -> Remedy {
        const PROVIDERS: &str = "a restart mends no provider";
        let (because, step, text) = match self.problem {
            Problem::Login => (
                "a restart renews no login",
                Step::Check,
                "Log it in to its provider again, or replace its key. Then check it.",
            ),
            Problem::Limit => (
                "a restart lifts no limit",
                Step::Check,
                "Wait for the limit to end, or raise it and check again.",
            ),
            Problem::Credit => (
                "a restart buys no credit",
                Step::Check,
                "Top up its account there. Then check it.",
            ),
            Problem::UnknownModel => (
                "a restart would ask for the same model",
                Step::Check,
                "Correct the model's name, or the endpoint, in its config. Then check it.",
            ),
            Problem::Refused => (
                "a restart would send the same request",
                Step::Check,
                "Change what is objected to, in its config, its conversation or a proxy on the way. Then check it.",
            ),
            Problem::Unreachable => (
                PROVIDERS,
                Step::Check,
                "See that this endpoint is up, and can be reached from the bot's machine. Then check it.",
            ),
            Problem::ProviderError if self.status.is_none_or(|status| status < 500) => (
                PROVIDERS,
                Step::Check,
                "Mend what the error names, or wait for the provider. Then check it.",
            ),
            Problem::ProviderHangs => (
                PROVIDERS,
                Step::Check,
                "Wait for the provider, or move to another model. If it is always this slow, raise the bot's timeout.",
            ),
            Problem::Overload | Problem::ProviderError => (
                PROVIDERS,
                Step::Check,
                "Wait for the provider, or move to another model and check again.",
            ),
            Problem::BrokenConfig | Problem::ExitsAtStart => {
                ("it would not start", Step::Restart, "Mend its config, then restart it.")
            }
            Problem::ContextFull => (
                "a restart would load the same conversation again",
                Step::Check,
                "Start a new conversation there, which most agents do for /new. Then check it.",
            ),
            Problem::Waiting => (
                "a restart would lose its work",
                Step::Check,
                "Answer the question in its terminal, then check it.",
            ),
            Problem::Wrong => (
                "a restart is no use while its model speaks",
                Step::Check,
                "Read its reply, and mend what keeps it from giving the answer. Then check it.",
            ),
            Problem::Error => (
                "it does answer, and a restart seldom mends an error",
                Step::Logs,
                "Its log may say which error that is.",
            ),
            Problem::Stuck
            | Problem::HungTurn
            | Problem::Dead
            | Problem::Frozen
            | Problem::Disconnected
            | Problem::Deaf
            | Problem::Silent
            | Problem::Canned => (
                "its settings rule out a restart",
                Step::Restart,
                "Restart it yourself, if that is safe.",
            ),
        };
        Remedy { because, advice: step.told(text) }
    }

    /// Bots share a page if one deed would mend them all. An outage of one host shows in several ways.
    pub(crate) fn topic(&self) -> Topic {
        let host =
            self.provider.host.clone().filter(|_| self.blames_provider()).unwrap_or_default();
        match (self.problem, &self.provider.model) {
            (Problem::Overload | Problem::Unreachable | Problem::ProviderHangs, _)
                if !host.is_empty() =>
            {
                Topic::Problem(Problem::ProviderError, host)
            }
            (Problem::UnknownModel, Some(model)) => {
                Topic::Problem(self.problem, format!("{host} {model}"))
            }
            (problem, _) => Topic::Problem(problem, host),
        }
    }
}
