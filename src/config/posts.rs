//! `posts`: where a bot posts by the clock.

use super::bot::BotFile;
use super::id::{self, Kind};
use super::quantity::duration;
use super::reading::Reading;
use super::remark::Remarks;
use super::table::Table;
use super::{keys, limits};
use crate::core::{ChannelId, ExpectedPost, MINUTE};

pub(super) fn read(table: &Table, reading: &Reading) -> Option<Vec<ExpectedPost>> {
    let posts = table.tables("posts", &keys::POST)?;
    if posts.len() > limits::POSTS {
        table.fault("posts", format!("`posts` has more than the limit of {} items", limits::POSTS));
    }
    Some(posts.iter().filter_map(|table| post(table, reading)).collect())
}

fn post(table: &Table, reading: &Reading) -> Option<ExpectedPost> {
    for key in ["cron", "channel"].into_iter().filter(|key| !table.has(key)) {
        let example = r#"{ cron = "0 9 * * *", channel = 444444444444444444, within = "30m" }"#;
        table.fault(key, format!("each of `posts` needs `{key}`, as in {example}"));
    }
    let cron = table.get("cron", |value| reading.cron(value));
    let channel = id::get(table, "channel", Kind::Place).map(ChannelId);
    let within = table.get("within", duration).unwrap_or(30 * MINUTE);
    Some(ExpectedPost { cron: cron?, channel: channel?, within })
}

pub(super) fn check(file: &BotFile, remarks: &Remarks) {
    let bot = &file.bot;
    if !bot.passive && bot.posts.iter().any(|post| post.channel == bot.channel) {
        let text = "`posts` names the bot's probe channel, where its answers would pass for the \
                    post: probe it in another `channel`";
        remarks.fault(file.place(&["posts"]), text);
    }
}
