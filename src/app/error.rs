use std::any::Any;
use std::sync::Arc;

use crate::history::TreeError;
use crate::text::scrub;

pub type Result<T> = std::result::Result<T, Error>;

/// Where in the user's line an error points.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Place {
    /// The name of the command that is running.
    #[default]
    Command,
    Source {
        start: usize,
        end: usize,
    },
}

/// A value from the user, and where they gave it.
#[derive(Clone, Debug, PartialEq)]
pub struct Given<T> {
    pub item: T,
    pub place: Place,
}

impl<T> Given<T> {
    /// A value that is not on the user's line, such as a setting.
    pub fn unplaced(item: T) -> Self {
        Self { item, place: Place::Command }
    }

    pub fn place_of(given: Option<&Self>) -> Place {
        given.map_or(Place::Command, |given| given.place)
    }
}

/// Why a command failed. Its texts are safe to show.
#[derive(Clone, Debug)]
pub struct Error {
    pub what: String,
    pub labels: Vec<(String, Place)>,
    pub next_step: String,
    /// The user stopped the command.
    pub is_interrupt: bool,
    /// An error of the shell's own that is passing through, for the shell to get back whole.
    pub original: Option<Arc<dyn Any + Send + Sync>>,
}

/// An error that says what happened, points at the argument, and names the next step.
pub fn error(
    what: impl AsRef<str>,
    label: impl AsRef<str>,
    place: impl Into<Place>,
    next_step: impl AsRef<str>,
) -> Error {
    let what = scrub(what.as_ref()).into_owned();
    Error { what, labels: Vec::new(), next_step: String::new(), is_interrupt: false, original: None }
        .with_label(label, place)
        .with_next_step(next_step)
}

impl Error {
    pub fn interrupted(next_step: impl AsRef<str>) -> Self {
        Self { is_interrupt: true, ..error("Interrupted", "stopped here", Place::Command, next_step) }
    }

    pub fn with_label(mut self, label: impl AsRef<str>, place: impl Into<Place>) -> Self {
        self.labels.push((scrub(label.as_ref()).into_owned(), place.into()));
        self
    }

    pub fn with_next_step(self, next_step: impl AsRef<str>) -> Self {
        Self { next_step: scrub(next_step.as_ref()).into_owned(), ..self }
    }

    /// The error as a sentence or two, for where it is not raised.
    pub fn describe(&self) -> String {
        format!("{}. {}", self.what.trim_end_matches('.'), self.next_step)
    }
}

impl From<TreeError> for Error {
    fn from(problem: TreeError) -> Self {
        let next_step = match problem {
            TreeError::Unreadable { .. } => {
                "Check that path and its permissions. `agent doctor` shows the tree in use."
            }
            TreeError::NotUnderstood { .. } => "A newer nu_plugin_agent may read it.",
            TreeError::Damaged { .. } => "Mend that line, or leave out --strict to skip it with a warning.",
        };
        error(problem.to_string(), "while reading for this", Place::Command, next_step)
    }
}
