//! Files as people write them give the same result as the clean form.

use super::*;

const CLEAN: &str = "# Café\nbot = 333333333333333333\nmessage = '''Grüß dich\n{code}'''\n";

#[test]
fn every_way_that_editors_save_a_file_reads_the_same() {
    let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| {
        text.encode_utf16().flat_map(bytes).collect::<Vec<u8>>()
    };
    let (marked, windows) = (format!("\u{feff}{CLEAN}"), CLEAN.replace('\n', "\r\n"));
    let read = |bytes: &[u8]| Files::new().file("probes/ceo.toml", bytes).json();
    let clean = read(CLEAN.as_bytes());
    assert_eq!(clean["message"], "Grüß dich\n{code}");
    for saved in [
        marked.clone().into_bytes(),
        windows.clone().into_bytes(),
        CLEAN.replace('\n', "\r").into_bytes(),
        utf16(&marked, u16::to_le_bytes),
        utf16(&marked, u16::to_be_bytes),
        utf16(&format!("\u{feff}{windows}"), u16::to_le_bytes),
    ] {
        assert_eq!(read(&saved), clean, "{saved:?}");
    }
}

#[test]
fn a_pattern_in_an_old_code_page_is_refused_rather_than_misread() {
    let files =
        Files::new().file("probes/ceo.toml", b"bot = 333333333333333333\nexpect = 'caf\xe9'");
    says(files.faults(), "ceo.toml:2: this is neither UTF-8 nor UTF-16");
}

#[test]
fn an_encoding_that_the_file_does_not_declare_is_not_guessed() {
    let unmarked = "bot = 333333333333333333".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [unmarked, [b"# Caf\xe9\n", CLEAN.as_bytes()].concat()] {
        let faults = Files::new().file("probes/ceo.toml", saved).faults();
        says(faults, "ceo.toml:1: this is neither UTF-8 nor UTF-16 with a byte-order mark: save");
    }
}

#[test]
fn ids_may_be_bare_quoted_or_pasted() {
    for id in ["#", "'#'", "' # '", "'<@#>'", "'<@!#>'"] {
        let file = format!("bot = {}", id.replace('#', &BOT.to_string()));
        assert_eq!(Files::new().file("probes/ceo.toml", file).load().bots[0].user.0, BOT, "{id}");
    }
    for id in ["'<#555555555555555555>'", "'https://discord.com/channels/1/555555555555555555'"] {
        assert_eq!(ceo(&format!("channel = {id}")).json()["channel"], "555555555555555555");
    }
    let config = Files::new().discord("operators = ['<@&77>', 66, '<@66>']").load();
    assert_eq!(config.discord.unwrap().operators, [66, 77]);
}

#[test]
fn durations_take_any_case_and_spacing() {
    let spellings = [
        ("2 Minutes", 120_000),
        ("1H", 3_600_000),
        (" 1h  30 MIN ", 5_400_000),
        ("1.5h", 5_400_000),
        ("2\u{a0}min", 120_000),
        ("100MS", 100),
        ("90 days", 7_776_000_000),
    ];
    for (typed, millis) in spellings {
        assert_eq!(parse_duration(typed), Ok(Duration::from_millis(millis)), "{typed}");
    }
}

#[test]
fn sizes_are_binary_however_they_are_spelt() {
    for typed in ["'3G'", "'3GB'", "'3 GiB'", "'3gb'", "'3Gi'", "'3072M'", "'3.0G'", "3221225472"] {
        let bot = unit(&format!("max_memory = {typed}")).json();
        assert_eq!(bot["restart"]["max_memory_bytes"], 3_u64 << 30, "{typed}");
    }
}

#[test]
fn other_values_forgive_case_quotes_and_missing_brackets() {
    let clean = ceo("preset = 'claude-code'\nfailures = 4\npassive = true\nwatch = [5]\n\
        maintenance = [{ cron = '0 3 * * 0', for = '1h' }]\n\
        [restart]\nsystemd = 'ceo.service'\non = ['deaf', 'silent']");
    let loose = ceo("preset = 'Claude_Code'\nfailures = '4'\npassive = 'Yes'\nwatch = '5'\n\
        [maintenance]\ncron = ' 0  3 * * 0'\nfor = '1H'\n\
        [restart]\nsystemd = 'ceo'\non = ['Silent', 'deaf', 'deaf']");
    assert_eq!(
        loose.main("timezone = 'america/new york'\nmetrics.listen = 9464").load().effective(),
        clean
            .main("timezone = 'America/New_York'\nmetrics.listen = '127.0.0.1:9464'")
            .load()
            .effective(),
    );
}

#[test]
fn backups_hidden_files_and_folders_are_ignored() {
    let junk = [
        "ceo.toml~",
        "ceo.toml.bak",
        ".ceo.toml",
        ".#ceo.toml",
        "#ceo.toml#",
        "~$ceo.toml",
        "._ceo.toml",
        "README.md",
        "old/ceo.toml",
        "old.toml/ceo.toml",
    ];
    let files =
        junk.iter().fold(ceo(""), |files, name| files.file(&format!("probes/{name}"), "junk"));
    assert_eq!((files.load().bots.len(), files.warnings().as_str()), (1, ""));
}

#[test]
fn a_file_with_the_wrong_ending_is_not_passed_over_in_silence() {
    let files = ceo("").file("probes/ops.toml.txt", "bot = 4");
    says(files.warnings(), "probes/ops.toml.txt: only files that end in .toml are read");
}

#[test]
fn the_main_file_may_lie_among_the_bots() {
    let files = Files::new().main("probes = '.'").file("config/ceo.TOML", format!("bot = {BOT}"));
    let names: Vec<_> = files.load().bots.iter().map(|bot| bot.name.to_string()).collect();
    assert_eq!(names, ["ceo"]);
}
