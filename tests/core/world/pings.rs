//! What the scripted bots do with a ping.

use botcanary::core::{Event, LinkEvent, Message, PING, PingOrder, Receipt};

use super::{CANARY, Condition, World, time};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pongs {
    Never,
    /// With a reaction, or for a nudge in its records.
    Reacts,
    Replies(&'static str),
    /// It reacts, but not while a task blocks it.
    WhenFree,
    /// It ignores this share of them.
    Drops(f64),
    /// It takes a ping for a prompt.
    ByItsModel,
    /// The same, with no typing or reaction to show that.
    ByItsModelUnseen,
}

impl World {
    pub(super) fn ping(&mut self, order: PingOrder) {
        let (mention, index) = (order.mention.clone(), self.index(order.mention.name.as_str()));
        self.agents[index].tally.pings += 1;
        let nonce = Some(mention.nonce);
        let posted = order.nudge.is_none();
        let message =
            posted.then(|| self.post(CANARY, mention.channel, &mention.text, None, nonce));
        let result = match self.discord.down {
            true => Err("HTTP 520".to_owned()),
            false => Ok(message.as_ref().map(Message::stamp)),
        };
        if result.is_ok() && !self.discord.barred.contains(&mention.bot) {
            self.after(time("100ms"), move |world| world.hear_ping(index, message));
        }
        let delay = std::time::Duration::from_millis(self.rng.u64(20..200));
        self.tell_later(delay, move |_| Event::Pinged { order, result });
    }

    fn hear_ping(&mut self, index: usize, ping: Option<Message>) {
        let agent = &mut self.agents[index];
        let hears = self.units[agent.unit].is_up()
            && !matches!(agent.condition, Condition::Deaf | Condition::IgnoresBots)
            && match agent.pongs {
                Pongs::Never => false,
                Pongs::WhenFree => !agent.is_blocked(),
                Pongs::Drops(share) => self.rng.f64() >= share,
                _ => true,
            };
        let Some(ping) = ping.as_ref().filter(|_| hears) else {
            agent.heard = if hears { Some(self.now) } else { agent.heard };
            return;
        };
        let (user, channel) = (agent.user, ping.channel);
        let react = |is_pong| {
            let (thread_of, message) = (None, Some(ping.id));
            LinkEvent::Receipt(Receipt { user, channel, thread_of, message, is_pong })
        };
        match agent.pongs {
            Pongs::Replies(text) => _ = self.says(index, channel, text),
            pongs @ (Pongs::ByItsModel | Pongs::ByItsModelUnseen) => {
                agent.tally.turns += 1;
                if pongs == Pongs::ByItsModel {
                    self.types(user, channel);
                    self.dispatch(channel, react(false));
                }
                self.after(time("3s"), move |world| _ = world.says(index, channel, "I am here!"));
            }
            _ => self.dispatch(channel, react(ping.text.unmasked().ends_with(PING))),
        }
    }
}
