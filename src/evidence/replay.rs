//! The readers without their files and sockets, for the tests that replay what real agents wrote.

pub use super::claude::replay as claude_code;
pub use super::hermes::replay as hermes;
pub use super::openclaw::records::Memory;
pub use super::openclaw::replay as openclaw;
