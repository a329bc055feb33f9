//! The terminal, and the flows that take its keys: the card, a reply, approvals and the chat.
//! Text from elsewhere passes through `crate::text` before it is written.

pub mod analysis;
pub mod approval;
pub mod card;
pub mod chat;
mod consent;
mod diff_lines;
pub mod failure;
mod keyboard;
mod line_input;
mod live;
mod markdown;
mod output;
mod picker;
mod reply_screen;
mod reply_view;
mod steering_line;
pub mod transcript;
pub mod typed_ahead;

use std::sync::Arc;

use crate::app::fixes::Interpreter;

pub use keyboard::Keyboard;
pub use live::Live;
pub use output::{ProgressBar, Style, coloured_diff, columns, emit, warn};
pub use reply_screen::ReplyScreen;
pub use steering_line::Typing;

/// A shell, with the terminal that it may have.
pub trait Tty: Interpreter {
    fn share_tty(&self) -> Arc<dyn Tty>;

    /// Takes the terminal's keys, if there is a terminal.
    fn keyboard(&self) -> Option<Keyboard>;

    fn colour(&self) -> bool;

    /// Whether Escape takes the line editor to another mode, as in vi and helix.
    fn edits_in_modes(&self) -> bool;
}
