use crate::app::select::SessionSelection;
use crate::history::TreeError;
use std::collections::HashSet;
use std::sync::Arc;

use crate::app::Caller;

/// Turns a problem that hides nothing else into a warning.
pub struct Warnings {
    caller: Arc<dyn Caller>,
    tolerance: Tolerance,
    count: usize,
    /// The forms and files that have had their one warning.
    told: HashSet<String>,
}

/// What may be skipped.
#[derive(Clone, Copy, PartialEq)]
pub enum Tolerance {
    Nothing,
    Lines,
    /// With several sessions, one unreadable log must not hide the others.
    Files,
}

impl Warnings {
    const LIMIT: usize = 100;

    pub fn new(caller: &dyn Caller, tolerance: Tolerance) -> Self {
        Self { caller: caller.share(), tolerance, count: 0, told: HashSet::new() }
    }

    pub fn for_sessions(caller: &dyn Caller, selection: &SessionSelection) -> Self {
        let mut warnings = Self::new(caller, if selection.is_many { Tolerance::Files } else { Tolerance::Lines });
        selection.problems.iter().for_each(|problem| warnings.warn(problem));
        warnings
    }

    /// Gives back a problem that must end the reading.
    pub fn absorb(&mut self, problem: TreeError) -> Result<(), TreeError> {
        match (self.tolerance, &problem) {
            (Tolerance::Nothing, _) | (Tolerance::Lines, TreeError::Unreadable { .. }) => return Err(problem),
            _ => self.warn(&problem),
        }
        Ok(())
    }

    /// What was read, or else a warning.
    pub fn keep<T>(&mut self, read: Result<T, TreeError>) -> Option<T> {
        read.map_err(|problem| self.warn(&problem)).ok()
    }

    pub fn warn(&mut self, problem: &TreeError) {
        let subject = match problem {
            TreeError::NotUnderstood { form, .. } => Some((*form).to_owned()),
            TreeError::Unreadable { path, .. } => Some(path.to_string_lossy().into_owned()),
            TreeError::Damaged { .. } => None,
        };
        if subject.is_some_and(|subject| !self.told.insert(subject)) {
            return;
        }
        self.count += 1;
        if self.count <= Self::LIMIT {
            self.caller.warn(&format!("warning: {problem}. It was skipped."));
        } else if self.count == Self::LIMIT + 1 {
            self.caller.warn("warning: there is more damage, which is skipped and not listed.");
        }
    }
}
