//! A line of Nushell that a model wrote: what the model is told, and how its answer is checked without being run.

mod answer;
mod check;
mod columns;
mod language;
mod prompt;

pub use answer::Candidate;
pub use check::problems;
pub use columns::PipedShape;
pub use language::{CommandInfo, Deprecation, Language, Parameter, Piece};
pub use prompt::Wish;
