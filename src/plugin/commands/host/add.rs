use nu_protocol::{Completion, Flag, PipelineData, Signature, SyntaxShape, Type, Value};

use crate::app::manage::{self, AddRequest, ServerRequest};
use crate::app::select::{NameKind, parse_name};
use crate::app::{Given, Result, error};
use crate::plugin::arguments::Arguments;
use crate::plugin::command::Command;
use crate::plugin::commands::turn::flags;
use crate::plugin::shell::Shell;
use crate::presets::PRESETS;

const CHAT_FLAGS: [&str; 4] = ["key-env", "header-env", "context", "timeout"];

pub struct Add;

impl Command for Add {
    const NAME: &str = "agent add";
    const DESCRIPTION: &str =
        "Add an agent to the local host: a preset, a coding agent that speaks ACP, or a model server.";
    const DETAILS: &str = "The presets are claude, codex, gemini, qwen, opencode, ollama, openai, anthropic and openrouter. Other flags override one.
Nothing is downloaded, and nothing is started or contacted until the first send.";
    const EXAMPLES: &[(&str, &str)] = &[
        ("Add Claude Code", "agent add claude"),
        ("Add Codex under another name, with an option", "agent add reviewer --preset codex --options {effort: high}"),
        ("Add a local model", "agent add ollama --model qwen2.5-coder"),
        ("Add any other coding agent", "agent add other --acp [gemini --acp]"),
        (
            "Add any other server",
            "agent add mistral --url https://api.mistral.ai/v1 --model codestral-latest --key-env MISTRAL_API_KEY",
        ),
    ];

    fn signature(base: Signature) -> Signature {
        let words = SyntaxShape::List(Box::new(SyntaxShape::String));
        let presets =
            Completion::List(nu_utils::NuCow::Owned(PRESETS.iter().map(|preset| preset.name.to_owned()).collect()));
        let preset =
            Flag::new("preset").short('p').arg(SyntaxShape::String).desc("The preset. Default: the one of that name.");
        let name =
            nu_protocol::PositionalArg::new("name", SyntaxShape::String).desc("A preset, or what to call the agent.");
        let mut base = flags::choice_flags(base.param(preset.completion(presets.clone())));
        base.required_positional.push(name.completion(presets));
        base.named("acp", words, "The command that starts an ACP agent, as a list.", None)
            .named(
                "url",
                SyntaxShape::String,
                "The base of an OpenAI-compatible API: https://, http:// or unix:.",
                None,
            )
            .switch("per-project", "Keep a current session for each project. It is on for coding presets.", None)
            .named("key-env", SyntaxShape::String, "The name of the variable that holds the server's key.", None)
            .named(
                "header-env",
                SyntaxShape::Record(Default::default()),
                "More headers, each with the name of the variable that holds its value.",
                None,
            )
            .named(
                "system",
                SyntaxShape::String,
                "The system prompt. For a coding agent, it is added to its own.",
                None,
            )
            .named("context", SyntaxShape::Int, "The tokens to trim the history to. Default: 16000.", None)
            .named("timeout", SyntaxShape::Duration, "How long the server may stay silent. Default: 5min.", None)
            .switch("force", "Replace an agent of that name, and keep its history.", Some('f'))
            .input_output_type(Type::Nothing, Type::Nothing)
    }

    fn run(shell: &Shell, _: PipelineData) -> Result<PipelineData> {
        let args = &shell.args;
        let name = parse_name(NameKind::Agent, &args.given("name")?.unwrap_or(Given::unplaced(String::new())))?;
        args.at_most_one(&["acp", "url"])?;
        let choice = flags::choices(shell)?;
        let request = AddRequest {
            name,
            preset: args.given("preset")?,
            acp: args.given("acp")?.map(words).transpose()?,
            server: server(args)?,
            model: choice.model,
            options: choice.options.map(|options| options.item).unwrap_or_default(),
            per_project: args.get("per-project")?,
            replaces: args.switch("force"),
        };
        manage::add(shell, request).map(|()| PipelineData::empty())
    }
}

fn words(list: Given<Vec<Value>>) -> Result<Given<Vec<String>>> {
    let item = list.item.into_iter().map(|word| Ok(word.coerce_into_string()?)).collect::<Result<_>>()?;
    Ok(Given { item, place: list.place })
}

fn server(args: &Arguments) -> Result<ServerRequest> {
    let (context_tokens, timeout) = (args.count("context")?, args.duration("timeout")?);
    let zeroes =
        [("context", context_tokens == Some(0)), ("timeout", timeout.is_some_and(|time| time.as_millis() == 0))];
    if let Some((flag, _)) = zeroes.into_iter().find(|(_, is_zero)| *is_zero) {
        return Err(error(format!("--{flag} is zero"), "here", args.span_of(flag), "Give a positive amount."));
    }
    let first_flag = CHAT_FLAGS
        .into_iter()
        .find(|flag| args.is_given(flag))
        .map(|item| Given { item, place: args.span_of(item).into() });
    Ok(ServerRequest {
        url: args.given("url")?,
        key_env: args.given("key-env")?,
        header_env: args.given("header-env")?,
        system: args.get("system")?,
        context_tokens,
        timeout,
        first_flag,
    })
}
