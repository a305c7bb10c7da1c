//! The open pages, with what each asks of a person.

use super::table::{aligned, plain, styled};
use super::{Clock, HEADING, paragraphs};
use crate::core::{Alert, Standing};

pub fn pages(pages: &[Alert], clock: Clock) -> String {
    if pages.is_empty() {
        return "No page is open.".to_owned();
    }
    paragraphs(pages.iter().map(|page| one(page, clock)))
}

fn one(page: &Alert, clock: Clock) -> String {
    let mut lines = Vec::new();
    if let Some((number, standing)) = &page.page {
        let (raised, standing) = (clock.relative(page.at), stands(standing, clock));
        lines.push(format!("Page {number} · raised {raised} · {standing}"));
    }
    lines.push(page.body());
    let lines = aligned("  ", lines.into_iter().map(|line| [plain(line)]));
    format!("{}\n{lines}", styled(HEADING, &page.title))
}

fn stands(standing: &Standing, clock: Clock) -> String {
    match standing {
        Standing::Held(until) => format!("quiet until {}", clock.deadline(*until)),
        Standing::Open | Standing::Repeated => "nobody has taken it".to_owned(),
        Standing::Taken { by, .. } => format!("{by} is on it"),
        Standing::Snoozed { by, until } => {
            format!("snoozed by {by} until {}", clock.deadline(*until))
        }
        Standing::Over(_) | Standing::Replaced => "over".to_owned(),
    }
}
