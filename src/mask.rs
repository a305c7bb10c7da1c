//! Hides what looks like a secret in a service's log. It errs on the side of hiding, so it takes
//! hashes and long ids too.

use std::sync::LazyLock;

use regex::{Captures, Regex};

const MASK: &str = "[masked]";

/// In each, the secret is what follows the first group.
const LABELLED: [&str; 5] = [
    r"(?i)((?:authorization|cookie)\b\W{1,3}).+",
    r"(://[^\s/:@]*:)\S+@",
    r"(\b(?:Bearer|Basic) )[\w+/=.~-]{8,}",
    // `tokens=512` is a count.
    r#"(?ix)(
        (?:token|secret\w*|passw(?:or)?d|passphrase|pwd|credentials?|signature|auth|(?:\b|_)pass|(?:\b|_|api|access|private)key)
        \\?["']?\s*(?:=>|[=:])\s*
      | --[\w-]*(?:token|secret|password|key)\s+
    )(?:"(?:\\.|[^"])*"?|\\"(?:\\{3}"|[^"])*"?|'(?:\\.|[^'])*'?|\S+)"#,
    r"()\b(?:(?:sk|pk|rk|hf|gh[oprsu]|github_pat|glpat|xox[a-z])[-_]|AKIA|AIza)[\w-]{8,}",
];
const LONG_WORD: &str = r"[[:alnum:]_+/=.~-]{20,}";

static PATTERNS: LazyLock<Result<Vec<Regex>, regex::Error>> =
    LazyLock::new(|| LABELLED.into_iter().chain([LONG_WORD]).map(Regex::new).collect());

/// The line without its colours, and with [`MASK`] for each secret.
pub fn mask(line: &str) -> String {
    let Ok([labelled @ .., long_word]) = PATTERNS.as_deref() else { return MASK.to_owned() };
    let mut line = anstream::adapter::strip_str(line).to_string();
    for pattern in labelled {
        line = pattern.replace_all(&line, format!("${{1}}{MASK}")).into_owned();
    }
    let judge = |word: &Captures| if is_random(&word[0]) { MASK } else { &word[0] }.to_owned();
    long_word.replace_all(&line, judge).into_owned()
}

/// Names and paths seldom change between digits, small letters and capitals. Keys do all the time.
fn is_random(word: &str) -> bool {
    let changes = |text: &str| {
        let is_change = |pair: &&[u8]| match **pair {
            [a, b] if a.is_ascii_alphanumeric() && b.is_ascii_alphanumeric() => {
                a.is_ascii_digit() != b.is_ascii_digit()
                    || a.is_ascii_lowercase() && b.is_ascii_uppercase()
            }
            _ => false,
        };
        text.as_bytes().windows(2).filter(is_change).count()
    };
    let is_mixed = |part: &str| {
        part.len() >= 16 && part.contains(|c: char| c.is_ascii_digit()) && changes(part) > 1
    };
    changes(word) >= (word.len() / 6).max(5)
        || word.split(|c: char| !c.is_ascii_alphanumeric()).any(is_mixed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_known_by_its_label_or_by_its_look() {
        let lines = [
            ("Authorization: Bot hush hush", "Authorization: [masked]"),
            ("sent Bearer hushhushhush twice", "sent Bearer [masked] twice"),
            ("postgres://bot:hu@sh@db/x", "postgres://bot:[masked]db/x"),
            ("DISCORD_TOKEN=hush PORT=80", "DISCORD_TOKEN=[masked] PORT=80"),
            (r#"{"apiKey": "hush hush", "n": 1}"#, r#"{"apiKey": [masked], "n": 1}"#),
            (r#"{\"password\":\"hush\"}"#, r#"{\"password\":[masked]}"#),
            ("GET /v1?key=hush&alt=sse", "GET /v1?key=[masked]"),
            ("postgres://bot:hu/sh@db/x", "postgres://bot:[masked]db/x"),
            ("DB_PASS=hu&sh,hush bypass=1", "DB_PASS=[masked] bypass=1"),
            ("HTTP_AUTHORIZATION=Bot hush", "HTTP_AUTHORIZATION=[masked]"),
            (
                r#"{"password":"hu\"sh", 'pwd': 'hu\'sh'}"#,
                r#"{"password":[masked], 'pwd': [masked]}"#,
            ),
            (r#"{\"password\":\"hu\\\"sh\"}"#, r#"{\"password\":[masked]}"#),
            ("run --api-key hush now", "run --api-key [masked] now"),
            ("bad key sk-ant-hushhush", "bad key [masked]"),
            ("\x1b[1mtoken\x1b[0m: \x1b[32mhush\x1b[0m", "token: [masked]"),
        ];
        for (line, masked) in lines {
            assert_eq!(mask(line), masked);
        }
        let mut rng = fastrand::Rng::with_seed(1);
        let alphabets = [
            "0123456789abcdef".to_owned(),
            ('0'..='z').filter(char::is_ascii_alphanumeric).chain("+/".chars()).collect(),
        ];
        for alphabet in alphabets.iter().cycle().take(500) {
            let key: String =
                (0..40).filter_map(|_| rng.choice(alphabet.bytes())).map(char::from).collect();
            assert_eq!(mask(&format!("login with {key} failed")), "login with [masked] failed");
        }
    }

    #[test]
    fn what_tells_why_it_broke_stays() {
        for line in [
            "2026-03-02T03:12:40+00:00 node[4120]: FATAL ERROR: JavaScript heap out of memory",
            "at processTicksAndRejections (/usr/lib/node_modules/openclaw/dist/index.js:95:5)",
            "UnhandledPromiseRejectionWarning in channel 444444444444444444, max_tokens=8192",
            "prompt is too long: 210000 tokens > 200000 maximum for claude-sonnet-4-6",
        ] {
            assert_eq!(mask(line), line);
        }
    }
}
