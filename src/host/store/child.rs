use std::path::PathBuf;

use super::{Ending, files};
use crate::abi::Name;
use crate::host::fault::Result;
use crate::host::text::timestamp;

/// A child's folder under its parent's `context/child`.
#[derive(Clone)]
pub struct Child(pub PathBuf);

impl Child {
    /// The row that the child was made from, as NUON.
    pub const INPUT: &str = "input.nuon";
    /// The type that its result was checked against.
    pub const SHAPE: &str = "result_type";
    /// For an ACP agent's sub-agent, the run that it is part of.
    pub const PARENT_RUN: &str = "parent_run";

    /// Makes a pending child. `extras` are files beyond the v1 ones.
    pub fn create(&self, agent: &Name, session: &Name, handoff: &str, extras: &[(&str, Option<&str>)]) -> Result<()> {
        files::publish_folder(&self.0, |folder| {
            let values =
                [("agent", agent.as_str()), ("session", session), ("status", "pending"), ("handoff.md", handoff)];
            let extras = extras.iter().filter_map(|(name, value)| Some((*name, (*value)?)));
            for (name, value) in values.into_iter().chain(extras) {
                files::create(&folder.join(name), format!("{value}\n"))?;
            }
            files::create(&folder.join("result.md"), "")?;
            files::create(&folder.join("refs.jsonl"), "")?;
            files::make_folder(&folder.join("artifact"))
        })
    }

    pub fn status(&self) -> String {
        files::value(&self.0.join("status"))
    }

    pub fn is_sub_agent_of(&self, run: &Name) -> bool {
        files::value(&self.0.join(Self::PARENT_RUN)) == run.as_str()
    }

    pub fn handoff(&self) -> Result<String> {
        let text = files::read(&self.0.join("handoff.md"))?;
        Ok(text.strip_suffix('\n').unwrap_or(&text).to_owned())
    }

    pub fn start(&self) -> Result<()> {
        files::set(&self.0.join("started_at"), &timestamp())?;
        files::set(&self.0.join("status"), "active")
    }

    /// The status is written last, so that whoever sees it finds the result.
    pub fn finish(&self, ending: &Ending, answer: &str, tokens: Option<u64>) -> Result<()> {
        let result = if let Ending::Failed(fault) = ending { &fault.explain() } else { answer };
        let stored = (|| {
            if !result.is_empty() {
                files::replace(&self.0.join("result.md"), format!("{result}\n"))?;
            }
            if let Some(tokens) = tokens {
                files::set(&self.0.join("tokens"), &tokens.to_string())?;
            }
            files::set(&self.0.join("finished_at"), &timestamp())
        })();
        files::set_state(&self.0.join("status"), if stored.is_ok() { ending.state() } else { "error" }).and(stored)
    }
}
