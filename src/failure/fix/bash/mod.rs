//! Bash, made to run from Nushell: in Nushell's own words where those surely do the same, and else by `agent bash`.

mod expression;
mod habits;
mod native;
mod own;
mod respell;
mod script;
mod signs;
mod translate;
mod word;

pub use habits::{habits, table_as_text};
pub use own::skips_a_protection;
pub use translate::{in_nushell, likely, unmistakable};
