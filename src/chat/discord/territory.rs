//! Which server each bot belongs to: that of its probe channel. Telegram's bots belong to the home
//! server, which is the one with `discord.channel`.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures_util::{StreamExt, stream};
use snowflake::GuildId;
use tokio::sync::{Mutex, OnceCell};

use crate::chat::atlas::is_on_telegram;
use crate::chat::kept::Kept;
use crate::chat::scope::Scope;
use crate::core::{BotStatus, ChannelId};
use crate::discord::Rest;
use crate::store::Store;

const KEY: &str = "chat.servers";
const ASKED_WITHIN: Duration = Duration::from_secs(3);
const AT_ONCE: usize = 8;

type Abroad = Kept<BTreeMap<ChannelId, GuildId>>;

pub struct Territory {
    rest: Rest,
    home: GuildId,
    store: Store,
    /// The probe channels that have been seen in other servers. They are stored, so that a bot does
    /// not fall to the home server once it is no longer watched, or its server has shut us out.
    abroad: OnceCell<Abroad>,
    /// Those that Discord has refused to show. It is not asked again, since refusals earn a ban.
    refused: Mutex<BTreeSet<ChannelId>>,
}

impl Territory {
    pub fn new(rest: Rest, home: GuildId, store: Store) -> Self {
        Self { rest, home, store, abroad: OnceCell::new(), refused: Mutex::default() }
    }

    /// Whether no bot has ever been seen in another server.
    pub fn is_all_home(&self) -> bool {
        self.abroad.get().is_some_and(|abroad| abroad.read(BTreeMap::is_empty))
    }

    /// The bots of `server`. One whose server is not known belongs to none.
    pub async fn scope(&self, server: GuildId, fleet: &[BotStatus]) -> Scope {
        let places = self.locate(fleet).await;
        let is_all_home = self.is_all_home();
        let is_own = |bot: &BotStatus| match places.get(&bot.channel) {
            Some(Some(place)) => *place == server,
            // A canary with one server must go on telling of a bot whose channel is gone.
            Some(None) => is_all_home && server == self.home,
            None => false,
        };
        match server == self.home {
            true if is_all_home && fleet.iter().all(is_own) => Scope::default(),
            true => Scope::of(fleet, is_own),
            false => Scope::of(fleet, is_own).partial(),
        }
    }

    /// A channel that Discord will not show has `None`. One that it has not answered for is left out.
    async fn locate(&self, fleet: &[BotStatus]) -> BTreeMap<ChannelId, Option<GuildId>> {
        let abroad = self.abroad.get_or_init(|| Kept::load(&self.store, KEY)).await;
        let (mut places, mut unknown) = (BTreeMap::new(), Vec::new());
        let refused = self.refused.lock().await.clone();
        for channel in BTreeSet::from_iter(fleet.iter().map(|bot| bot.channel)) {
            let place = (is_on_telegram(channel).then_some(self.home))
                .or_else(|| self.rest.servers.of(channel))
                .or_else(|| abroad.read(|all| all.get(&channel).copied()));
            if place.is_some() || refused.contains(&channel) {
                places.insert(channel, place);
            } else {
                unknown.push(channel);
            }
        }
        let ask = |channel| async move { (channel, self.rest.server_of(channel).await) };
        let answers = stream::iter(unknown).map(ask).buffer_unordered(AT_ONCE);
        let answers: Vec<_> = answers.take_until(tokio::time::sleep(ASKED_WITHIN)).collect().await;
        for (channel, answer) in answers {
            match answer {
                Ok(server) => drop(places.insert(channel, Some(server))),
                Err(error) if error.is_passing() => {}
                Err(_) => {
                    self.refused.lock().await.insert(channel);
                    places.insert(channel, None);
                }
            }
        }
        let foreign = places.iter().filter_map(|(channel, place)| Some((*channel, (*place)?)));
        let foreign = Vec::from_iter(foreign.filter(|(_, server)| *server != self.home));
        if abroad.read(|all| foreign.iter().any(|(channel, _)| !all.contains_key(channel))) {
            abroad.change(|all| all.extend(foreign));
            abroad.save();
        }
        places
    }
}
