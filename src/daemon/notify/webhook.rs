//! `notify.webhook`: one request that ntfy, Slack-style and Discord webhooks all understand, so
//! that none needs a setting. Each reads its own field of the JSON, and passes over the others.

use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};
use serenity::all::MessageFlags;
use url::Url;

use super::ledger::Post;
use super::{Caller, Failure, Notifier};
use crate::core::words::excerpt;
use crate::core::{Alert, AlertKind, Level, Standing, span};
use crate::secret::Secret;

/// With these, even escaped text is within Discord's 2,000 characters and ntfy's 4,096 bytes.
const LONGEST_TITLE: usize = 150;
const LONGEST_TEXT: usize = 650;
const LONGEST_QUOTE: usize = 150;

pub(super) const NOTIFIER: Notifier = Notifier {
    key: "notify.webhook",
    address: |config| config.notify.webhook.as_ref(),
    send: |url, post| Box::pin(send(url, post)),
};

async fn send(url: &Secret, post: &Post) -> Result<(), Failure> {
    Caller::default().call(Method::POST, url, |url, request| fill(post, url, request)).await
}

/// What the receiver reads: the page itself, or a notice that it is over.
fn worded(post: &Post) -> Alert {
    let page = &post.alert;
    let Some(&Standing::Over(at)) = page.standing() else { return page.clone() };
    let (kind, title) = match page.kind {
        AlertKind::Blind => (AlertKind::Sighted, "The canary can see again".to_owned()),
        kind => (kind, format!("Over: {}", page.title)),
    };
    let text = format!("It ended {} after the page. Nobody needs to act.", span(at.since(page.at)));
    Alert { at, bots: page.bots.clone(), ..Alert::new(kind, title, text) }
}

fn fill(post: &Post, url: &Url, request: RequestBuilder) -> RequestBuilder {
    let alert = &worded(post);
    // An all-clear may come in the quiet hours, and is no reason to wake anybody.
    let priority = if alert.level == Level::Page { "high" } else { "low" };
    let request = request.header("X-Priority", priority);
    if url.host_str().is_some_and(|host| host.contains("ntfy")) {
        // Servers older than ntfy 2.10 have no templates, and would show the JSON itself.
        return request.header("X-Title", "botcanary").body(plain(alert));
    }
    // Unless it is asked to wait, Discord reports success even for a message that it did not save.
    let labels: Vec<_> = url.host_str().unwrap_or_default().split('.').collect();
    let is_discord = matches!(labels[..], [.., "discord" | "discordapp", "com"]);
    let must_ask = is_discord && url.query_pairs().all(|(key, _)| key != "wait");
    let request = if must_ask { request.query(&[("wait", "true")]) } else { request };
    request
        .header("X-Template", "yes")
        .header("X-Title", "{{.title}}")
        .header("X-Message", "{{.message}}")
        .json(&fields(post))
}

fn fields(post: &Post) -> Value {
    let (alert, is_over) = (&worded(post), post.is_all_clear());
    // A receiver that acts on a page's kind must not take its end for another such page.
    let kind = if is_over && alert.kind != AlertKind::Sighted { "over" } else { alert.kind.word() };
    let mut flags = MessageFlags::SUPPRESS_EMBEDS;
    flags.set(MessageFlags::SUPPRESS_NOTIFICATIONS, is_over);
    let plain = plain(alert);
    json!({
        "title": excerpt(&alert.title, LONGEST_TITLE),
        "message": message(alert),
        "level": alert.level,
        "kind": kind,
        "was": is_over.then_some(post.alert.kind),
        "page": post.page,
        "bots": alert.bots.iter().take(20).collect::<Vec<_>>(),
        "at": alert.at,
        "repeat": alert.standing() == Some(&Standing::Repeated),
        "text": for_slack(&plain),
        "unfurl_links": false,
        "unfurl_media": false,
        "content": for_discord(&plain),
        "allowed_mentions": { "parse": [] },
        "flags": flags,
    })
}

fn plain(alert: &Alert) -> String {
    format!("{}\n{}", excerpt(&alert.title, LONGEST_TITLE), message(alert))
}

/// The line that shows the cause comes before what is done about it.
fn message(alert: &Alert) -> String {
    let Some(quote) = &alert.quote else { return excerpt(&alert.body(), LONGEST_TEXT) };
    let lines = [
        excerpt(&alert.text, LONGEST_TEXT / 2),
        format!("“{}”", excerpt(quote, LONGEST_QUOTE)),
        excerpt(&Alert { text: String::new(), ..alert.clone() }.body(), LONGEST_TEXT / 2),
    ];
    Vec::from_iter(lines.into_iter().filter(|line| !line.is_empty())).join("\n")
}

/// Slack pings and links through `<…>`. Mattermost pings for a bare `@all`, which a zero-width
/// space breaks, and links through `[…](…)`.
fn for_slack(text: &str) -> String {
    let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    text.replace('@', "@\u{200b}").replace("](", "]\u{200b}(")
}

fn for_discord(text: &str) -> String {
    let is_markup = |c: char| "\\`*_~|[]<>".contains(c);
    text.chars().flat_map(|c| is_markup(c).then_some('\\').into_iter().chain([c])).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn page(title: &str, text: &str, quote: &str) -> Post {
        let alert = Alert::new(AlertKind::Cause, title, text);
        let alert = Alert { level: Level::Page, quote: Some(quote.to_owned()), ..alert };
        Post { number: 1, page: 1, queued_at: alert.at, alert }
    }

    #[test]
    fn what_a_bot_said_pings_nobody_and_hides_no_link() {
        let fields = fields(&page("qa needs you", "Log in.", "<!channel>\n@all [a](b)"));
        let slack = "qa needs you\nLog in.\n“&lt;!channel&gt; @\u{200b}all [a]\u{200b}(b)”";
        assert_eq!(fields["text"], slack);
        assert_eq!(fields["content"], "qa needs you\nLog in.\n“\\<!channel\\> @all \\[a\\](b)”");
        assert_eq!(fields["allowed_mentions"], json!({ "parse": [] }));
    }

    #[test]
    fn the_longest_alert_fits_discord_and_ntfy() {
        for letter in ["*", "😀"] {
            let long = letter.repeat(9_000);
            let alert = page(&long, &long, &long).alert;
            assert!(for_discord(&plain(&alert)).encode_utf16().count() <= 2_000);
            assert!(plain(&alert).len() <= 4_096);
        }
    }

    /// It is built, and never sent.
    fn request(url: &str) -> reqwest::Request {
        let url = Url::parse(url).unwrap();
        let request = crate::http::client(&url).unwrap().post(url.clone());
        fill(&page("qa needs you", "Log in.", "401"), &url, request).build().unwrap()
    }

    #[test]
    fn discord_alone_is_asked_to_confirm_the_message() {
        let query = |url| request(url).url().query().map(String::from);
        assert_eq!(query("http://discord.com/1/a?thread_id=2").unwrap(), "thread_id=2&wait=true");
        assert_eq!(query("http://discord.com/1/a?wait=false").unwrap(), "wait=false");
        assert_eq!(query("http://ptb.discord.com/1/a").unwrap(), "wait=true");
        assert_eq!(query("http://not-discord.com/a"), None);
    }

    #[test]
    fn a_host_named_ntfy_gets_plain_text() {
        let request = request("http://ntfy.example/fleet");
        let body = request.body().and_then(reqwest::Body::as_bytes);
        assert_eq!(body, Some("qa needs you\nLog in.\n“401”".as_bytes()));
        assert_eq!(request.headers()["X-Priority"], "high");
    }
}
