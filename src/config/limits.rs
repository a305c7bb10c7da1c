//! The limits on what the files may hold. Each is far above real use; `docs/config.md` lists them.

use std::ops::RangeInclusive;
use std::time::Duration;

use crate::core::DAY;

pub(super) const FILE_BYTES: u64 = 256 << 10;
pub(super) const BOTS: usize = 10_000;
/// In characters. A name has to fit in Discord's buttons and choices, with room to spare.
pub(super) const NAME: usize = 64;
pub(super) const GROUP: usize = 32;
pub(super) const PROBES_PER_DAY: RangeInclusive<u32> = 1..=10_000_000;
/// In characters, with the placeholders filled in. Discord takes 2,000.
pub(super) const MESSAGE: usize = 1_900;
/// In bytes: any other text, such as a URL or a webhook's body.
pub(super) const TEXT: usize = 16 << 10;
pub(super) const LIST: usize = 500;
pub(super) const POSTS: usize = 24;
/// In characters.
pub(super) const PATTERN: usize = 1_000;
/// In characters, for one list. Its compiled size is known only after parsing, which is costly too.
pub(super) const PATTERNS: usize = 5_000;
/// What one list of patterns may compile to. A short pattern can be huge: `(\w{99}){99}`.
pub(super) const COMPILED_BYTES: usize = 1 << 20;
pub(super) const FAILURES: RangeInclusive<u32> = 1..=100;
/// For a policy key, such as `budget`.
pub(super) const COUNT: RangeInclusive<u32> = 0..=10_000;
pub(super) const REQUESTS_PER_SECOND: RangeInclusive<u32> = 1..=10_000;
pub(super) const SHORTEST: Duration = Duration::from_millis(100);
pub(super) const LONGEST: Duration = DAY.saturating_mul(3_660);

/// Discord lets an account post five messages in five seconds in one channel.
pub(super) const CHANNEL_PACE: Duration = Duration::from_secs(1);
/// Telegram lets a bot post 20 messages a minute in one group.
pub(super) const GROUP_PACE: Duration = Duration::from_secs(3);
