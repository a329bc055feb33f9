//! What a project's own files would make a coding agent start or allow, and whether the user has trusted that.

use std::fs;
use std::path::{Path, PathBuf};

use ring::digest::{SHA256, digest};
use serde_json::Value;

use super::launch::{parse_settings, read_settings};
use super::{CodingAgent, PRESETS, Preset};
use crate::abi::extension::Env;
use crate::history::files;
use crate::project::{holds_home, root_below};
use crate::text::reveal;

/// A pattern from a project's folder, and how to tell what in such a file acts.
pub struct SettingsFile(pub &'static str, pub Acting);

pub enum Acting {
    /// The settings at these paths, with dots between their parts and `*` for any name.
    Settings(&'static [&'static str]),
    /// These fields of a Markdown file's front matter.
    FrontMatter(&'static [&'static str]),
    /// The file is code, or is all rules.
    Whole,
}

pub struct Finding {
    /// From the project's root.
    pub file: PathBuf,
    /// What would start or be allowed, a line each.
    pub acts: Vec<String>,
    /// Stands for the file as it is, in this project.
    pub digest: String,
}

/// Each file and what it would do, for the user to read. A secret that stands there is hidden.
pub fn shown(findings: &[Finding]) -> String {
    const MOST_LINES: usize = 12;
    let safe =
        |text: &str| reveal(&crate::failure::redact(text)).replace('\n', "\\n").chars().take(300).collect::<String>();
    let mut shown = String::new();
    for Finding { file, acts, .. } in findings {
        shown += &format!("  {}\n", safe(&file.to_string_lossy()));
        shown.extend(acts.iter().take(MOST_LINES).map(|act| format!("    {}\n", safe(act))));
        shown.extend((acts.len() > MOST_LINES).then(|| format!("    and {} more\n", acts.len() - MOST_LINES)));
    }
    shown
}

/// Where a run would take place.
pub struct Workplace<'a> {
    /// An agent with none may read any agent's files.
    pub preset: Option<&'static Preset>,
    pub cwd: &'a Path,
    /// For a child's checkout, the project that it was made from.
    pub origin: Option<PathBuf>,
    pub env: &'a Env,
}

impl Workplace<'_> {
    /// The files that are trusted neither in the agent's own program, nor by a digest in the folder `trusted`.
    pub fn untrusted(&self, trusted: &Path) -> Vec<Finding> {
        let (cwd, home) = (self.cwd.canonicalize().unwrap_or(self.cwd.to_owned()), self.env.get("HOME").map(Path::new));
        let root = root_below(&cwd, home);
        let project = self.origin.as_ref().unwrap_or(&root);
        let agents = PRESETS
            .iter()
            .filter(|preset| self.preset.is_none_or(|own| own.name == preset.name))
            .filter_map(Preset::coding);
        let mut findings = Vec::new();
        for agent in agents {
            let mut found = Vec::new();
            for (path, acting) in settings_files(agent, &cwd, home) {
                let (Ok(Some(text)), file) = (files::text(&path), path.strip_prefix(&root).unwrap_or(&path).to_owned())
                else {
                    continue;
                };
                let digest = digest(&SHA256, format!("{:?}{}", (project, &file), essence(&path, &text)).as_bytes());
                let digest: String = digest.as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
                let acts = acting.found_in(&path, &text);
                found.extend((!acts.is_empty() && !trusted.join(&digest).exists()).then_some(Finding {
                    file,
                    acts,
                    digest,
                }));
            }
            // A checkout has files that the agent's own program never saw, unless they are the project's.
            let is_as_in_project = |finding: &Finding| {
                fs::read(project.join(&finding.file)).ok() == fs::read(root.join(&finding.file)).ok()
            };
            if !found.is_empty()
                && agent.trusts(&project.join(cwd.strip_prefix(&root).unwrap_or(Path::new(""))), self.env)
            {
                found.retain(|finding| !is_as_in_project(finding));
            }
            findings.extend(found);
        }
        findings
    }
}

/// Some agents save a file of settings again, with a `$schema` or a `$version`, which changes nothing.
fn essence(path: &Path, text: &str) -> String {
    let Some(Value::Object(mut settings)) = parse_settings(path, text) else { return text.to_owned() };
    settings.retain(|name, _| !["$schema", "$version"].contains(&name.as_str()));
    Value::from(settings).to_string()
}

