//! The table of fix rules.

use super::attempt::Attempt;
use super::facts::Facts;
use super::safety::{self, MAX_FIX_BYTES};
use super::{bash, builtin, execute_bit, suggested, typo};
use crate::failure::classify::missing_command;
use crate::failure::command_line::calls;
use crate::failure::{Diagnosis, Execution};

/// The surest first.
const RULES: &[fn(&Attempt) -> Vec<String>] =
    &[suggested::fixes, bash::fixes, builtin::fixes, execute_bit::fixes, typo::fixes];

/// Corrections of the line as typed, best first. Each is one line that skips no safety check which the user had not
/// skipped already. It may hold the user's secrets, and it may not parse.
pub fn local_fixes(run: &Execution, diagnosis: &Diagnosis, facts: &dyn Facts) -> Vec<String> {
    let (command, output) = (run.command.trim(), diagnosis.excerpt.as_str());
    if !diagnosis.class.is_failure() || command.len() > MAX_FIX_BYTES {
        return Vec::new();
    }
    let missing = missing_command(output).or(run.not_found);
    let attempt = Attempt { command, calls: calls(command), exit_code: run.exit_code, output, missing, facts };
    safety::offerable(RULES.iter().flat_map(|rule| rule(&attempt)).collect(), command)
}
