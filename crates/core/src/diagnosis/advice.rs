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
        self.remedy_ending_in(Step::Check, "Then check it.")
    }

    /// For a bot whose probes pass, so that only a real turn can show that it is mended.
    pub(crate) fn remedy_for_work(&self) -> Remedy {
        self.remedy_ending_in(Step::Elsewhere, "Then ask it something.")
    }

    /// `test` and `then` say how a person sees whether their own deed has helped.
    fn remedy_ending_in(&self, test: Step, then: &str) -> Remedy {
        const PROVIDERS: &str = "a restart mends no provider";
        let (because, step, text) = match self.problem {
            Problem::Login => (
                "a restart renews no login",
                Step::Check,
                "Log it in to its provider again, or replace its key.",
            ),
            Problem::Limit => {
                ("a restart lifts no limit", Step::Check, "Wait for the limit to end, or raise it.")
            }
            Problem::Credit => {
                ("a restart buys no credit", Step::Check, "Top up its account there.")
            }
            Problem::UnknownModel => (
                "a restart would ask for the same model",
                Step::Check,
                "Correct the model's name, or the endpoint, in its config.",
            ),
            Problem::Refused => (
                "a restart would send the same request",
                Step::Check,
                "Change what is objected to, in its config, its conversation or a proxy on the way.",
            ),
            Problem::Unreachable => (
                PROVIDERS,
                Step::Check,
                "See that this endpoint is up, and can be reached from the bot's machine.",
            ),
            Problem::ProviderError if self.status.is_none_or(|status| status < 500) => {
                (PROVIDERS, Step::Check, "Mend what the error names, or wait for the provider.")
            }
            Problem::ProviderHangs => (
                PROVIDERS,
                Step::Check,
                "Wait for the provider, or move to another model. If it is always this slow, raise the bot's timeout.",
            ),
            Problem::Overload | Problem::ProviderError => {
                (PROVIDERS, Step::Check, "Wait for the provider, or move to another model.")
            }
            Problem::BrokenConfig | Problem::ExitsAtStart => {
                ("it would not start", Step::Restart, "Mend its config, then restart it.")
            }
            Problem::ContextFull => (
                "a restart would load the same conversation again",
                Step::Check,
                "Start a new conversation there, which most agents do for /new.",
            ),
            Problem::Waiting => (
                "a restart would lose its work",
                Step::Check,
                "Answer the question in its terminal.",
            ),
            Problem::Wrong => (
                "a restart is no use while its model speaks",
                Step::Check,
                "Read its reply, and mend what keeps it from giving the answer.",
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
        let advice =
            if step == Step::Check { test.told(format!("{text} {then}")) } else { step.told(text) };
        Remedy { because, advice }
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
