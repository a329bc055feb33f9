//! What a user lends an agent: tables to query, and commands to call.

pub mod command;
pub mod query;
pub mod tables;

/// The MCP server's name. Users have Nushell's own as `nu`.
pub const SERVER: &str = "lent";
pub const QUERY: &str = "query";
/// The most that one call gives back. Codex cuts a result at 50 kB.
pub const MAX_RESULT_BYTES: usize = 24_000;
