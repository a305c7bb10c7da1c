//! Every view, as a person reads it and at its largest.

mod limits;
mod reading;
mod telegram;

use super::card;
use super::discord::render;
use super::ledger::Ledger;
use super::outbox::Batch;
use super::outgoing::Outgoing;
use super::samples::{ATLAS, NOW};
use crate::control::Overview;
use crate::core::{Alert, BotStatus, Condition, IncidentRecord, RestartRecord};

fn fleet(bots: Vec<BotStatus>) -> Overview {
    Overview { at: *NOW, condition: Condition::default(), bots }
}

fn batch(alerts: Vec<Alert>) -> Batch {
    Batch { number: 1, alerts, dropped: 0, late: false }
}

fn card_of(incident: &IncidentRecord, restarts: &[RestartRecord], fleet: &[BotStatus]) -> Outgoing {
    let mut ledger = Ledger::default();
    ledger.incident(incident.clone());
    for restart in restarts {
        ledger.restart(&RestartRecord { incidents: vec![incident.id], ..restart.clone() });
    }
    card::card(&ledger.cards[&incident.id], fleet, &ATLAS)
}

/// The content, title, description and footer.
fn texts(draft: &Outgoing) -> [String; 4] {
    let json = render::edit(draft);
    ["/content", "/embeds/0/title", "/embeds/0/description", "/embeds/0/footer/text"]
        .map(|path| json.pointer(path).and_then(|text| text.as_str()).unwrap_or("").to_owned())
}

/// One field of each button.
fn buttons(draft: &Outgoing, field: &str) -> Vec<String> {
    let json = render::edit(draft);
    let row = json["components"][0]["components"].as_array().into_iter().flatten();
    row.map(|button| button[field].as_str().unwrap().to_owned()).collect()
}
