use std::io::{self, ErrorKind, Write};
use std::path::Path;

use crate::abi::{Event, Failure};
use serde::{Deserialize, Serialize};

use crate::changes::ChangesError;
use crate::presets::trust::{self, Finding};
use crate::text::listed;

/// What went wrong and what to do next. It travels as an `error` frame.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Fault {
    pub code: String,
    pub message: String,
    pub help: Option<String>,
}

pub type Result<T, E = Fault> = std::result::Result<T, E>;

impl Fault {
    pub fn new(code: &str, message: impl Into<String>) -> Self {
        Self { code: code.to_owned(), message: message.into(), help: None }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new("EINVAL", message)
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// The work was not done, since requests for these tools were refused for want of anybody to ask.
    pub fn unanswered(tools: &[&str]) -> Self {
        let message = format!("its request for {} was denied, as nobody could be asked", tools.join(" and "));
        Self::new("EPERM", message).help(format!(
            "Allow it with `--approve [{}]`, or accept such refusals with `--approve []`.",
            tools.join(" ")
        ))
    }

    pub fn untrusted(findings: &[Finding]) -> Self {
        let files = listed(findings.iter().map(|finding| finding.file.display()));
        let message = format!("this project has agent settings that you have not trusted: {files}");
        Self::new("EPERM", message).help(format!("{}Read them, and then add --trust.", trust::shown(findings)))
    }

    pub fn out_of_time() -> Self {
        Self::new("ETIMEDOUT", "it was ended at its --max-time")
            .help("Raise --max-time, or ask for less. What it did so far is kept.")
    }

    /// A file operation that failed. `verb` completes "can't ... PATH".
    pub fn file(verb: &str, path: &Path, error: &io::Error) -> Self {
        let (code, help) = match error.kind() {
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded => {
                ("ENOSPC", "Free some disk space and try again. The history so far is intact.")
            }
            ErrorKind::FileTooLarge => ("EFBIG", "Raise the file size limit, or start a new session with --new."),
            ErrorKind::ReadOnlyFilesystem => ("EROFS", "Make that disk writable, or set XDG_DATA_HOME to one that is."),
            ErrorKind::PermissionDenied => ("EACCES", "Check the owner and mode of that path."),
            ErrorKind::NotFound => ("ENOENT", "It was moved or deleted. Try again."),
            _ => ("EIO", "Check that path, and try again."),
        };
        Self::new(code, format!("can't {verb} {}: {error}", path.display())).help(help)
    }

    pub fn frame(&self) -> Event {
        Event::Error(self.clone().into_failure().into())
    }

    pub fn into_failure(self) -> Failure {
        Failure { code: Some(self.code), message: self.message, help: self.help, ..Failure::default() }
    }

    /// The cause and the next step, as one text.
    pub fn explain(&self) -> String {
        self.help.as_ref().map_or_else(|| self.message.clone(), |help| format!("{}\n{help}", self.message))
    }
}

impl From<ChangesError> for Fault {
    fn from(problem: ChangesError) -> Self {
        Self::new("EIO", problem.to_string()).help(problem.next_step())
    }
}

/// Logs a fault that no client is there to hear of.
pub fn report(result: Result<()>) {
    if let Err(fault) = result {
        let _ = writeln!(io::stderr(), "{}", fault.explain());
    }
}
