//! The lists that the rules match. Each file in `phrases/` says what belongs in it; `pattern.rs` has the syntax.

use crate::failure::pattern::Phrases;

pub const ADVICE: Phrases = Phrases(include_str!("phrases/advice.txt"));
pub const ANSWER: Phrases = Phrases(include_str!("phrases/answer.txt"));
pub const ANSWERING_PROGRAMS: Phrases = Phrases(include_str!("phrases/answering_programs.txt"));
pub const ASSERTION: Phrases = Phrases(include_str!("phrases/assertion.txt"));
pub const BROKEN_PIPE: Phrases = Phrases(include_str!("phrases/broken_pipe.txt"));
pub const BUILD: Phrases = Phrases(include_str!("phrases/build.txt"));
pub const BUILD_TOOLS: Phrases = Phrases(include_str!("phrases/build_tools.txt"));
pub const BUILD_VERBS: Phrases = Phrases(include_str!("phrases/build_verbs.txt"));
pub const CANCEL: Phrases = Phrases(include_str!("phrases/cancel.txt"));
pub const COMPILER: Phrases = Phrases(include_str!("phrases/compiler.txt"));
pub const CONSEQUENCE: Phrases = Phrases(include_str!("phrases/consequence.txt"));
pub const CRASH: Phrases = Phrases(include_str!("phrases/crash.txt"));
pub const EARLY_READERS: Phrases = Phrases(include_str!("phrases/early_readers.txt"));
pub const ERROR: Phrases = Phrases(include_str!("phrases/error.txt"));
pub const EXCEPTION: Phrases = Phrases(include_str!("phrases/exception.txt"));
pub const HELP: Phrases = Phrases(include_str!("phrases/help.txt"));
pub const INTERRUPT: Phrases = Phrases(include_str!("phrases/interrupt.txt"));
pub const LABELLED_ERROR: Phrases = Phrases(include_str!("phrases/labelled_error.txt"));
pub const LOADER: Phrases = Phrases(include_str!("phrases/loader.txt"));
pub const LOCATION: Phrases = Phrases(include_str!("phrases/location.txt"));
pub const NOT_FOUND: Phrases = Phrases(include_str!("phrases/not_found.txt"));
pub const PERMISSION: Phrases = Phrases(include_str!("phrases/permission.txt"));
pub const PICKERS: Phrases = Phrases(include_str!("phrases/pickers.txt"));
pub const QUESTION: Phrases = Phrases(include_str!("phrases/question.txt"));
pub const QUIET_QUESTIONS: Phrases = Phrases(include_str!("phrases/quiet_questions.txt"));
pub const REFUSAL: Phrases = Phrases(include_str!("phrases/refusal.txt"));
pub const REPORT_QUESTIONS: Phrases = Phrases(include_str!("phrases/report_questions.txt"));
pub const SETUP: Phrases = Phrases(include_str!("phrases/setup.txt"));
pub const SPAWN: Phrases = Phrases(include_str!("phrases/spawn.txt"));
pub const STATED_CAUSE: Phrases = Phrases(include_str!("phrases/stated_cause.txt"));
pub const SUMMARY: Phrases = Phrases(include_str!("phrases/summary.txt"));
pub const TEST_REPORT: Phrases = Phrases(include_str!("phrases/test_report.txt"));
pub const TRAILER: Phrases = Phrases(include_str!("phrases/trailer.txt"));
pub const USAGE: Phrases = Phrases(include_str!("phrases/usage.txt"));
pub const WARNING: Phrases = Phrases(include_str!("phrases/warning.txt"));
