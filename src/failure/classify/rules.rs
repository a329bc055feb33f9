//! The rule table. To teach it a new tool, add a line to a list in `phrases/`; a new rule is rarely needed.

use Test::*;

use super::evidence::{Clue, Evidence};
use super::{checks, status, wording};
use crate::failure::class::Class;
use crate::failure::class::Class::*;
use crate::failure::pattern::Phrases;
use crate::sys::process;

/// What decides when no other rule applies.
pub const NO_EVIDENCE: Rule = rule("no_evidence", UnknownFailure, Status(&[]));

/// In order: the first that applies decides.
pub const RULES: &[Rule] = &[
    rule("exit_code_zero", Success, Status(&[0])),
    rule("agent_command", ProviderOrInternalArtifact, Check(checks::is_ours)),
    // How the command was ended outweighs whatever it printed before.
    rule("picker_closed", InteractiveCancel, Check(checks::picker_was_closed)),
    rule("subshell_left", PipelineNormal, Check(checks::subshell_was_left)),
    rule("keyboard_signal", UserInterrupt, Signal(&[process::SIGINT, process::SIGQUIT, process::SIGTSTP])),
    rule("pipe_signal", PipelineNormal, Signal(&[process::SIGPIPE])),
    rule("ctrl_c_echoed", UserInterrupt, Check(checks::ctrl_c_was_echoed)),
    rule("fatal_signal", AbnormalSignal, Check(checks::died_by_signal)),
    rule("not_executable", PermissionDenied, Ending(Phrases("` refers to a file that is not executable"), 4)),
    rule("nushell_found_no_command", CommandNotFound, Check(checks::nushell_found_no_command)),
    rule("status_is_an_answer", PipelineNormal, Check(checks::status_is_an_answer)),
    rule("quiet_question", PipelineNormal, Check(checks::quiet_question_got_no)),
    rule("formatter_list", PipelineNormal, Check(checks::formatter_listed_files)),
    // A test may print any error at all, so its runner's verdict comes before the rest.
    rule("test_report", BuildOrTestFailure, Line(wording::TEST_REPORT)),
    rule("only_a_diff", PipelineNormal, Check(checks::printed_only_a_diff)),
    rule("interrupt_message", UserInterrupt, Ending(wording::INTERRUPT, 4)),
    rule("question_declined", InteractiveCancel, Check(checks::question_was_declined)),
    rule("answer_message", PipelineNormal, Check(checks::ended_with_an_answer)),
    rule("reader_left_early", PipelineNormal, Check(checks::reader_left_early)),
    rule("head_got_its_lines", PipelineNormal, Check(checks::head_got_its_lines)),
    // A root cause outweighs the failed build or script that it led to.
    rule("crash_message", AbnormalSignal, RootCause(wording::CRASH)),
    rule("missing_program", CommandNotFound, RootCause(wording::NOT_FOUND)),
    rule("spawn_failed", CommandNotFound, Check(checks::program_could_not_be_spawned)),
    rule("permission_message", PermissionDenied, RootCause(wording::PERMISSION)),
    rule("cancel_message", InteractiveCancel, Ending(wording::CANCEL, 2)),
    rule("arguments_refused", UsageOrHelp, Check(checks::usage_was_refused)),
    rule("nushell_assertion", BuildOrTestFailure, Check(checks::nushell_assertion_failed)),
    rule("compiler_error", BuildOrTestFailure, Line(wording::COMPILER)),
    rule("exception", GenericRuntimeFailure, Check(checks::program_threw)),
    rule("build_verdict", BuildOrTestFailure, Line(wording::BUILD)),
    rule("finding_at_a_place", BuildOrTestFailure, Line(wording::LOCATION)),
    rule("argument_named", UsageOrHelp, Check(checks::argument_was_named)),
    rule("setup_problem", GenericRuntimeFailure, Ending(wording::SETUP, 4)),
    rule("build_tool_complained", BuildOrTestFailure, Check(checks::build_tool_complained)),
    // Only weak evidence is left.
    rule("help_shown", UsageOrHelp, Check(checks::help_was_shown)),
    rule("loader_error", GenericRuntimeFailure, Line(wording::LOADER)),
    rule("exit_code_127", CommandNotFound, Status(&[127])),
    rule(
        "child_exit_code_127",
        CommandNotFound,
        Line(Phrases("exit*code 127\nexit*code: 127\nexit*status 127\nexit*status: 127\nwith status (127)")),
    ),
    rule("permission_exit_code", PermissionDenied, Status(&[126, 77])),
    rule("usage_exit_code", UsageOrHelp, Status(&[64])),
    rule("error_word", GenericRuntimeFailure, Line(wording::ERROR)),
    rule("prompt_unanswered", InteractiveCancel, Check(checks::prompt_was_left_unanswered)),
    rule("quit_chosen", InteractiveCancel, Check(checks::quit_was_chosen)),
    rule("question_got_a_report", PipelineNormal, Check(checks::question_got_a_report)),
    rule("last_words", GenericRuntimeFailure, Check(checks::said_more_than_progress)),
];

pub struct Rule {
    pub name: &'static str,
    pub class: Class,
    test: Test,
}

const fn rule(name: &'static str, class: Class, test: Test) -> Rule {
    Rule { name, class, test }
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
