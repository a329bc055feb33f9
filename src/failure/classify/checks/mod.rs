//! The rules that take more than a list of phrases.

mod answers;
mod common;
mod failures;
mod harmless;

pub use answers::*;
pub use failures::*;
pub use harmless::*;
