//! Which pane is the bot's. Names and numbers pass from pane to pane, so it goes by the pane's id.

use serde::{Deserialize, Serialize};

use super::BARE;
use super::listed::{Listed, SHELLS};
use crate::core::{Pin, Recognition};
use crate::encode::digest;
use crate::supervisor::pins::{Choice, only, pin};

#[derive(Serialize, Deserialize)]
pub(super) struct Pinned {
    server: String,
    pane: String,
    command: String,
    /// What ran in its foreground, if its command falls to a shell.
    program: String,
    /// The panes that were there beside it. None of them can be the bot, started anew.
    others: Vec<String>,
}

/// A pane that is respawned with another command counts as another pane.
fn mark(pane: &Listed) -> String {
    digest(&format!("{} {}", pane.id, pane.command))
}

fn pin_of(pane: &Listed, all: &[Listed], program: &str) -> Pin {
    // A person may well open the bot's new window before closing its old one, under the same name.
    let is_namesake = |other: &Listed| {
        pane.window.is_some()
            && other.window == pane.window
            && other.window_id() != pane.window_id()
    };
    let others = all.iter().filter(|it| it.id != pane.id && !is_namesake(it));
    let mut others: Vec<_> = others.map(mark).collect();
    others.sort();
    others.dedup();
    pin(&Pinned {
        server: pane.server.clone(),
        pane: mark(pane),
        command: pane.command.clone(),
        program: if pane.falls_to_a_shell { program.to_owned() } else { String::new() },
        others,
    })
}

/// A window that is linked into several sessions is listed once for each.
fn distinct<'a>(panes: impl Iterator<Item = &'a Listed>) -> Vec<&'a Listed> {
    let mut panes: Vec<_> = panes.collect();
    panes.sort_by_key(|pane| &pane.id);
    panes.dedup_by_key(|pane| &pane.id);
    panes
}

/// `name` must match as a whole. tmux itself would take `ceo` for `ceo-old`, once `ceo` is gone.
pub(super) fn choose(all: &[Listed], name: &str, pinned: Option<Pinned>) -> Choice<Listed> {
    let named = distinct(all.iter().filter(|pane| pane.names.iter().any(|it| it == name)));
    let Some(pinned) = pinned else { return by_name_alone(&named, all) };
    let is_same_server = all.iter().all(|pane| pane.server == pinned.server);
    let own = all.iter().find(|pane| is_same_server && mark(pane) == pinned.pane);
    if let Some(own) = own.filter(|pane| pane.is_alive()) {
        return alive(own, all, &pinned);
    }

    let is_named = |pane: &Listed| named.iter().any(|it| it.id == pane.id);
    let was_beside = |pane: &Listed| is_same_server && pinned.others.contains(&mark(pane));
    // On a new server every pane is new, so only the name can single one out.
    let is_twin =
        |pane: &Listed| pane.command == pinned.command && (is_same_server || is_named(pane));
    let mut heirs = distinct(all.iter().filter(|it| it.is_alive() && !it.is_bare));
    heirs.retain(|pane| !was_beside(pane) && (is_twin(pane) || is_named(pane)));
    let has_twin = heirs.iter().any(|pane| is_twin(pane));
    heirs.retain(|pane| is_twin(pane) || !has_twin);
    if heirs.len() > 1 {
        heirs.retain(|pane| is_named(pane));
    }
    let candidate = only(&heirs).map(|pane| pin_of(pane, all, &pane.program));
    match own {
        Some(_) if has_twin => {
            Choice::doubtful("its pane is dead, and its command now runs in another", candidate)
        }
        Some(own) => Choice::for_now(own.clone(), candidate),
        None if !named.is_empty() => {
            Choice::doubtful("its pane has closed, and the name now means another", candidate)
        }
        None if has_twin => {
            Choice::doubtful("its pane has closed, and its command now runs in another", candidate)
        }
        None => Choice::nothing(),
    }
}

