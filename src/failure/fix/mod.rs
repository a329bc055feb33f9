//! Corrected command lines. They are only ever text for the user to review.

mod attempt;
mod bash;
mod builtin;
mod execute_bit;
mod facts;
mod proposed;
mod rules;
mod safety;
mod suggested;
mod typo;

pub use facts::{Facts, FileKind};
pub use proposed::proposed_fixes;
pub use rules::local_fixes;
