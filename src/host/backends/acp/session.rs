//! What is known of one of an agent's sessions between its turns.

use std::time::Duration;

use tokio::time::Instant;

use super::protocol::updates::{SessionUpdate, text_of};
use super::settings::SessionSettings;
use crate::abi::content_text;
use crate::abi::extension::SlashCommand;
use crate::host::store::StoredSession;
use crate::text::one_line;

/// Some agents go on sending after they have answered. The next prompt waits until they have been silent this long.
pub const SETTLING: Duration = Duration::from_millis(400);
const MAX_LATE_BYTES: usize = 16 << 10;

#[derive(Default)]
pub struct SessionState {
    pub stage: SessionStage,
    pub settings: SessionSettings,
    /// `None` until the agent has listed them.
    pub commands: Option<Vec<SlashCommand>>,
    /// Its cost as of the last turn. That of a reloaded session is on disk.
    pub billed: Option<f64>,
    /// One that came between turns.
    pub title: Option<String>,
    /// The start of the latest prompt that had words of the host's before it.
    pub prefaced: String,
    /// What the agent said after its last turn had ended.
    pub late_text: String,
    pub unsettled_until: Option<Instant>,
    /// Those that it was opened with.
    pub mcp_servers: Vec<serde_json::Value>,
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

/// A title can come a turn or two after the prompt that it repeats.
const RECENT_PROMPTS: usize = 4;
/// Longer than any title.
pub const COMPARED: usize = 400;

/// Until it has made up a title, Claude Code gives the latest prompt, which says less than the first.
/// `prefaced` is the latest prompt that was sent with words of the host's before it.
pub fn repeats_a_prompt(title: &str, session: &StoredSession, prefaced: &str) -> bool {
    let prompt = |line: String| {
        let fields = crate::jsonl::Fields::parse(&line)
            .ok()
            .filter(|fields| fields.string("role").as_deref() == Some("user"))?;
        Some(content_text(fields.raw("content")?).into_owned())
    };
    let recent = session.messages().backwards().flatten().filter_map(prompt).take(RECENT_PROMPTS);
    let title = title.trim().trim_end_matches('…');
    recent.chain([prefaced.to_owned()]).any(|prompt| one_line(&prompt, COMPARED).starts_with(title))
}
