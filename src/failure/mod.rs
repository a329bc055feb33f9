//! Why a command failed: pure functions, plus the log.
//!
//! 1. [`diagnose`] turns a finished [`Execution`] into a [`Diagnosis`]. Nothing in a diagnosis holds a secret.
//! 2. [`decide`] says what to show for its class in the user's [`Mode`].
//! 3. [`local_fix`] gives a corrected command line.
//! 4. [`FailureLog::append`] stores a [`Record`].
//! 5. [`prompt`] is what an agent is asked, [`proposed_fixes`] reads commands out of its answer, and
//!    [`FailureLog::set_analysis`] stores both.
//!
//! All of this runs in a process that has just started, while the user waits for a prompt, so nothing here compiles a
//! regular expression or builds an index.

mod class;
mod classify;
mod command_line;
mod diagnosis;
mod excerpt;
mod fix;
mod log;
mod pattern;
mod prompt;
mod redact;
mod remarks;
mod screen;
#[cfg(test)]
mod tests;

#[cfg(test)]
use class::Class;
pub use class::{Disposition, Mode, decide};
pub use command_line::{Token, current_pipeline, own_tokens};
pub use diagnosis::{Diagnosis, Execution, diagnose};
pub use fix::{Facts, code_blocks, harm, local_fix, nearest, proposed_fixes};
pub use log::{FailureLog, LogError, Record};
pub use prompt::{background, prompt};
pub use redact::{Redactor, redact};
pub use remarks::{misreading, next_step};
pub use screen::is_hidden;
