//! The relay runs the interactive shell on a pty of its own, and sees what each command prints.

mod launch;
mod pump;
mod session;

pub use launch::Launch;
pub use session::{gave_up, run};
