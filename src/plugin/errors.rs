//! Errors on their way between Nushell and `app`.

use std::sync::Arc;

use nu_protocol::shell_error::bridge::ShellErrorBridge;
use nu_protocol::{LabeledError, ShellError, Span};

use crate::app::{Error, Place, error};

/// The code of the error that Ctrl-C gives.
const INTERRUPTED: &str = "agent::interrupted";

impl From<Span> for Place {
    fn from(span: Span) -> Self {
        Self::Source { start: span.start, end: span.end }
    }
}

impl From<ShellError> for Error {
    fn from(problem: ShellError) -> Self {
        let is_interrupt = matches!(problem, ShellError::Interrupted { .. });
        let original = LabeledError::from(problem);
        let is_interrupt = is_interrupt || original.code.as_deref() == Some(INTERRUPTED);
        let told = error(&original.msg, "here", Place::Command, original.help.as_deref().unwrap_or_default());
        Self { is_interrupt, original: Some(Arc::new(original)), ..told }
    }
}

/// Why a byte stream could not be read: the error of the command that makes it, where there is one.
pub fn read_error(problem: std::io::Error) -> Error {
    let problem = match problem.downcast::<LabeledError>() {
        Ok(ours) => return ShellError::from(ours).into(),
        Err(problem) => problem,
    };
    match ShellErrorBridge::try_from(problem) {
        Ok(ShellErrorBridge(cause)) => cause.into(),
        Err(problem) => error(
            format!("Can't read the input: {problem}"),
            "needs it",
            Place::Command,
            "Check the command before this one.",
        ),
    }
}

/// `head` is the command's name where the user typed it.
pub fn labeled(error: Error, head: Span) -> LabeledError {
    if let Some(original) = error.original.as_ref().and_then(|original| original.downcast_ref::<LabeledError>()) {
        return original.clone();
    }
    if error.is_interrupt {
        // The user knows where it stopped. It is still an error, so that nothing after it runs.
        return LabeledError::new(format!("{}. {}", error.what, error.next_step).trim_end()).with_code(INTERRUPTED);
    }
    let mut labeled = LabeledError::new(error.what);
    for (label, place) in error.labels {
        let span = match place {
            Place::Command => head,
            Place::Source { start, end } => Span::new(start, end),
        };
        labeled = labeled.with_label(label, span);
    }
    labeled.help = Some(error.next_step).filter(|next_step| !next_step.is_empty());

    labeled
}
