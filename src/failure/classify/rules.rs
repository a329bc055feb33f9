//! The rule table. To teach it a new tool, add a line to a list in `phrases/`; a new rule is rarely needed.

use super::evidence::{Clue, Evidence};
use super::{checks, phrases, status};
use crate::failure::class::Class::{self, *};
use crate::failure::pattern::Phrases;
use crate::sys::signal;
use Test::*;

/// In order: the first that applies decides, and a run that none applies to is an `unknown_failure`.
pub const RULES: &[Rule] = &[
    rule(Success, Status(&[0])),
    rule(ProviderOrInternalArtifact, Check(checks::is_ours)),
    // How the command was ended outweighs whatever it printed before.
    rule(InteractiveCancel, Check(checks::picker_was_closed)),
    rule(UserInterrupt, Signal(&[signal::SIGINT, signal::SIGQUIT, signal::SIGTSTP])),
    rule(PipelineNormal, Signal(&[signal::SIGPIPE])),
    rule(UserInterrupt, Check(checks::ctrl_c_was_echoed)),
    rule(AbnormalSignal, Check(checks::died_by_signal)),
    rule(PermissionDenied, Ending(Phrases("` refers to a file that is not executable"), 4)),
    rule(CommandNotFound, Check(checks::nushell_found_no_command)),
    rule(PipelineNormal, Check(checks::status_is_an_answer)),
    rule(PipelineNormal, Check(checks::quiet_question_got_no)),
    rule(PipelineNormal, Check(checks::formatter_listed_files)),
    // A test may print any error at all, so its runner's verdict comes before the rest.
    rule(BuildOrTestFailure, Line(phrases::TEST_REPORT)),
    rule(PipelineNormal, Check(checks::printed_only_a_diff)),
    rule(UserInterrupt, Ending(phrases::INTERRUPT, 4)),
    rule(InteractiveCancel, Check(checks::question_was_declined)),
    rule(PipelineNormal, Ending(phrases::ANSWER, 2)),
    rule(PipelineNormal, Check(checks::reader_left_early)),
    rule(PipelineNormal, Check(checks::head_got_its_lines)),
    // A root cause outweighs the failed build or script that it led to.
    rule(AbnormalSignal, RootCause(phrases::CRASH)),
    rule(CommandNotFound, RootCause(phrases::NOT_FOUND)),
    rule(CommandNotFound, Check(checks::program_could_not_be_spawned)),
    rule(PermissionDenied, RootCause(phrases::PERMISSION)),
    rule(InteractiveCancel, Ending(phrases::CANCEL, 2)),
    rule(UsageOrHelp, Check(checks::usage_was_refused)),
    rule(BuildOrTestFailure, Check(checks::nushell_assertion_failed)),
    rule(BuildOrTestFailure, Line(phrases::COMPILER)),
    rule(GenericRuntimeFailure, Check(checks::program_threw)),
    rule(BuildOrTestFailure, Line(phrases::BUILD)),
    rule(BuildOrTestFailure, Line(phrases::LOCATION)),
    rule(UsageOrHelp, Check(checks::argument_was_named)),
    rule(GenericRuntimeFailure, Ending(phrases::SETUP, 4)),
    rule(BuildOrTestFailure, Check(checks::build_tool_complained)),
    // Only weak evidence is left.
    rule(UsageOrHelp, Check(checks::help_was_shown)),
    rule(GenericRuntimeFailure, Line(phrases::LOADER)),
    rule(CommandNotFound, Status(&[127])),
    rule(CommandNotFound, Line(Phrases("exit*code 127\nexit*code: 127\nexit*status 127\nexit*status: 127"))),
    rule(PermissionDenied, Status(&[126, 77])),
    rule(UsageOrHelp, Status(&[64])),
    rule(GenericRuntimeFailure, Line(phrases::ERROR)),
    rule(InteractiveCancel, Check(checks::prompt_was_left_unanswered)),
    rule(InteractiveCancel, Check(checks::quit_was_chosen)),
    rule(PipelineNormal, Check(checks::question_got_a_report)),
    rule(GenericRuntimeFailure, Check(checks::said_more_than_progress)),
];

pub struct Rule {
    pub class: Class,
    test: Test,
}

const fn rule(class: Class, test: Test) -> Rule {
    Rule { class, test }
}

enum Test {
    Status(&'static [i64]),
    Signal(&'static [i32]),
    /// Any line matches.
    Line(Phrases),
    /// One of the last few lines matches.
    Ending(Phrases, usize),
    /// A line matches, and the program did not carry on and fail for another reason.
    RootCause(Phrases),
    Check(fn(&Evidence) -> Option<Clue>),
}

impl Rule {
    pub fn apply(&self, evidence: &Evidence) -> Option<Clue> {
        let exit_code = evidence.run.exit_code;
        let line = match self.test {
            Status(codes) => return codes.contains(&exit_code).then_some(Clue::NoLine),
            Signal(signals) => return signals.contains(&status::signal(exit_code)?).then_some(Clue::NoLine),
            Check(check) => return check(evidence),
            Line(phrases) => evidence.find(phrases).first().copied(),
            Ending(phrases, distance) => {
                evidence.find(phrases).pop().filter(|&line| evidence.is_near_end(line, distance))
            }
            RootCause(phrases) => checks::root_cause(evidence, phrases),
        };
        line.map(Clue::Line)
    }
}
