use nu_protocol::{PipelineData, Signature, SyntaxShape, Type, Value};

use crate::app::manage::{self, AddRequest, BackendRequest, ServerRequest};
use crate::app::select::{NameKind, parse_name};
use crate::app::{Given, Result, error};
use crate::plugin::arguments::Arguments;
use crate::plugin::command::Command;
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
        let args = &shell.args;
        let name = parse_name(NameKind::Agent, &args.given("name")?.unwrap_or(Given::unplaced(String::new())))?;
        args.at_most_one(&["acp", "url"])?;
        let backend = match (args.given("acp")?, args.given("url")?) {
            (Some(words), _) => acp(args, words)?,
            (_, Some(url)) => chat(args, url)?,
            _ => {
                let next_step = "Give --acp [gemini --acp], or --url and --model. See `help agent add`.";
                return Err(error("An agent needs a back end", "no --acp or --url", shell.head, next_step));
            }
        };
        let system = args.get("system")?.unwrap_or_default();
        manage::add(shell, AddRequest { name, backend, system, replaces: args.switch("force") })?;
        Ok(PipelineData::empty())
    }
}

fn acp(args: &Arguments, words: Given<Vec<Value>>) -> Result<BackendRequest> {
    for flag in CHAT_FLAGS {
        let next_step = format!("--{flag} goes with --url. An ACP agent takes its own flags, inside the list.");
        args.at_most_one(&["acp", flag]).map_err(|problem| problem.with_next_step(next_step))?;
    }
    let item = words.item.into_iter().map(|word| Ok(word.coerce_into_string()?)).collect::<Result<_>>()?;
    Ok(BackendRequest::Acp(Given { item, place: words.place }))
}

fn chat(args: &Arguments, url: Given<String>) -> Result<BackendRequest> {
    let (context_tokens, timeout) = (args.count("context")?, args.duration("timeout")?);
    let zeroes =
        [("context", context_tokens == Some(0)), ("timeout", timeout.is_some_and(|time| time.as_millis() == 0))];
    if let Some((flag, _)) = zeroes.into_iter().find(|(_, is_zero)| *is_zero) {
        return Err(error(format!("--{flag} is zero"), "here", args.span_of(flag), "Give a positive amount."));
    }
    let (model, key_env) = (args.given("model")?, args.given("key-env")?);
    Ok(BackendRequest::Chat(ServerRequest { url, model, key_env, context_tokens, timeout }))
}
