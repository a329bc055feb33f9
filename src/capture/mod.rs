//! A command's output, from a pty relay or from tmux. Nushell gives its hooks none.

mod interactive;
mod keep;
mod link;
mod relay;
mod service;
mod tap;
mod tmux;
mod tracker;
mod typing;

pub use keep::Kept;
pub use link::{RELAY_VARIABLE, RelayLink};
pub use tap::main;
pub use tmux::{Pane, output_in_scrollback};
