//! Sub-agents that have no file: the earliest versions put their lines among the parent's, and some later ones
//! repeat them there inside `progress` lines.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::record::ClaudeRecord;
use crate::history::programs::lazy::Lazy;
use crate::jsonl;

/// No version from this one on writes either form. Looking for them means reading all of a file.
const FIRST_WITHOUT: [u32; 3] = [2, 1, 100];
static MARK: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r#""isSidechain": ?true|"agent_progress""#).ok());

#[derive(Default)]
pub struct InlineAgents {
    /// The first line of the chain that each line is in, for those that name no agent.
    chains: HashMap<String, String>,
}

/// A sub-agent's line in its parent's file.
pub struct InlineLine<'a> {
    pub agent: String,
    /// For a `progress` line: the line that it repeats, and the sub-agent's task.
    pub repeated: Option<(&'a str, Lazy<'a>)>,
}

impl InlineAgents {
    pub fn line<'a>(&mut self, record: &ClaudeRecord<'a>) -> Option<InlineLine<'a>> {
        if record.kind.word() == "progress" {
            let data = record.data.object();
            let agent = data.get("agentId").filled().or_else(|| record.parent_tool_use_id.filled())?;
            let repeated = Some((data.get("message").json(), data.get("prompt")));
            return (data.get("type").word() == "agent_progress").then_some(InlineLine { agent, repeated });
        }
        if !record.is_sidechain.is_true() {
            return None;
        }
        let chain = || self.chains.get(record.parent_uuid.word()).cloned().unwrap_or_else(|| record.uuid.string());
        let agent = record.agent_id.filled().unwrap_or_else(chain);
        self.chains.insert(record.uuid.string(), agent.clone());
        Some(InlineLine { agent, repeated: None })
    }
}

/// Whether a session that this version began may have any.
pub fn is_written_by(version: &str) -> bool {
    version.split('.').map_while(|part| part.parse::<u32>().ok()).lt(FIRST_WITHOUT)
}

/// The ids of the sub-agents that a session's own file has lines of.
pub fn agents_in(path: &Path) -> BTreeSet<String> {
    let (mut agents, mut found) = (InlineAgents::default(), BTreeSet::new());
    if let Some(mark) = MARK.as_ref().filter(|mark| jsonl::file::may_hold(path, mark)) {
        jsonl::file::for_each(path, |line| {
            let record = mark.is_match(line.as_bytes()).then(|| ClaudeRecord::parse(line).ok()).flatten();
            found.extend(record.and_then(|record| agents.line(&record)).map(|line| line.agent));
        });
    }
    found
}
