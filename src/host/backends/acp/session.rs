//! What is known of one of an agent's sessions between its turns.

use std::time::Duration;

use tokio::time::Instant;

use super::protocol::content::text_of;
use super::protocol::updates::SessionUpdate;
use super::settings::SessionSettings;
use crate::abi::extension::SlashCommand;

/// Some agents go on sending after they have answered. The next prompt waits until they have been silent this long.
pub const SETTLING: Duration = Duration::from_millis(400);
const MAX_LATE_BYTES: usize = 16 << 10;

#[derive(Default)]
pub struct SessionState {
    pub stage: SessionStage,
    pub settings: SessionSettings,
    /// `None` until the agent has listed them.
    pub commands: Option<Vec<SlashCommand>>,
    /// Its cost as of the last turn. That of a reloaded session is not known.
    pub billed: Option<f64>,
    /// One that came between turns.
    pub title: Option<String>,
    /// The start of the latest prompt that had words of the host's before it.
    pub prefaced: String,
    /// What the agent said after its last turn had ended.
    pub late_text: String,
    pub unsettled_until: Option<Instant>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum SessionStage {
    /// The agent has spoken of it, and the host never has.
    #[default]
    Foreign,
    /// The agent may be replaying its history.
    Loading,
    Open,
    Closed,
}

impl SessionState {
    pub fn unsettle(&mut self) {
        self.unsettled_until = Some(Instant::now() + SETTLING);
    }

    /// Keeps what holds beyond a turn.
    pub fn note(&mut self, update: &SessionUpdate) {
        match update {
            SessionUpdate::ConfigOptionUpdate(options) => self.settings.update(&options.config_options),
            SessionUpdate::CurrentModeUpdate(modes) => self.settings.note_mode(&modes.current),
            SessionUpdate::AvailableCommandsUpdate(list) => self.commands = Some(list.available_commands.clone()),
            SessionUpdate::SessionInfoUpdate(info) if info.title.is_some() => self.title.clone_from(&info.title),
            _ => {}
        }
    }

    /// Takes an update that no turn is there for.
    pub fn note_stray(&mut self, update: &SessionUpdate) {
        match update {
            SessionUpdate::AgentMessageChunk(chunk) => {
                if self.stage == SessionStage::Open && self.late_text.len() < MAX_LATE_BYTES {
                    self.late_text += &text_of(&chunk.content);
                }
                self.unsettle();
            }
            SessionUpdate::AgentThoughtChunk(_) | SessionUpdate::ToolCall(_) | SessionUpdate::ToolCallUpdate(_) => {
                self.unsettle()
            }
            _ => {}
        }
    }
}
