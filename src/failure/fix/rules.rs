//! The table of fix rules.

use super::attempt::{Attempt, Facts};
use super::{bash, safety, slips};
use crate::failure::class::Class;
use crate::failure::diagnosis::{Diagnosis, Execution};

enum FixRule {
    /// The line means what it says, in bash. Its fix does the same, so it can skip no check that the line kept.
    Translation(fn(&Attempt) -> Option<String>),
    /// The line does not say what was meant, and failed.
    Slip(fn(&Attempt) -> Option<String>),
}

/// The first rule that gives a safe line decides, so the surest come first.
const RULES: &[FixRule] = {
    use FixRule::{Slip, Translation};
    &[
        Slip(slips::pasted::typography),
        Slip(slips::syntax::operators),
        Translation(bash::table_as_text),
        Translation(bash::unmistakable),
        Slip(slips::syntax::unclosed),
        Slip(slips::syntax::assignment),
        Slip(slips::syntax::units),
        Slip(slips::syntax::variable),
        Slip(slips::column::mistyped),
        Slip(slips::path::missing_execute_bit),
        Slip(slips::command::mistyped),
        Slip(slips::task::package_script),
        Slip(slips::task::make_target),
        Slip(slips::task::python_module),
        Slip(slips::subcommand::of_nushell),
        Slip(slips::subcommand::of_program),
        Slip(slips::flag::of_nushell),
        Slip(slips::flag::left_out),
        Slip(slips::flag::of_program),
        Slip(slips::git::state),
        Slip(slips::git::name),
        Slip(slips::git::usage),
        Slip(slips::path::spaces),
        Slip(slips::path::folder_for_file),
        Translation(bash::likely),
        Slip(slips::path::mend),
        Slip(slips::suggested::spelling),
        Slip(slips::suggested::command),
        Translation(bash::habits),
    ]
};

/// The corrected line. It parses, and skips no safety check which the user had not skipped already. It is made from
/// the line as typed, so it may hold the user's secrets.
pub fn local_fix(run: &Execution, diagnosis: &Diagnosis, facts: &dyn Facts) -> Option<String> {
    if diagnosis.class == Class::ProviderOrInternalArtifact || run.command.len() > safety::MAX_FIX_BYTES {
        return None;
    }
    let attempt = Attempt::new(run, diagnosis, facts);
    RULES.iter().find_map(|rule| {
        let fix = match rule {
            FixRule::Translation(translate) => translate(&attempt)?,
            FixRule::Slip(correct) if attempt.has_failed => {
                let fix = correct(&attempt).filter(|fix| !safety::skips_a_check(fix, attempt.line))?;
                // What was mistyped may have been bash.
                bash::in_nushell(&attempt.with_line(&fix))?
            }
            FixRule::Slip(_) => return None,
        };
        (fix != attempt.line && safety::is_showable(&fix)).then_some(fix)
    })
}
