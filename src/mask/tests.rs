use proptest::prelude::*;

use super::*;

/// In each case, `«…»` is around what must be masked. All the rest must stay.
#[track_caller]
fn assert_masks(cases: &[&str]) {
    let marked = Regex::new("(?s)«.*?»").unwrap();
    let results = cases.iter().map(|case| (case, mask(&case.replace(['«', '»'], ""))));
    let wrong: Vec<_> =
        results.filter(|(case, masked)| *masked != marked.replace_all(case, MASK)).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_name_is_known_with_any_prefix_suffix_plural_or_case() {
    assert_masks(&[
        "DISCORD_TOKEN=«hush» PORT=80",
        "DB_PASSWORD_PROD=«x» PORT=80",
        "PGPASSWORD=«1234»\npsql",
        "OPENAI_API_KEY_2=«x»",
        "with clientSecretB64: «x» set",
        "AWS_SECRET_ACCESS_KEY = «x/y»",
        "spring.datasource.password=«x»",
        "DB_PASS=«hu&sh,hush» bypass=1",
        "token=«123456»",
        "BOT_TOKENS=«a,b» API_KEYS=«a, b» PORT=80",
        "keys[0]=«x» env['API_KEY'] = «'x'»",
        "run --api-key «hush» --port 80 -password «x»",
        "Incorrect API key provided: «hush» (401)",
        "your **API key:** «`hush`» is bad",
        "the password is «swordfish»\nnow",
        "Invalid token «hush12» for this bot",
        "GET /v1?key=«hush&alt=sse» or ?api_key%3D«hush»",
    ]);
}

#[test]
fn a_value_is_masked_whole_however_it_is_written() {
    assert_masks(&[
        r#"{"apiKey": «"hush hush"», "n": 1}"#,
        r#"{"password":«"hu\"sh"», 'pwd': «'hu\'sh'», "key":«"a\\"», "n": 1}"#,
        r#"{\"password\":«\"hu\\\"sh\"»,\"n\":1}"#,
        "apiKeys: «['x', 'y]']», port: 80",
        r#"{"credentials": «{"a": {"b": ["x"]}, "c": "y"}», "port": 80}"#,
        "secrets: «{\n  a: 'x',\n  b: ['y']\n}»\nFATAL",
        "secrets: «{\"a\": \"cut\"»\nFATAL",
        "password=«\"never closed»\nFATAL",
        "PASSWORD=«'a'b» up",
        "key = «```\nhush\n```» up",
        "<password>«hush hush»</password>",
        r#"[{"name": "DB_PASSWORD", "value": «"x"»}]"#,
        "- name: API_KEY\n  value: «x»\n- name: PORT\n  value: 80",
        "db:\n  password: «the correct horse»\n  port: 80",
        "api_keys:\n  «- x\n  - y»\nport: 80",
        "api_keys:\r\n«- x\r\n- y»\r\nport: 80",
        "  secret: |\n    «x\n    y»\n  port: 80",
        "12:00 bot: tokens:\n12:00 bot:   «a: x»\n12:01 bot: FATAL",
    ]);
    assert_eq!(mask("at \x1b[1mtoken\x1b[0m: \x1b[32mhush\x1b[0m"), "at token: [masked]");
}

#[test]
fn a_password_keeps_none_of_its_words() {
    assert_masks(&[
        "bad passphrase: «correct hush» PORT=80",
        "with password = «the hush hush»\nFATAL",
        "with password=«hush hush» host: db",
        "with password: «a b» secrets: «{\n  a: 'x'\n}»",
        "the passphrase is «correct hush.» Try again",
        "the password '«correct hush»' is bad",
        "run --password «x» now, or --password=«x» now",
        "GET /login?password=«x» 500",
    ]);
}

#[test]
fn a_name_may_say_whose_secret_it_is() {
    assert_masks(&[
        "Error: API key for openai: «hush» (401)",
        "asked for token of the second bot = «hush» twice",
        "bad API key (openai): «hush» twice",
        "the API key for openai is «hush12» now",
        "bad password for ada@db: «hush hush»",
        "API key for openai is invalid",
        "No API key for openai: please run /login",
        "could not read Password for 'https://a.example': No such device",
    ]);
}

#[test]
fn a_short_flag_is_known_by_its_program() {
    assert_masks(&[
        "mysql -uroot -p«hush» db",
        "/usr/bin/mysqldump -h db -p«'hush hush'» db",
        "Command ['mariadb', '-uroot', '-p«hush»'] failed",
        "sshpass -p «hush» ssh -p 22 a",
        "sshpass -v -p«hush» ssh a",
        "['sshpass', '-p', «'hush hush'», 'ssh']",
        "docker login -u ada -p «hush» a.example",
        "mongosh -u ada -p «hush»",
        "redis-cli -p 6379 -a «hush» ping",
        "sqlcmd -U sa -P «hush»",
        "mkdir -p dir; ssh -p 22 a; docker run -p 80:80 a",
        "mysql -P3306 --port 3306 -p db && mkdir -pv dir",
        "sshpass -e ssh -p 22 a",
    ]);
}

#[test]
fn a_table_names_its_secrets_by_row_or_by_column() {
    assert_masks(&[
        "Error: | api_key | «hush» | port | 80 |",
        "| Key | Value |\n|---|---|\n| **API key** | «hush hush» |\n| port | 80 |",
        "│ openai │ `token` │ «hush» │",
        "|user|password|\r\n|:-|-:|\r\n|ada|«hush»|\r\n|bob|«x»|\r\n\r\n|port|80|",
        "| token | expired |\n| max_tokens | 8192 |",
        "12:00 | ERROR | auth | connection refused",
        "cat token | base64 | wc",
    ]);
}

#[test]
fn headers_and_urls_lose_their_secrets() {
    assert_masks(&[
        "Authorization: «Bot hush hush»\nHost: a",
        "HTTP_AUTHORIZATION=«Token hush»",
        "Set-Cookie: «a=x; b=y»",
        "sent x-api-key: «hush» twice",
        "[(b'x-api-key', «b'hush'»), (b'host', b'a')]",
        "sent Bearer «hushhushhush» twice",
        "postgres://bot:«hu@s/h»@db/x redis://:«hush»@db",
        "https://«hushhushhushhush»@git.example/x",
        "curl -u bot:«hush» a",
        "POST https://discord.com/api/v10/webhooks/«123/hush» failed",
        "POST 'https://hooks.slack.com/«services/T/B/hush»' failed",
        "https://ntfy.sh/«hush»",
        "ALERT_WEBHOOK_URL=«https://a.example/x» DATABASE_URL=mysql://root:«x»@db/a",
    ]);
}

#[test]
fn a_key_is_known_by_its_look() {
    let (letters, pem) = ("abcdefghij".repeat(3), "RSA PRIVATE KEY-----");
    assert_masks(&[
        "bad «sk-ant-hushhush».",
        "bad «sk-proj-********hush», «sk-...hush», «ab12****wxyz» or «****wxyz».",
        &format!("as «{}.abcdef.{letters}» now", &letters[..24]),
        &format!("GET /bot«123456789:{letters}abcde»/getMe"),
        "as «eyJhbGciOi.eyJzdWIiOi.hush» now",
        "as «aaaaaaaa-bbbb-4ccc-8ddd-eeeeeeeeeeee» now",
        &format!("read «-----BEGIN {pem}\nhush\nhush==\n-----END {pem}»\nFATAL"),
        &format!("read «-----BEGIN {pem} hush hu…»"),
        &format!("«hush==\n-----END {pem}»\nFATAL"),
    ]);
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
fn what_the_canary_holds_is_masked_whatever_it_looks_like() {
    for held in
        ["Bearer quiet-words", "two words&more", "https://a.example/in/a/quiet/corner", "up"]
    {
        hold(held);
    }
    assert_masks(&[
        "no «quiet-words» here",
        "«two words&more» or «two%20words%26more»",
        "Cannot POST «/in/a/quiet/corner»",
        "it is up",
    ]);
}

#[test]
fn what_tells_why_it_broke_stays() {
    assert_masks(&[
        "2026-03-02T03:12:40+00:00 node[4120]: FATAL ERROR: JavaScript heap out of memory",
        "at processTicksAndRejections (/usr/lib/node_modules/openclaw/dist/index.js:95:5)",
        "UnhandledPromiseRejectionWarning in channel 444444444444444444, max_tokens=8192",
        "prompt is too long: 210000 tokens > 200000 maximum for claude-sonnet-4-6",
        r#"{"max_tokens":8192,"input_tokens": 12, "maxOutputTokens": 64k, "api_key": null}"#,
        "tokens: 1,200/200k, token_limit=100, token_count: 5, tokens_per_minute=30000",
        "KeyError: 'choices' at auth.py:12 and token.js:95:5",
        "AuthenticationError: Invalid API key: please run /login",
        "Error [TokenInvalid]: An invalid token was provided.",
        "auth: token expired at 2026-03-02T03:12:40Z, and the password is incorrect",
        "Authorization failed. Basic authentication is off for token_file=/etc/bot/token",
        "You've hit your limit · resets 3pm (Europe/Berlin), ***sorry***",
        "429 from https://api.example.com:8443/v1/messages for meta-llama/Llama-3.3-70B-Instruct",
        "author: ada, monkey: 1, keyboard=us, passed: 3 <@333333333333333333> K7Q4XD",
        "Missing API key:\nset it and start again",
    ]);
}

#[test]
fn a_cut_leaves_no_part_of_a_word_or_of_a_line() {
    assert_eq!(head("one sk-hushhush", 9), "one");
    assert_eq!(tail("password: a b\nFATAL\n", 10), "FATAL");
    assert_eq!(tail("key=hushhush up", 7), "up");
    assert_eq!((head("a b", 3), tail("a b", 3)), ("a b", "a b"));
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2_000,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_text_panics_or_hides_a_key_that_follows_it(
        text in r#"(tokens?|key|cookie|pass|│|[:= \n\r\\"'`\[\]{}(<>|,é…-]|b|12|: |\n  ){0,24}"#,
    ) {
        let masked = mask(&format!("{text} sk-hushhush"));
        prop_assert!(!masked.contains("hush"), "{}", masked);
    }
}
