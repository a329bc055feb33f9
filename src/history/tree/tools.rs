use std::collections::HashSet;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::agent::{Agent, Tree};
use crate::abi::{Name, SessionArea, file};
use crate::history::entry::TreeError;
use crate::history::files;
use crate::jsonl::parse_json;
use crate::parallel::in_parallel;
use crate::sys::file::OpenFolder;

pub struct Tool {
    pub name: Name,
    pub tier: &'static str,
    pub description: Option<String>,
    pub status: Option<String>,
    /// An earlier tier has a tool of this name.
    pub shadowed: bool,
    pub path: PathBuf,
}

impl Tree {
    /// The tools in `tiers` and then in the agent's own `path`, in search order.
    pub fn tools(&self, tiers: &[PathBuf], agent: Option<&Agent>) -> Result<Vec<Tool>, TreeError> {
        // The runtime wants one line with colons, and upstream's documents describe a line for each.
        let own = agent.and_then(|agent| agent.control(file::PATH)).unwrap_or_default();
        let own = own.split([':', '\n']).map(|tier| Path::new(tier.trim())).filter(|tier| tier.is_absolute());
        let (mut tools, mut seen_tiers, mut seen_names) = (Vec::new(), HashSet::new(), HashSet::new());
        for tier in tiers.iter().map(PathBuf::as_path).chain(own).map(|tier| self.layout.rebase(tier)) {
            if tier.canonicalize().is_ok_and(|real| seen_tiers.insert(real)) {
                tools.extend(self.tools_in(&tier)?);
            }
        }
        for tool in &mut tools {
            tool.shadowed = !seen_names.insert(tool.name.clone());
        }
        Ok(tools)
    }

    fn tools_in(&self, tier: &Path) -> Result<Vec<Tool>, TreeError> {
        let mut entries = files::entries(tier)?;
        entries.retain(|(name, _)| !name.ends_with(".d"));
        let Ok(folder) = OpenFolder::open(tier) else { return Ok(Vec::new()) };
        let tier = self.tier_name(tier);
        let tools = in_parallel(&entries, 64, |(name, entry)| {
            let name = Name::new(name).ok()?;
            // This does not follow symlinks, which the runtime does not count as tools.
            let metadata = entry.metadata().ok()?;
            (metadata.is_file() && metadata.permissions().mode() & 0o111 != 0).then(|| Tool {
                tier,
                description: files::control_in(&folder, &format!("{name}.d/{}", file::DESCRIPTION)),
                status: files::control_in(&folder, &format!("{name}.d/{}", file::STATUS)),
                shadowed: false,
                path: entry.path(),
                name,
            })
        });
        Ok(tools.into_iter().flatten().collect())
    }

    fn tier_name(&self, tier: &Path) -> &'static str {
        let root = &self.layout.root;
        match tier {
            _ if tier == root.join(file::TOOLS) => "system",
            _ if tier.starts_with(root.join(file::SHARED)) => "shared",
            _ if tier.starts_with(self.layout.agents()) || tier.starts_with(self.layout.area(&SessionArea::Own)) => {
                "agent"
            }
            _ if tier.starts_with(&self.layout.home) || tier.starts_with(root.join("home")) => "user",
            _ => "other",
        }
    }
}

impl Tool {
    /// The JSON Schema of its arguments, or the file's text if that is not JSON.
    pub fn schema(&self) -> Value {
        let text = files::control(&self.path.with_file_name(format!("{}.d", self.name)).join(file::SCHEMA));
        text.map_or(Value::Null, |text| parse_json(&text).unwrap_or(Value::String(text)))
    }
}