fn alive(own: &Listed, all: &[Listed], pinned: &Pinned) -> Choice<Listed> {
    let is_shell = SHELLS.contains(&own.program.as_str());
    if own.falls_to_a_shell && !is_shell && own.program != pinned.program {
        let why = "its pane has fallen to a shell, in which somebody runs another program";
        return Choice::doubtful(why, Some(pin_of(own, all, &own.program)));
    }
    Choice::known(own.clone(), pin_of(own, all, &pinned.program))
}

/// Until the bot has answered, only a person may have the pane restarted.
fn by_name_alone(named: &[&Listed], all: &[Listed]) -> Choice<Listed> {
    let pane = match named {
        [] => return Choice::nothing(),
        [pane] => *pane,
        _ => return Choice::doubtful("it names several panes (`.0` names the first)", None),
    };
    let (why, candidate) = if pane.is_bare {
        (BARE, None)
    } else if pane.is_alive() {
        let why = "the bot has not answered since the canary first saw that pane";
        (why, Some(pin_of(pane, all, &pane.program)))
    } else {
        ("that pane is dead, and the bot was never seen to answer from it", None)
    };
    let recognition = Recognition::Doubtful { why: why.to_owned(), candidate };
    Choice { own: Some(pane.clone()), recognition }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Panes of the window `a:bots`, each as its id and its command. A dead one's ends in `!`.
    fn window(server: &str, panes: &[(u32, &str)]) -> Vec<Listed> {
        let lines = panes.iter().enumerate().map(|(index, (id, command))| {
            let (dead, command) = (u8::from(command.ends_with('!')), command.trim_end_matches('!'));
            format!("%{id}:9:{dead}:1::on:0:1:{index}:a:bots\t{command}\t{server}")
        });
        lines.map(|line| Listed::parse(&line).unwrap()).collect()
    }

    #[test]
    fn a_new_window_of_the_same_name_succeeds_the_bots_although_both_were_open_for_a_while() {
        let open = |id: u32| {
            let line = format!("%{id}:9:0:::on:0:{id}:0:a:ceo\tbot {id}\tfirst\t$0:@{id}.%{id}");
            Listed::parse(&line).unwrap()
        };
        let both = [open(1), open(2)];
        let pinned = serde_json::from_str(&pin_of(&both[0], &both, "").0).ok();
        let choice = choose(&both[1..], "a:ceo", pinned);
        assert!(choice.own.is_none() && choice.recognition.candidate().is_some());
    }

    #[test]
    fn only_a_pane_that_is_new_can_succeed_the_bots_and_only_its_own_is_ever_restarted() {
        let before = window("first", &[(1, "ceo"), (2, "cfo")]);
        let pinned = || serde_json::from_str(&pin_of(&before[0], &before, "").0).ok();
        for (server, panes, own, heir) in [
            ("first", &[(2, "cfo"), (1, "ceo")][..], Some("%1"), None),
            ("first", &[(2, "cfo")], None, None),
            ("first", &[(1, "job"), (2, "cfo")], None, Some(0)),
            ("first", &[(3, "job"), (4, "ceo")], None, Some(1)),
            ("first", &[(3, "ceo"), (4, "ceo")], None, Some(0)),
            ("first", &[(3, "bash")], None, None),
            ("first", &[(1, "ceo!"), (3, "job")], Some("%1"), None),
            ("first", &[(1, "ceo!"), (3, "ceo")], None, Some(1)),
            ("second", &[(1, "ceo"), (2, "cfo")], None, Some(0)),
        ] {
            let all = window(server, panes);
            let choice = choose(&all, "a:bots.0", pinned());
            assert_eq!(choice.own.map(|it| it.id).as_deref(), own, "{panes:?}");
            let heir = heir.map(|index: usize| pin_of(&all[index], &all, ""));
            assert_eq!(choice.recognition.candidate(), heir.as_ref(), "{panes:?}");
        }
    }
}
