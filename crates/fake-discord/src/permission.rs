//! Discord's permission bits.

pub const ADMINISTRATOR: u64 = 1 << 3;
pub const MANAGE_CHANNELS: u64 = 1 << 4;
pub const MANAGE_SERVER: u64 = 1 << 5;
pub const ADD_REACTIONS: u64 = 1 << 6;
pub const VIEW: u64 = 1 << 10;
pub const SEND: u64 = 1 << 11;
pub const MANAGE_MESSAGES: u64 = 1 << 13;
pub const EMBED_LINKS: u64 = 1 << 14;
pub const ATTACH_FILES: u64 = 1 << 15;
pub const READ_HISTORY: u64 = 1 << 16;
pub const MENTION_EVERYONE: u64 = 1 << 17;
pub const CONNECT: u64 = 1 << 20;
pub const USE_COMMANDS: u64 = 1 << 31;
pub const MANAGE_THREADS: u64 = 1 << 34;
pub const START_THREADS: u64 = 1 << 35;
pub const SEND_IN_THREADS: u64 = 1 << 38;
pub const PIN: u64 = 1 << 51;

pub const ALL: u64 = (1 << 53) - 1;

/// What `@everyone` may do on a new server, as far as it matters here.
pub const EVERYONE: u64 = VIEW
    | SEND
    | ADD_REACTIONS
    | EMBED_LINKS
    | ATTACH_FILES
    | READ_HISTORY
    | MENTION_EVERYONE
    | CONNECT
    | USE_COMMANDS
    | START_THREADS
    | SEND_IN_THREADS;
