//! The errors that an agent has told of: in its records, in its report, or in reply to a probe.

use super::failure::{self, Reading};
use super::{Examination, is_vague};
use crate::base::words::excerpt;
use crate::base::{Instant, ProbeId, Said};
use crate::edge::{Basis, Cause, Cure, Diagnosis, ErrorClass, Failure, Problem, Provider};
use crate::inside::RecordedError;
use crate::probe::{blames_provider, is_ambiguous, reset_time, status_in};

/// How many characters of an error's line are shown, and of a name in it.
const LINE_LENGTH: usize = 200;
const NAME_LENGTH: usize = 60;

impl Examination<'_> {
    /// The error that its agent has recorded, or that the open probe has met. It may have missed no
    /// probe yet.
    pub fn error_so_far(&self) -> Option<Diagnosis> {
        self.recorded_error().or_else(|| {
            let (class, heard) = self.bot.open()?.error()?;
            Some(self.replied_error(class, crate::probe::quote(self.bot.settings(), &heard.text)))
        })
    }

    /// Of all that its records and its latest misses tell, what rules a restart out comes first, and
    /// then what is most specific, best founded and newest.
    pub(super) fn told_error(&self) -> Option<Diagnosis> {
        let past = self.bot.past();
        let in_grace = self.bot.last_miss().filter(|_| self.bot.misses().is_empty());
        let in_grace = in_grace.and_then(|it| Some((it.record.cause()?, it.record.id)));
        let missed = self.bot.misses().latest().iter().map(|miss| (miss.cause, miss.probe));
        let aborted = self.reply_to_abort();
        let is_own =
            |(cause, probe): &(Cause, _)| *cause != Cause::Other || Some(*probe) != aborted;
        let replies = missed.chain(in_grace).filter(is_own).filter_map(|(cause, probe)| {
            let said = past.iter().find(|it| it.record.id == probe);
            let quote = said.and_then(|it| it.record.detail.clone());
            match ErrorClass::from_word(cause.word()) {
                Some(class) => Some(self.replied_error(class, quote)),
                None => (cause == Cause::Wrong).then(|| Diagnosis {
                    quote,
                    ..Diagnosis::new(Problem::Wrong, Basis::Reply, cause.phrase(), "")
                }),
            }
        });
        replies.chain(self.recorded_error()).max_by_key(|it| {
            (self.rules_out_restart(it.cause), it.cause.is_error(), !is_vague(it), it.basis)
        })
    }

    /// The first probe after the canary has aborted a turn, which may get that turn's vague error.
    fn reply_to_abort(&self) -> Option<ProbeId> {
        let cures = &self.bot.incident()?.record.cures;
        let abort = cures.iter().find(|it| it.cure == Cure::Abort)?;
        let mut probes = self.bot.past().iter().map(|it| &it.record);
        probes.find(|it| it.sent_at >= abort.started_at).map(|it| it.id)
    }

    pub fn recorded_error(&self) -> Option<Diagnosis> {
        Some(match self.state.error()? {
            RecordedError::Request(request, at) => self.failed_request(&request.0, &request.1, *at),
            RecordedError::Report(class, detail, at) => {
                let text = detail.as_ref().map_or("", Said::unmasked);
                let (problem, _) = self.refine(*class, text);
                let zone = self.bot.settings().timezone;
                let resets = reset_time(text, self.clock.time_of(*at), zone);
                Diagnosis {
                    quote: detail.as_ref().map(Said::quote),
                    resets: resets.filter(|_| *class == ErrorClass::Quota),
                    ..named(problem, Basis::Records, &Provider::default(), "Its report says so.")
                }
            }
        })
    }

    pub(super) fn failed_request(
        &self,
        provider: &Provider,
        failure: &Failure,
        at: Instant,
    ) -> Diagnosis {
        let (problem, basis) = match failure::read(failure, self.bot.settings()) {
            Some(Reading::Sure(problem)) => (problem, Basis::Records),
            Some(Reading::Likely(problem)) => (problem, Basis::Guess),
            None => (Problem::ProviderError, Basis::Records),
        };
        let status = failure.status.or_else(|| status_in(&failure.line));
        let code = failure.code.as_deref().map(name);
        let what = match (status, &code) {
            (Some(status), Some(code)) => format!("HTTP {status} ({code})"),
            (Some(status), None) => format!("HTTP {status}"),
            (None, Some(code)) => code.clone(),
            (None, None) => "a failed request".to_owned(),
        };
        let model = provider.model.as_deref().filter(|_| status.is_some());
        let model = model.map(|it| format!(" for the model {}", name(it)));
        let retries = if failure.is_retried { " It keeps trying." } else { "" };
        let evidence = format!("Its records show {what}{}.{retries}", model.unwrap_or_default());
        let (said, zone) = (self.clock.time_of(at), self.bot.settings().timezone);
        let resets = failure.lasts.map(|lasts| said + lasts);
        Diagnosis {
            quote: Some(excerpt(&failure.line, LINE_LENGTH)).filter(|line| !line.is_empty()),
            status,
            code,
            resets: (resets.or_else(|| reset_time(&failure.line, said, zone)))
                .filter(|_| problem.cause() == Cause::Quota),
            ..named(problem, basis, provider, evidence)
        }
    }

    /// A reply names no provider, so that is taken from the bot's latest request.
    pub(super) fn replied_error(&self, class: ErrorClass, quote: Option<String>) -> Diagnosis {
        let text = quote.as_deref().unwrap_or_default();
        let (problem, basis) = self.refine(class, text);
        let latest = self.service.view(self.bot).requests().max_by_key(|(_, at)| *at);
        let provider = latest.map(|(request, _)| request.provider.clone()).unwrap_or_default();
        Diagnosis { status: status_in(text), quote, ..named(problem, basis, &provider, "") }
    }

    /// The problem within `class` that `text` names. Only `other` leaves room for any.
    fn refine(&self, class: ErrorClass, text: &str) -> (Problem, Basis) {
        let failure = Failure { line: text.to_owned(), ..Failure::default() };
        let is_known = self.bot.settings().knows_as_error(text) || self.bot.settings().passive;
        // A bot may pass on the error of any server that it uses.
        let basis = if is_known || blames_provider(text) { Basis::Reply } else { Basis::Guess };
        match failure::read(&failure, self.bot.settings()) {
            Some(Reading::Sure(it)) if class == ErrorClass::Other => (it, basis),
            Some(Reading::Sure(it)) if it.class() == Some(class) => (it, Basis::Reply),
            _ if class == ErrorClass::Other && blames_provider(text) => {
                (Problem::ProviderError, Basis::Reply)
            }
            _ if class == ErrorClass::Other => (Problem::Error, Basis::Reply),
            _ if is_known && !is_ambiguous(text) => (class.into(), Basis::Reply),
            _ => (class.into(), Basis::Guess),
        }
    }
}

