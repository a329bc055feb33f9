//! Checks of the set-up.

use std::time::Duration;

use super::host::send_env;
use super::manage::{missing_program, offer};
use super::runtime::Runtime;
use super::select::NameKind;
use super::turn::{explain, working_directory};
use super::{Caller, Given, Place, Result, failure, select};
use crate::abi::SessionArea;
use crate::client::ClientError;
use crate::history::{Agent, Tree};
use crate::host::store::{Definition, Root};
use crate::{client, debug_log, presets};

const SETTINGS: [&str; 9] = [
    "default_agent",
    "prices",
    "analysis_mode",
    "analysis_agent",
    "analyze_key",
    "ask_key",
    "show_fixes",
    "approve_if",
    "capture",
];
/// Programs with no preset that speak the Agent Client Protocol, and the arguments that make them.
const ACP_PROGRAMS: [(&str, &str); 2] = [("copilot", "--acp --stdio"), ("goose", "acp")];

pub fn checks(caller: &dyn Caller) -> Vec<Check> {
    let mut checks = vec![Check::new("plugin", Health::Ok, env!("CARGO_PKG_VERSION"))];
    let groups = [("settings", settings(caller)), ("root", tree(caller)), ("hook", failure::checks(caller))];
    for (name, group) in groups {
        checks.extend(group.unwrap_or_else(|error| vec![Check::new(name, Health::Error, error.describe())]));
    }
    checks.extend(debug_log(caller));
    checks
}

fn debug_log(caller: &dyn Caller) -> Option<Check> {
    let path = debug_log::path(|name| caller.env_folder(name))?;
    let (health, detail) = match caller.env_string(debug_log::VARIABLE).ok()? {
        None => (Health::Info, format!("Off. `$env.{} = 'debug'` writes {}", debug_log::VARIABLE, path.display())),
        Some(level) if level.eq_ignore_ascii_case("debug") => (Health::Ok, path.display().to_string()),
        Some(level) => (Health::Warning, format!("Off, since ${} is `{level}` and not `debug`.", debug_log::VARIABLE)),
    };
    Some(Check::new("debug log", health, detail))
}

fn settings(caller: &dyn Caller) -> Result<Vec<Check>> {
    let unknown =
        |name| Check::new("settings", Health::Warning, format!("`{name}` is not one of {}.", SETTINGS.join(", ")));
    let names = caller.setting_names()?.into_iter();
    let mut checks: Vec<Check> = names.filter(|name| !SETTINGS.contains(&name.as_str())).map(unknown).collect();
    checks.extend(
        super::usage::prices(caller).err().map(|problem| Check::new("prices", Health::Error, problem.describe())),
    );
    for setting in ["default_agent", "analysis_agent"] {
        let Some(name) = caller.setting(setting)? else { continue };
        let tree = select::tree(caller)?;
        let found = select::parse_name(NameKind::Agent, &Given::unplaced(name.clone()))
            .and_then(|name| select::existing_agent(caller, &tree, &name));
        checks.push(match found {
            Ok(_) => Check::new(setting, Health::Ok, name),
            Err(error) => Check::new(setting, Health::Error, error.describe()),
        });
    }
    Ok(checks)
}

fn tree(caller: &dyn Caller) -> Result<Vec<Check>> {
    let tree = select::existing_tree(caller)?;
    let (root, agents) = (tree.layout.root.display(), tree.agents()?);
    let none = |next_step| Check::new("agents", Health::Warning, format!("There are none. {next_step}"));
    let mut checks = Vec::new();
    match Runtime::of_tree(caller, &tree) {
        Runtime::Local => {
            checks.push(Check::new("root", Health::Ok, format!("{root} (local host)")));
            if agents.is_empty() {
                checks.push(none("`help agent add` shows how to add one."));
                checks.extend(suggestions(caller));
            }
        }
        Runtime::CortexFs => {
            checks.extend([Check::new("root", Health::Ok, format!("{root} (CortexFS)")), home(&tree)]);
            checks.extend(agents.is_empty().then(|| none("Check $env.CTX_ROOT.")));
        }
    }
    std::thread::scope(|scope| {
        let checking: Vec<_> = agents.iter().map(|agent| scope.spawn(|| self::agent(caller, &tree, agent))).collect();
        checks.extend(checking.into_iter().filter_map(|check| check.join().ok()));
    });
    Ok(checks)
}

fn home(tree: &Tree) -> Check {
    let home = tree.layout.home.display();
    match std::fs::read_dir(&tree.layout.home) {
        Ok(_) => Check::new("home", Health::Ok, home.to_string()),
        Err(_) if tree.home_is_default && has_sessions(tree) => {
            Check::new("home", Health::Info, format!("There is no {home}, so each agent's owner's is read."))
        }
        Err(error) => {
            Check::new("home", Health::Warning, format!("{home}: {error}. Set $env.CTX_HOME if yours is elsewhere."))
        }
    }
}

fn has_sessions(tree: &Tree) -> bool {
    tree.agents()
        .is_ok_and(|agents| agents.iter().any(|agent| tree.sessions_folder(&SessionArea::Own, &agent.name).is_dir()))
}

fn agent(caller: &dyn Caller, tree: &Tree, agent: &Agent) -> Check {
    let (health, detail) = match Runtime::of(agent) {
        Runtime::Local => hosted(caller, tree, agent).unwrap_or_else(|error| (Health::Error, error.describe())),
        Runtime::CortexFs => match client::ping(&agent.socket, Duration::from_secs(1)) {
            Ok(()) => (Health::Ok, "The socket answers.".to_owned()),
            Err(ClientError::Silent(_)) => {
                (Health::Warning, "No answer in a second. It may be busy with a run.".to_owned())
            }
            Err(problem) => (Health::Error, explain(problem, agent, Place::Command).describe()),
        },
    };
    Check::new(format!("agent {}", agent.name), health, detail)
}

fn hosted(caller: &dyn Caller, tree: &Tree, agent: &Agent) -> Result<(Health, String)> {
    send_env(caller, agent)?;
    let definition = Definition::load(&Root::new(tree.layout.root.clone()), &agent.name)?;
    if let Some(install) = missing_program(caller, &definition) {
        return Ok((Health::Error, install));
    }
    if definition.coding_preset().is_some()
        && let Some(sign_in) = offer(caller, agent, &working_directory(caller, agent, None)?)?.sign_in
    {
        return Ok((Health::Error, format!("It is not signed in. {sign_in}")));
    }
    Ok((Health::Ok, "Served by the local host, which starts when it is needed.".to_owned()))
}

/// Programs are only looked for, never run.
fn suggestions(caller: &dyn Caller) -> Vec<Check> {
    let presets = presets::installed(|program| caller.has_program(program))
        .map(|preset| (preset.name, format!("agent add {}", preset.name)));
    let others = ACP_PROGRAMS.into_iter().filter(|(program, _)| caller.has_program(program));
    let others = others.map(|(program, arguments)| (program, format!("agent add coder --acp [{program} {arguments}]")));
    presets.chain(others).map(|(program, line)| Check::new(format!("found {program}"), Health::Info, line)).collect()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Health {
    Ok,
    Info,
    Warning,
    Error,
}

impl Health {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Info => "info",
            Self::Warning => "warning",
            Self::Error => "error",
        }
    }
}

pub struct Check {
    pub name: String,
    pub health: Health,
    pub detail: String,
}

impl Check {
    pub fn new(name: impl Into<String>, health: Health, detail: impl Into<String>) -> Self {
        Self { name: name.into(), health, detail: detail.into() }
    }
}
