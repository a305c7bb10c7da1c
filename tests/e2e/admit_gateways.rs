//! `admit openclaw` and `admit hermes`, on files as people keep them. The agents' own readers are
//! kept off `PATH` here: `tests/outside` runs those.

mod hermes;
mod openclaw;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use crate::support::{Output, Process, Rig};

/// A rig with the bots `a` and `b`, each in a probe channel of its own. In the files and messages
/// that pass through it, names stand for the ids and the tokens.
struct Home {
    rig: Rig,
    names: Vec<(&'static str, String)>,
}

impl Home {
    fn new(files: &[(&str, &str)]) -> Self {
        let rig = Rig::new();
        let discord = &rig.discord;
        let ([a, b], second) =
            (["a", "b"].map(|it| discord.add_account(it)), discord.add_channel("b"));
        rig.watch("a", a, "");
        rig.watch("b", b, &format!("channel = {second}"));
        let names = vec![
            ("A_SECRET", discord.token_of(a).to_string()),
            ("B_SECRET", discord.token_of(b).to_string()),
            ("GUILD", discord.guild.to_string()),
            ("PROBES", discord.probes.to_string()),
            ("SECOND", second.to_string()),
            ("CANARY", discord.canary.to_string()),
            ("OWNER", discord.owner.to_string()),
        ];
        let home = Self { rig, names };
        files.iter().for_each(|(file, text)| home.write(file, text));
        home
    }

    fn write(&self, file: &str, text: &str) {
        let text =
            self.names.iter().fold(text.to_owned(), |text, (name, id)| text.replace(name, id));
        self.rig.write(file, text);
    }

    fn named(&self, text: &str) -> String {
        self.names.iter().fold(text.to_owned(), |text, (name, id)| text.replace(id, name))
    }

    fn read(&self, file: &str) -> String {
        self.named(&fs::read_to_string(self.rig.path(file)).unwrap())
    }

    /// As a person would, after `admit`.
    #[track_caller]
    fn replace(&self, file: &str, old: &str, new: &str) {
        let text = self.read(file);
        assert!(text.contains(old), "{text}");
        self.write(file, &text.replacen(old, new, 1));
    }

    /// Every file of both agents, but for the plugin that guards Hermes.
    fn files(&self) -> BTreeMap<String, String> {
        fn walk(home: &Home, path: &Path, files: &mut BTreeMap<String, String>) {
            if path.is_file() {
                let name = path.strip_prefix(home.rig.path("")).unwrap().to_str().unwrap();
                files.insert(name.to_owned(), home.read(name));
            } else if !path.ends_with("plugins") {
                let entries = fs::read_dir(path).into_iter().flatten();
                entries.for_each(|entry| walk(home, &entry.unwrap().path(), files));
            }
        }
        let mut files = BTreeMap::new();
        for folder in [".openclaw", ".hermes"] {
            walk(self, &self.rig.path(folder), &mut files);
        }
        files
    }

    fn run(&self, words: &str) -> Output {
        let words: Vec<_> = ["admit"].into_iter().chain(words.split(' ')).collect();
        let output = Process::spawn(self.rig.command(&words).env("PATH", "")).wait();
        assert!(!self.named(&format!("{}{}", output.stdout, output.stderr)).contains("_SECRET"));
        output
    }

    #[track_caller]
    fn admit(&self, words: &str) -> String {
        self.run(words).success().to_owned()
    }

    #[track_caller]
    fn refuses(&self, words: &str, why: &str) {
        let (before, output) = (self.files(), self.run(words));
        let said = self.named(&output.stderr).split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(output.code != Some(0) && said.contains(why), "{before:?}: {said}");
        assert_eq!(self.files(), before);
    }

    /// The files as `admit` leaves them. A second run must change nothing, and an undo every byte back.
    #[track_caller]
    fn admitted(&self, words: &str) -> BTreeMap<String, String> {
        let before = self.files();
        assert_eq!(self.run(&format!("{words} --check")).code, Some(1));
        assert!(self.admit(words).contains("Checked by botcanary's reading alone"));
        let after = self.files();
        let secrets = |files: &BTreeMap<_, String>| {
            files.values().map(|text| text.matches("_SECRET").count()).sum::<usize>()
        };
        assert_eq!(secrets(&after), secrets(&before), "a secret was copied: {after:?}");
        self.admit(&format!("{words} --check"));
        self.admit(&format!("{words} --undo"));
        assert_eq!(self.files(), before);
        after
    }
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}
