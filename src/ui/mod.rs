//! The terminal. Text from elsewhere passes through `crate::text` before it is written.

pub mod approval;
pub mod card;
mod chat_editor;
mod consent;
mod keyboard;
mod live;
mod markdown;
mod output;
mod progress;
mod reply_view;
mod style;

pub use chat_editor::ChatEditor;
pub use consent::Consent;
pub use keyboard::Keyboard;
pub use live::Live;
pub use output::{columns, emit, warn};
pub use progress::ProgressBar;
pub use reply_view::{ReplyView, Showing};
pub use style::Style;
