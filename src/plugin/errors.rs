//! Errors on their way between Nushell and `app`.

use std::sync::Arc;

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
        let told = error(&original.msg, "here", Place::Command, original.help.as_deref().unwrap_or_default());
        Self { is_interrupt, original: Some(Arc::new(original)), ..told }
    }
}

/// `head` is the command's name where the user typed it.
pub fn labeled(error: Error, head: Span) -> LabeledError {
    if let Some(original) = error.original.as_ref().and_then(|original| original.downcast_ref::<LabeledError>()) {
        return original.clone();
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
    labeled.code = error.is_interrupt.then(|| INTERRUPTED.to_owned());
    labeled
}
