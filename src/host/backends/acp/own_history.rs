//! Gemini CLI tells its client nothing of a command's exit code, and calls every command that ran a success.
//! It does store the code in its own history.

use std::path::PathBuf;
use std::time::Duration;

use tokio::task::spawn_blocking;

use crate::abi::Name;
use crate::abi::extension::Env;
use crate::history::{ProgramSource, Source};
use crate::presets::Preset;

/// It may store a result a moment after it has reported the call.
const WAITS_MS: [u64; 4] = [0, 30, 120, 350];

#[derive(Clone)]
pub struct OwnHistory {
    preset: &'static Preset,
    session: Name,
    env: Env,
}

impl OwnHistory {
    pub fn of(preset: Option<&'static Preset>, session: &str, env: &Env) -> Option<Self> {
        let preset = preset.filter(|preset| preset.name == "gemini")?;
        Some(Self { preset, session: Name::session(session).ok()?, env: env.clone() })
    }

    pub async fn exit_code(&self, call: &str) -> Option<i64> {
        for wait in WAITS_MS {
            tokio::time::sleep(Duration::from_millis(wait)).await;
            let (history, call) = (self.clone(), call.to_owned());
            if let Ok(Some(exit_code)) = spawn_blocking(move || history.stored(&call)).await {
                return exit_code;
            }
        }
        None
    }

    /// `None` if the call has no result yet.
    fn stored(self, call: &str) -> Option<Option<i64>> {
        let variables = move |name: &str| self.env.get(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let source = ProgramSource::open(&self.session, self.preset.name, &variables, false)?;
        let mut ended = source.calls(&self.session).flatten().filter(|stored| stored.status.is_some());
        ended.find(|stored| stored.id.as_deref() == Some(call)).map(|stored| stored.exit_code)
    }
}
