use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use nu_protocol::{PipelineData, Signature, Spanned, SyntaxShape, Type, Value};

use super::{Link, host_error, local_root};
use crate::app::{Caller, Result, error};
use crate::host::Endpoint;
use crate::host::store::{BackendSettings, ChatSettings, Definition};
use crate::plugin::command::Command;
use crate::plugin::legacy::parse_name;
use crate::plugin::shell::Shell;

const CHAT_FLAGS: [&str; 5] = ["model", "key-env", "system", "context", "timeout"];

pub struct Add;

impl Command for Add {
    fn name(&self) -> &'static str {
        "agent add"
    }

    fn description(&self) -> &'static str {
        "Add an agent to the local host: a coding agent that speaks ACP, or a model server."
    }

    fn extra_description(&self) -> &'static str {
        "Nothing is started or contacted until the first send.
An ACP agent's own settings decide whether it asks before it edits a file or runs a command."
    }

    fn signature(&self, base: Signature) -> Signature {
        let words = SyntaxShape::List(Box::new(SyntaxShape::String));
        base.required("name", SyntaxShape::String, "What to call the agent.")
            .named("acp", words, "The command that starts an ACP agent, as a list.", None)
            .named(
                "url",
                SyntaxShape::String,
                "The base of an OpenAI-compatible API: https://, http:// or unix:.",
                None,
            )
            .named("model", SyntaxShape::String, "The model to ask that server for.", Some('m'))
            .named("key-env", SyntaxShape::String, "The name of the variable that holds the server's key.", None)
            .named("system", SyntaxShape::String, "The system prompt.", None)
            .named("context", SyntaxShape::Int, "The tokens to trim the history to. Default: 16000.", None)
            .named("timeout", SyntaxShape::Duration, "How long the server may stay silent. Default: 5min.", None)
            .switch("force", "Replace an agent of that name, and keep its history.", Some('f'))
            .input_output_type(Type::Nothing, Type::Nothing)
    }

    fn examples(&self) -> &'static [(&'static str, &'static str)] {
        &[
            ("Add a coding agent", "agent add gemini --acp [gemini --acp]"),
            ("Add a local model", "agent add ollama --url http://localhost:11434/v1 --model qwen2.5-coder"),
            (
                "Add a hosted model",
                "agent add gpt --url https://api.openai.com/v1 --model gpt-4o --key-env OPENAI_API_KEY",
            ),
        ]
    }

    fn run(&self, shell: &Shell, _: PipelineData) -> Result<PipelineData> {
        let root = local_root(shell)?;
        let name =
            parse_name("agent", &shell.arg("name")?.unwrap_or(Spanned { item: String::new(), span: shell.head }))?;
        shell.args.at_most_one(&["acp", "url"])?;
        let (backend, model) = match (shell.arg("acp")?, shell.arg("url")?) {
            (Some(command), _) => acp(shell, command)?,
            (_, Some(url)) => chat(shell, url)?,
            _ => {
                let next_step = "Give --acp [gemini --acp], or --url and --model. See `help agent add`.";
                return Err(error("An agent needs a back end", "no --acp or --url", shell.head, next_step));
            }
        };
        if root.layout.controls(&name).exists() && !shell.args.switch("force") {
            let next_step = "Choose another name, or replace it with --force.";
            return Err(error(
                format!("There is already an agent `{name}`"),
                "in use",
                shell.args.span_of("name"),
                next_step,
            ));
        }
        let system = shell.arg("system")?.map(|system| system.item).unwrap_or_default();
        Definition { name, backend, model, system }.save(&root).map_err(|fault| host_error(fault, shell.head))?;
        Link::new(shell)?.refresh()?;
        Ok(PipelineData::empty())
    }
}

fn acp(shell: &Shell, words: Spanned<Vec<Value>>) -> Result<(BackendSettings, String)> {
    for flag in CHAT_FLAGS {
        shell.args.at_most_one(&["acp", flag]).map_err(|problem| {
            problem
                .with_next_step(format!("--{flag} goes with --url. An ACP agent takes its own flags, inside the list."))
        })?;
    }
    // The agent starts in whichever directory a send comes from, so paths are fixed now.
    let fix = |(position, word): (usize, Value)| {
        let word = word.coerce_into_string()?;
        let is_path =
            ["./", "../", "~/"].iter().any(|start| word.starts_with(start)) || position == 0 && word.contains('/');
        Ok(if is_path { shell.absolute(&word)?.to_string_lossy().into_owned() } else { word })
    };
    let command = words.item.into_iter().enumerate().map(fix).collect::<Result<Vec<String>>>()?;
    let refuse = |what: String, next_step| Err(error(what, "this command", words.span, next_step));
    let Some(program) = command.first().map(Path::new) else {
        return refuse("The command is empty".into(), "Give the program and its arguments: --acp [gemini --acp]");
    };
    let is_executable =
        |path: &Path| path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0);
    let folders = if program.is_absolute() { vec!["/".into()] } else { shell.env_paths("PATH")?.unwrap_or_default() };
    if !folders.iter().any(|folder| is_executable(&folder.join(program))) {
        let next_step = match command[0].contains(' ') {
            true => "Give each word as its own item of the list: --acp [gemini --acp]",
            false => "Install it on PATH, or give its whole path.",
        };
        return refuse(format!("There is no program `{}`", program.display()), next_step);
    }
    let model = format!("acp/{}", program.file_name().unwrap_or_default().display());
    Ok((BackendSettings::Acp { command }, model))
}

fn chat(shell: &Shell, url: Spanned<String>) -> Result<(BackendSettings, String)> {
    Endpoint::parse(&url.item).map_err(|fault| host_error(fault, url.span))?;
    let is_one_line = |model: &String| !model.trim().is_empty() && !model.contains(char::is_control);
    let Some(model) = shell.arg("model")?.map(|model| model.item).filter(is_one_line) else {
        let next_step = "Name it with --model. A server with only one model takes any name.";
        return Err(error(
            "The server needs to be told a model",
            "no model name",
            shell.args.span_of("model"),
            next_step,
        ));
    };
    let key_env: Option<String> = shell.arg("key-env")?.map(|name| name.item);
    if let Some(name) = &key_env
        && !is_variable(shell, name)?
    {
        let next_step = "Give the name of a variable, such as --key-env OPENAI_API_KEY, and never the key itself.";
        return Err(error(
            "--key-env is not a variable's name",
            "would be stored",
            shell.args.span_of("key-env"),
            next_step,
        ));
    }
    let (context_tokens, timeout) = (shell.args.count("context")?, shell.args.duration("timeout")?);
    let timeout_ms = timeout.map(|timeout| timeout.as_millis() as u64);
    for (flag, is_zero) in [("context", context_tokens == Some(0)), ("timeout", timeout_ms == Some(0))] {
        if is_zero {
            return Err(error(
                format!("--{flag} is zero"),
                "here",
                shell.args.span_of(flag),
                "Give a positive amount.",
            ));
        }
    }
    Ok((BackendSettings::Chat(ChatSettings { url: url.item, key_env, context_tokens, timeout_ms }), model))
}

/// Some keys are valid names, so `--key-env $env.KEY` is caught by its being a variable's value.
fn is_variable(shell: &Shell, name: &str) -> Result<bool> {
    let env = shell.engine.get_env_vars()?;
    let is_value = !env.contains_key(name) && env.values().any(|value| value.as_str().is_ok_and(|value| value == name));
    let is_name = name.starts_with(|first: char| !first.is_ascii_digit())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    Ok(is_name && !is_value)
}
