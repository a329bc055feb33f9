//! A command's output, from a pty relay or from tmux. Nushell gives its hooks none.

mod keep;
mod relay;
mod socket;
pub mod tmux;
mod token;
mod tracker;

pub use keep::Kept;
pub use relay::main;
pub use socket::RelayLink;
pub use token::RELAY_VARIABLE;
