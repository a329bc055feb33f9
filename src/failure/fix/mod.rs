//! Corrected command lines. They are only ever text for the user to review.

mod attempt;
mod bash;
mod conditions;
mod facts;
mod files;
mod literal;
mod nearest;
mod proposed;
mod rules;
mod safety;
mod slips;
mod vocabulary;

pub use facts::Facts;
pub use nearest::nearest;
pub use proposed::{code_blocks, proposed_fixes};
pub use rules::local_fix;
pub use safety::harm;
