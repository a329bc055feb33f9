use std::time::Duration;

use nu_protocol::{PipelineData, Signature, Type, Value, record};

use crate::abi::Shelf;
pub use crate::app::check::{Check, Health};
use crate::app::{Caller, Error, Result};
use crate::client::{self, ClientError};
use crate::history::{Agent, Tree};
use crate::plugin::command::Command;
use crate::plugin::commands::turn::explain;
use crate::plugin::shell::Shell;
use crate::plugin::{rows, values};

const SETTINGS: [&str; 5] = ["default_agent", "analysis_mode", "analysis_agent", "analyze_key", "capture"];

/// Programs that speak the Agent Client Protocol, and the arguments that make them.
const ACP_PROGRAMS: [(&str, &str); 7] = [
    ("claude-agent-acp", ""),
    ("codex-acp", ""),
    ("copilot", " --acp --stdio"),
    ("gemini", " --acp"),
    ("goose", " acp"),
    ("opencode", " acp"),
    ("qwen", " --acp"),
];

pub struct Doctor;

impl Command for Doctor {
    fn name(&self) -> &'static str {
        "agent doctor"
    }

    fn description(&self) -> &'static str {
        "Check the set-up, and say how to mend what is wrong."
    }

    fn extra_description(&self) -> &'static str {
        "It pings the sockets of CortexFS agents, and contacts nothing else."
    }

    fn signature(&self, base: Signature) -> Signature {
        base.input_output_type(Type::Nothing, Type::table())
    }

    fn examples(&self) -> &'static [(&'static str, &'static str)] {
        &[
            ("Check everything", "agent doctor"),
            ("Show only the problems", "agent doctor | where status in [warning error]"),
        ]
    }

    fn run(&self, shell: &Shell, _: PipelineData) -> Result<PipelineData> {
        let mut checks = vec![Check::new("plugin", Health::Ok, env!("CARGO_PKG_VERSION"))];
        for (name, group) in [
            ("settings", settings as fn(&Shell) -> _),
            ("root", tree),
            ("hook", |shell| crate::app::failure::checks(shell)),
        ] {
            checks.extend(group(shell).unwrap_or_else(|error| vec![Check::new(name, Health::Error, describe(&error))]));
        }
        let span = shell.head;
        let row = move |check: Check| {
            let status = check.health.as_str();
            let text = |text: String| values::text(Some(text), span);
            Ok(Value::record(
                record! { "check" => text(check.name), "status" => text(status.into()), "detail" => text(check.detail) },
                span,
            ))
        };
        Ok(rows::stream(shell, checks.into_iter().map(row)))
    }
}

fn describe(error: &Error) -> String {
    format!("{}. {}", error.what, error.next_step.as_str())
}

fn settings(shell: &Shell) -> Result<Vec<Check>> {
    let settings = shell.engine.get_plugin_config()?;
    let names =
        settings.iter().filter_map(|settings| settings.as_record().ok()).flat_map(|settings| settings.columns());
    let unknown =
        |name| Check::new("settings", Health::Warning, format!("`{name}` is not one of {}.", SETTINGS.join(", ")));
    let mut checks: Vec<Check> = names.filter(|name| !SETTINGS.contains(&name.as_str())).map(unknown).collect();
    for setting in ["default_agent", "analysis_agent"] {
        if let Some(name) = shell.setting(setting)? {
            let named = shell.with_arguments([("agent", Value::string(&name, shell.head))]);
            checks.push(match named.agent(&shell.tree()?) {
                Ok(_) => Check::new(setting, Health::Ok, name),
                Err(error) => Check::new(setting, Health::Error, describe(&error)),
            });
        }
    }
    Ok(checks)
}

fn tree(shell: &Shell) -> Result<Vec<Check>> {
    let tree = shell.existing_tree()?;
    let is_local = shell.is_local(&tree.layout);
    let kind = if is_local { "local host" } else { "CortexFS" };
    let mut checks = vec![Check::new("root", Health::Ok, format!("{} ({kind})", tree.layout.root.display()))];
    if !is_local {
        checks.push(home(&tree));
    }
    let agents = tree.agents().map_err(|problem| shell.tree_error(problem))?;
    if agents.is_empty() {
        let next_step = if is_local { "`help agent add` shows how to add one." } else { "Check $env.CTX_ROOT." };
        checks.push(Check::new("agents", Health::Warning, format!("There are none. {next_step}")));
    }
    checks.extend(agents.iter().take_while(|_| shell.stop().is_none()).map(|agent| self::agent(shell, agent)));
    if is_local && agents.is_empty() {
        checks.extend(suggestions(shell)?);
    }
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
    tree.agents().is_ok_and(|agents| agents.iter().any(|agent| tree.sessions_folder(&Shelf::Own, &agent.name).is_dir()))
}

fn agent(shell: &Shell, agent: &Agent) -> Check {
    let (health, detail) = if agent.is_hosted() {
        match super::host::send_env(shell, agent) {
            Ok(_) => (Health::Ok, "Served by the local host, which starts when it is needed.".to_owned()),
            Err(error) => (Health::Error, describe(&error)),
        }
    } else {
        match client::ping(&agent.socket, Duration::from_secs(1)) {
            Ok(()) => (Health::Ok, "The socket answers.".to_owned()),
            Err(ClientError::Silent(_)) => {
                (Health::Warning, "No answer in a second. It may be busy with a run.".to_owned())
            }
            Err(problem) => (Health::Error, describe(&explain(problem, agent, shell.head))),
        }
    };
    Check::new(format!("agent {}", agent.name), health, detail)
}

/// Programs are only looked for, never run.
fn suggestions(shell: &Shell) -> Result<Vec<Check>> {
    let path = shell.env_paths("PATH")?.unwrap_or_default();
    let is_installed = |program: &str| path.iter().any(|folder| folder.join(program).is_file());
    let acp =
        ACP_PROGRAMS.map(|(program, arguments)| (program, format!("agent add coder --acp [{program}{arguments}]")));
    let ollama = ("ollama", "agent add helper --url http://localhost:11434/v1 --model <model>".to_owned());
    let found = acp.into_iter().chain([ollama]).filter(|(program, _)| is_installed(program));
    Ok(found.map(|(program, line)| Check::new(format!("found {program}"), Health::Info, line)).collect())
}
