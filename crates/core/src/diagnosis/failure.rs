//! What a failed request means: by the provider's code, then by the HTTP status, and by its wording
//! last.

use crate::edge::{BotSettings, Failure, Problem};
use crate::probe::{is_ambiguous, problem_in, status_in};

/// The codes that say more than their status, in lower case and without separators.
const CODES: [(Problem, &str); 8] = [
    (
        Problem::Login,
        "invalidapikey apikeyinvalid authenticationerror authenticationfailed unauthenticated \
         oauthorgnotallowed cloudcredentialerror accountonhold verificationrequired \
         accountdeactivated expiredtokenexception unrecognizedclientexception invalidgrant auth \
         authpermanent",
    ),
    (
        Problem::Credit,
        "insufficientquota billingerror billinghardlimitreached billingnotactive \
         insufficientbalance insufficientcredits billing",
    ),
    (
        Problem::Limit,
        "ratelimit ratelimiterror ratelimitexceeded usagelimitreached resourceexhausted \
         throttlingexception",
    ),
    (Problem::UnknownModel, "modelnotfound deploymentnotfound modeldecommissioned"),
    (
        Problem::ContextFull,
        "contextlengthexceeded prompttoolong exceedcontextsizeerror contextoverflow",
    ),
    (Problem::Overload, "overloaded overloadederror engineoverloaded serviceunavailableexception"),
    (
        Problem::Unreachable,
        "econnrefused econnreset enotfound eaiagain ehostunreach enetunreach apiconnectionerror \
         connecterror connecttimeout connectionrefused unabletoverifyleafsignature certhasexpired \
         selfsignedcertinchain depthzeroselfsignedcert errtlscertaltnameinvalid connectionfailed \
         underrsocket underrconnecttimeout",
    ),
    (
        Problem::ProviderHangs,
        "etimedout apitimeouterror readtimeout deadlineexceeded requesttimeout \
         underrheaderstimeout underrbodytimeout",
    ),
];

/// A problem, and whether the evidence leaves room for another.
pub(super) enum Reading {
    Sure(Problem),
    Likely(Problem),
}

/// `None` if nothing in `failure` is known.
pub(super) fn read(failure: &Failure, bot: &BotSettings) -> Option<Reading> {
    use Problem::{Limit, Login, Overload, ProviderError, ProviderHangs, Refused, UnknownModel};
    use Reading::{Likely, Sure};
    let line = &failure.line;
    let worded = || problem_in(line).or_else(|| bot.error_class(line).map(Problem::from));
    let coded = failure.code.as_deref().and_then(by_code);
    Some(match (coded, failure.status.or_else(|| status_in(line))) {
        // Some providers send spent credit as a limit, and only their words tell.
        (Some(Limit), _) | (None, Some(429)) => {
            Sure(problem_in(line).filter(|it| *it == Problem::Credit).unwrap_or(Limit))
        }
        (Some(problem), _) => Sure(problem),
        (None, Some(401)) => Sure(Login),
        (None, Some(402)) => Sure(Problem::Credit),
        (None, Some(404)) if line.to_lowercase().contains("model") => Sure(UnknownModel),
        // The endpoint's path may be wrong instead.
        (None, Some(404)) => Likely(UnknownModel),
        (None, Some(408 | 504 | 524)) => Sure(ProviderHangs),
        (None, Some(502 | 503 | 520..=529)) => Sure(Overload),
        // These stand for anything that a provider dislikes, so its words may say more.
        (None, Some(400 | 403 | 413 | 422)) => match problem_in(line) {
            Some(problem) if problem.cause() != Refused.cause() || problem == UnknownModel => {
                Sure(problem)
            }
            _ => bot.error_class(line).map_or(Sure(Refused), |class| Likely(class.into())),
        },
        (None, Some(_)) => Sure(problem_in(line).unwrap_or(ProviderError)),
        (None, None) if is_ambiguous(line) => Likely(worded()?),
        (None, None) => problem_in(line).map(Sure).or_else(|| worded().map(Likely))?,
    })
}

fn by_code(code: &str) -> Option<Problem> {
    let code = code.to_lowercase().replace(['_', '-', ' ', '.'], "");
    CODES.iter().find(|(_, codes)| codes.split_whitespace().any(|it| it == code)).map(|it| it.0)
}