/// An error in its own words. They name no bot, since several may share its page.
pub(super) fn named(
    problem: Problem,
    basis: Basis,
    provider: &Provider,
    evidence: impl Into<String>,
) -> Diagnosis {
    let provider = Provider {
        host: provider.host.as_deref().map(name),
        model: provider.model.as_deref().map(name),
    };
    let who =
        provider.host.as_ref().map_or("the provider".to_owned(), |it| format!("the provider {it}"));
    let headline = match (problem, &provider.model) {
        (Problem::Login, _) => format!("{who} rejects the login"),
        (Problem::Limit, _) => format!("a rate or usage limit at {who} is reached"),
        (Problem::Credit, _) => format!("the credit at {who} is spent"),
        (Problem::UnknownModel, Some(model)) => format!("{who} knows no model {model}"),
        (Problem::UnknownModel, None) => format!("{who} does not know the model"),
        (Problem::Refused, _) => format!("{who} refuses the requests"),
        (Problem::Overload, _) => format!("{who} is overloaded or down"),
        (Problem::Unreachable, _) => format!("{who} cannot be reached"),
        (Problem::ProviderHangs, _) => format!("{who} hangs on each request, or is very slow"),
        (Problem::ProviderError, _) => format!("the requests to {who} fail"),
        (other, _) => other.cause().phrase().to_owned(),
    };
    Diagnosis { provider, ..Diagnosis::new(problem, basis, headline, evidence) }
}

/// A host, a model or a code stands in sentences that bots may read, so it is kept to one word.
fn name(text: &str) -> String {
    let in_a_name = |sign: &char| sign.is_ascii_alphanumeric() || "-_.:/@[]".contains(*sign);
    text.trim().chars().take_while(in_a_name).take(NAME_LENGTH).collect()
}
