//! Bash, made to run from Nushell: in Nushell's own words where those surely do the same, and else by `agent bash`.

mod dollars;
mod expression;
mod habits;
mod keywords;
mod native;
mod own;
mod respell;
mod script;
mod signs;
mod stage;
mod statement;
mod translate;
mod word;

pub use habits::habits;
pub use own::skips_a_protection;
pub use stage::table_as_text;
pub use translate::{in_nushell, likely, unmistakable};
