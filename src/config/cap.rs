//! `fleet.probes_per_day`: thins the fastest schedules to one rate, and leaves the slower ones be.

use std::sync::Arc;

use crate::core::BotSettings;

/// No bot gets less than one probe a day by this, even if added bots outnumber the cap.
pub(super) fn apply(bots: &mut [Arc<BotSettings>], cap: Option<u32>) {
    let Some(cap) = cap else { return };
    let mut wants: Vec<_> =
        bots.iter().filter(|it| !it.passive).map(|it| it.wanted().per_day()).collect();
    wants.sort_by(f64::total_cmp);
    let (mut left, mut most) = (f64::from(cap), f64::INFINITY);
    for (served, want) in wants.iter().enumerate() {
        let share = left / (wants.len() - served) as f64;
        if *want > share {
            most = share.max(1.0);
            break;
        }
        left -= want;
    }
    for bot in bots.iter_mut().filter(|it| !it.passive) {
        let wanted = bot.wanted().clone();
        let (schedule, uncapped) = match wanted.per_day() > most {
            true => (wanted.thinned(most), Some(wanted)),
            false => (wanted, None),
        };
        if bot.schedule != schedule {
            *bot = Arc::new(BotSettings { schedule, uncapped, ..BotSettings::clone(bot) });
        }
    }
}
