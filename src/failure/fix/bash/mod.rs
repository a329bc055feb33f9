//! Bash, made to run from Nushell: in Nushell's own words where those surely do the same, and else by `agent bash`.

mod expression;
mod habits;
mod native;
mod script;
mod signs;
mod translate;
mod word;

pub use habits::habits;
pub use translate::{in_nushell, likely, unmistakable};
