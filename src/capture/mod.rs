//! A command's output, from a pty relay or from tmux. Nushell gives its hooks none.

mod interactive;
mod keep;
mod link;
mod relay;
mod scrollback;
mod service;
mod start;
mod tap;
mod tmux;
mod token;
mod tracker;

pub use keep::Kept;
pub use link::RelayLink;
pub use scrollback::output_in_scrollback;
pub use start::main;
pub use tmux::Pane;
pub use token::RELAY_VARIABLE;
