//! What an agent stores and does not tell: Gemini CLI a command's exit code, opencode the tokens of all but its last
//! request, and both that a reply was cut.

use std::path::PathBuf;
use std::time::Duration;

use chrono::{DateTime, FixedOffset, SubsecRound, Utc};
use tokio::task::spawn_blocking;

use crate::abi::Name;
use crate::abi::extension::Env;
use crate::history::{ProgramSource, RunSummary, Source};
use crate::presets::Preset;

/// It may store a result a moment after it has reported the call.
const WAITS_MS: [u64; 4] = [0, 30, 120, 350];

#[derive(Clone)]
pub struct OwnHistory {
    preset: &'static Preset,
    session: Name,
    env: Env,
    opened: DateTime<FixedOffset>,
}

impl OwnHistory {
    pub fn of(preset: Option<&'static Preset>, session: &str, env: &Env) -> Option<Self> {
        let preset = preset.filter(|preset| preset.coding().is_some_and(|agent| agent.tells_only_its_history()))?;
        Some(Self {
            preset,
            session: Name::session(session).ok()?,
            env: env.clone(),
            opened: Utc::now().trunc_subsecs(3).into(),
        })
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

    /// The prompt that has just been answered.
    pub async fn last_run(self) -> Option<RunSummary> {
        let last =
            move || self.source()?.runs(&self.session).flatten().last().filter(|run| run.started >= Some(self.opened));
        spawn_blocking(last).await.ok()?
    }

    fn source(&self) -> Option<ProgramSource> {
        let env = self.env.clone();
        let variables = move |name: &str| env.get(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        Some(ProgramSource::new(&self.session, self.preset.name, self.preset.coding()?.history(&variables)?, false))
    }

    /// `None` if the call has no result yet.
    fn stored(self, call: &str) -> Option<Option<i64>> {
        let source = self.source()?;
        let mut ended = source.calls(&self.session).flatten().filter(|stored| stored.status.is_some());
        ended.find(|stored| stored.id.as_deref() == Some(call)).map(|stored| stored.exit_code)
    }
}
