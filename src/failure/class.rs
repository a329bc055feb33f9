//! The kinds of failure, and what each mode shows for them.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Class {
    CommandNotFound,
    PermissionDenied,
    BuildOrTestFailure,
    AbnormalSignal,
    GenericRuntimeFailure,
    UsageOrHelp,
    Success,
    InteractiveCancel,
    UserInterrupt,
    PipelineNormal,
    ProviderOrInternalArtifact,
    /// Also stands for a class that a later version wrote to the log.
    #[serde(other)]
    UnknownFailure,
}

impl Class {
    pub fn as_str(self) -> &'static str {
        self.names().0
    }

    /// The class in words, for a heading.
    pub fn title(self) -> &'static str {
        self.names().1
    }

    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::CommandNotFound => ("command_not_found", "command not found"),
            Self::PermissionDenied => ("permission_denied", "permission denied"),
            Self::BuildOrTestFailure => ("build_or_test_failure", "build or check failed"),
            Self::AbnormalSignal => ("abnormal_signal", "crashed or killed"),
            Self::GenericRuntimeFailure => ("generic_runtime_failure", "command failed"),
            Self::UsageOrHelp => ("usage_or_help", "wrong usage"),
            Self::UnknownFailure => ("unknown_failure", "failed, cause unknown"),
            Self::Success => ("success", "success"),
            Self::InteractiveCancel => ("interactive_cancel", "cancelled"),
            Self::UserInterrupt => ("user_interrupt", "interrupted"),
            Self::PipelineNormal => ("pipeline_normal", "normal answer"),
            Self::ProviderOrInternalArtifact => ("provider_or_internal_artifact", "agent command"),
        }
    }

    /// False for the five classes where nothing went wrong that the user needs to be told about.
    pub fn is_failure(self) -> bool {
        !matches!(
            self,
            Self::Success
                | Self::InteractiveCancel
                | Self::UserInterrupt
                | Self::PipelineNormal
                | Self::ProviderOrInternalArtifact
        )
    }
}

/// The `analysis_mode` setting.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Mode {
    #[default]
    Smart,
    Auto,
    Manual,
    Off,
}

impl Mode {
    pub const ALL: [Self; 4] = [Self::Smart, Self::Auto, Self::Manual, Self::Off];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Smart => "smart",
            Self::Auto => "auto",
            Self::Manual => "manual",
            Self::Off => "off",
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not a mode: use smart, auto, manual or off")]
pub struct UnknownMode(String);

impl FromStr for Mode {
    type Err = UnknownMode;

    fn from_str(name: &str) -> Result<Self, UnknownMode> {
        Self::ALL
            .into_iter()
            .find(|mode| mode.as_str().eq_ignore_ascii_case(name))
            .ok_or_else(|| UnknownMode(name.to_owned()))
    }
}

/// What the user is shown.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Disposition {
    Analyze,
    Card,
    Hint,
    #[serde(other)]
    Silent,
}

impl Disposition {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Analyze => "analyze",
            Self::Card => "card",
            Self::Hint => "hint",
            Self::Silent => "silent",
        }
    }
}

pub fn decide(mode: Mode, class: Class) -> Disposition {
    use Disposition::{Analyze, Card, Hint, Silent};
    let (auto, smart, manual) = match class {
        Class::CommandNotFound | Class::PermissionDenied | Class::AbnormalSignal | Class::BuildOrTestFailure => {
            (Analyze, Card, Card)
        }
        Class::GenericRuntimeFailure => (Analyze, Hint, Card),
        Class::UnknownFailure => (Card, Hint, Hint),
        Class::UsageOrHelp => (Hint, Silent, Silent),
        _ => return Silent,
    };
    match mode {
        Mode::Auto => auto,
        Mode::Smart => smart,
        Mode::Manual => manual,
        Mode::Off => Silent,
    }
}
