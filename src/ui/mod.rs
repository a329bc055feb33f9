//! The terminal. Text from elsewhere passes through `crate::text` before it is written.

pub mod approval;
mod call_lines;
pub mod card;
mod chat_editor;
mod consent;
mod diff;
mod keyboard;
mod live;
mod markdown;
mod output;
mod progress;
mod question;
mod reply_view;
mod style;

pub use call_lines::ending_of;
pub use chat_editor::ChatEditor;
pub use consent::Consent;
pub use diff::coloured_diff;
pub use keyboard::Keyboard;
pub use live::Live;
pub use output::{columns, emit, warn};
pub use progress::ProgressBar;
pub use question::ApprovalQuestion;
pub use reply_view::{ReplyView, Showing};
pub use style::Style;
