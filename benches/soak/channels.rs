//! What people see on the two stand-ins.

use std::collections::HashMap;
use std::time::Instant;

use botcanary::core::{PING, PONG};

use crate::journal::{Flaw, Journal, stamped};
use crate::minutes;
use crate::support::Rig;

#[derive(Default)]
pub struct Channels {
    /// Each message's latest text, and when it was first seen.
    seen: HashMap<String, (String, Instant)>,
}

struct Post {
    /// Its platform, channel, id and author.
    name: String,
    text: String,
    is_alert: bool,
    is_page: bool,
}

impl Channels {
    /// Keeps each new version of a message, and returns the new pages.
    pub fn read(&mut self, rig: &Rig, journal: &Journal) -> Vec<String> {
        let mut pages = Vec::new();
        for Post { name, text, is_alert, is_page } in posts(rig) {
            let before = self.seen.get(&name).cloned();
            if before.as_ref().is_some_and(|(old, _)| *old == text) {
                continue;
            }
            let edited = if before.is_some() { ", edited" } else { "" };
            journal.keep("messages.txt", &stamped(format!("{name}{edited}: {text}")));
            if before.is_none() && is_page {
                journal.note(format!("PAGE, {name}:\n{text}"));
                pages.push(text.clone());
            } else if before.is_none() && is_alert {
                journal.note(format!("  {name}: {}", text.lines().next().unwrap_or_default()));
            }
            self.seen.insert(name, (text, before.map_or_else(Instant::now, |(_, at)| at)));
        }
        pages
    }

    pub fn count_the_litter(&self, rig: &Rig, journal: &Journal) {
        for Post { name, text, is_alert, .. } in posts(rig) {
            let is_old = self.seen.get(&name).is_some_and(|(_, at)| at.elapsed() > minutes(2));
            if is_old
                && !is_alert
                && (text.contains(PING) || text.contains("/whoami") || text == PONG)
            {
                journal.flaw(Flaw::Litter, format!("{name}: {text}"));
            }
        }
    }
}

fn posts(rig: &Rig) -> Vec<Post> {
    let (discord, telegram) = (&rig.discord, rig.telegram());
    let mut posts = Vec::new();
    let channels =
        [("probes", discord.probes), ("alerts", discord.alerts), ("general", discord.general)];
    for (place, channel) in channels {
        posts.extend(discord.messages_and_threads(channel).into_iter().map(|it| Post {
            name: format!("Discord {place} {} by {}", it.id, it.author),
            text: it.text(),
            is_alert: place == "alerts",
            is_page: place == "alerts" && it.pinged.users.contains(&discord.owner),
        }));
    }
    for (place, chat) in [("probes", telegram.probes), ("alerts", telegram.alerts)] {
        posts.extend(telegram.messages(chat).into_iter().map(|it| Post {
            name: format!("Telegram {place} {} by {}", it.id, it.from),
            is_alert: place == "alerts",
            is_page: place == "alerts" && !it.silent && it.text.contains('🔔'),
            text: it.text,
        }));
    }
    posts
}
