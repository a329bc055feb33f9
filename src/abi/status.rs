//! The words for how a session, a child, a run or a call stands.

/// A session's `state`, or a child's `status`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Idle,
    Pending,
    Active,
    Done,
    Cancelled,
    Error,
}

impl State {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Idle => "idle",
            Self::Pending => "pending",
            Self::Active => "active",
            Self::Done => "done",
            Self::Cancelled => "cancelled",
            Self::Error => "error",
        }
    }

    pub fn parse(word: &str) -> Option<Self> {
        let all = [Self::Idle, Self::Pending, Self::Active, Self::Done, Self::Cancelled, Self::Error];
        // Some versions of CortexFS have this word for `active`.
        all.into_iter().find(|state| state.as_str() == word).or((word == "running").then_some(Self::Active))
    }

    pub fn has_ended(self) -> bool {
        matches!(self, Self::Done | Self::Cancelled | Self::Error)
    }
}

/// The `status` of a run's `done`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunStatus {
    Ok,
    Cancelled,
    Error,
}

impl RunStatus {
    pub fn as_str(self) -> &'static str {
        if self == Self::Ok { "ok" } else { self.state().as_str() }
    }

    pub fn parse(word: &str) -> Option<Self> {
        [Self::Ok, Self::Cancelled, Self::Error].into_iter().find(|status| status.as_str() == word)
    }

    /// What the run's session or child becomes.
    pub fn state(self) -> State {
        match self {
            Self::Ok => State::Done,
            Self::Cancelled => State::Cancelled,
            Self::Error => State::Error,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallStatus {
    Ok,
    Error,
    Denied,
}

impl CallStatus {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Ok => RunStatus::Ok.as_str(),
            Self::Error => RunStatus::Error.as_str(),
            Self::Denied => "denied",
        }
    }
}

/// The `status` of an agent that has a run going. Otherwise it is idle.
pub const BUSY: &str = "busy";
/// The `status` of a root.
pub const READY: &str = "ready";
