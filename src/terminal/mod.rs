//! The terminal, and the flows that take its keys: the card, a reply, approvals and the chat.
//! Text from elsewhere passes through `crate::text` before it is written.

pub mod analysis;
pub mod approval;
mod call_lines;
pub mod card;
pub mod chat;
mod consent;
mod diff;
pub mod failure;
mod keyboard;
mod live;
mod markdown;
mod output;
mod progress;
mod question;
mod reply_screen;
mod reply_view;
mod style;
pub mod transcript;
pub mod typed_ahead;

use std::sync::Arc;

pub use diff::coloured_diff;
pub use keyboard::Keyboard;
pub use live::Live;
pub use output::{columns, emit, warn};
pub use progress::ProgressBar;
pub use reply_screen::ReplyScreen;
pub use style::Style;

use crate::app::fixes::Interpreter;

/// A shell, with the terminal that it may have.
pub trait Tty: Interpreter {
    fn share_tty(&self) -> Arc<dyn Tty>;

    /// Takes the terminal's keys, if there is a terminal.
    fn keyboard(&self) -> Option<Keyboard>;

    fn colour(&self) -> bool;

    /// Whether a background job made the call.
    fn is_in_background(&self) -> bool;
}