/// Agents look from their directory up to the repository's root. What lies in the home folder is the user's own.
fn settings_files(agent: &dyn CodingAgent, cwd: &Path, home: Option<&Path>) -> Vec<(PathBuf, &'static Acting)> {
    let mut found = Vec::new();
    for folder in cwd.ancestors().take_while(|folder| !holds_home(folder, home)) {
        for SettingsFile(pattern, acting) in agent.project_settings() {
            let pattern = format!("{}/{pattern}", nu_glob::Pattern::escape(&folder.to_string_lossy()));
            found.extend(
                nu_glob::glob(&pattern, nu_glob::Uninterruptible)
                    .into_iter()
                    .flatten()
                    .flatten()
                    .map(|path| (path, acting)),
            );
        }
        if folder.join(".git").exists() {
            break;
        }
    }
    found
}

/// The values at a path in the settings of the project around `cwd`. Rules that forbid something hold in advice too.
pub fn project_values(agent: &dyn CodingAgent, cwd: &Path, path: &str) -> Vec<Value> {
    let files = settings_files(agent, cwd, std::env::home_dir().as_deref());
    let settings = files
        .iter()
        .filter(|(_, acting)| matches!(acting, Acting::Settings(_)))
        .filter_map(|(file, _)| read_settings(file));
    settings.flat_map(|settings| values_at(&settings, path).into_iter().cloned().collect::<Vec<_>>()).collect()
}

impl Acting {
    fn found_in(&self, file: &Path, text: &str) -> Vec<String> {
        match self {
            Self::Whole => text.lines().filter(|line| !line.trim().is_empty()).map(str::to_owned).collect(),
            Self::FrontMatter(fields) => {
                let matter = text
                    .trim_start()
                    .strip_prefix("---")
                    .and_then(|rest| rest.split("\n---").next())
                    .unwrap_or_default();
                let acts = fields.iter().any(|field| matter.contains(field));
                matter.lines().filter(|line| acts && !line.trim().is_empty()).map(str::to_owned).collect()
            }
            Self::Settings(_) if text.trim().is_empty() => Vec::new(),
            Self::Settings(paths) => match parse_settings(file, text) {
                Some(settings) => paths.iter().flat_map(|path| described(path, values_at(&settings, path))).collect(),
                None => vec!["It can't be read, so what it does is not known.".to_owned()],
            },
        }
    }
}

fn values_at<'a>(settings: &'a Value, path: &str) -> Vec<&'a Value> {
    let step = |found: Vec<&'a Value>, name: &str| match name {
        "*" => found.into_iter().filter_map(Value::as_object).flat_map(|fields| fields.values()).collect(),
        _ => found.into_iter().filter_map(|value| value.get(name)).collect(),
    };
    path.split('.').fold(vec![settings], step)
}

/// A line for each command, address or rule. What only denies or turns off does not act.
fn described(label: &str, values: Vec<&Value>) -> Vec<String> {
    let words = |value: &Value| match value {
        Value::Array(words) => words.iter().map(crate::abi::extension::spelled).collect::<Vec<_>>().join(" "),
        Value::Null => String::new(),
        other => crate::abi::extension::spelled(other),
    };
    let lines = |value: &Value| match value {
        Value::Object(fields)
            if fields.get("command").is_some_and(|command| command.is_string() || command.is_array()) =>
        {
            vec![format!("{label}: {} {}", words(&value["command"]), words(&value["args"])).trim_end().to_owned()]
        }
        Value::Object(fields) => {
            fields.iter().flat_map(|(name, inner)| described(&format!("{label}.{name}"), vec![inner])).collect()
        }
        Value::Array(items) => described(label, items.iter().collect()),
        Value::Null | Value::Bool(false) => Vec::new(),
        _ if label.ends_with(".matcher")
            || ["deny", "ask", "plan", "default", "read-only"].iter().any(|word| value == word) =>
        {
            Vec::new()
        }
        other => vec![format!("{label}: {}", words(other))],
    };
    values.into_iter().flat_map(lines).collect()
}

/// Gemini CLI and Qwen Code keep such a file. The rule of the nearest folder holds.
pub fn in_trusted_folders(file: &Path, folder: &Path) -> bool {
    let rules = read_settings(file).unwrap_or_default();
    let rules = rules.as_object().into_iter().flatten().filter_map(|(path, rule)| {
        let path = if rule == "TRUST_PARENT" { Path::new(path).parent()? } else { Path::new(path) };
        folder.starts_with(path).then_some((path.components().count(), rule != "DO_NOT_TRUST"))
    });
    rules.max_by_key(|(depth, is_trusted)| (*depth, !is_trusted)).is_some_and(|(_, is_trusted)| is_trusted)
}
