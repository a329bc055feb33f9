use crate::history::TreeError;
use crate::ui;

/// Turns a problem that hides nothing else into a warning.
pub struct Warnings {
    tolerance: Tolerance,
    count: usize,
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

    pub fn new(tolerance: Tolerance) -> Self {
        Self { tolerance, count: 0 }
    }

    pub fn for_sessions(is_many: bool) -> Self {
        Self::new(if is_many { Tolerance::Files } else { Tolerance::Lines })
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

    fn warn(&mut self, problem: &TreeError) {
        self.count += 1;
        if self.count <= Self::LIMIT {
            ui::warn(&format!("warning: {problem}. It was skipped."));
        } else if self.count == Self::LIMIT + 1 {
            ui::warn("warning: there is more damage, which is skipped and not listed.");
        }
    }
}
