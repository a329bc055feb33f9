//! Corrected command lines. They are only ever text for the user to review.

mod attempt;
mod bash;
mod files;
mod nearest;
mod proposed;
mod rules;
mod safety;
mod slips;

pub use attempt::Facts;
pub use nearest::nearest;
pub use proposed::{code_blocks, proposed_fixes};
pub use rules::local_fix;
pub use safety::harm;
