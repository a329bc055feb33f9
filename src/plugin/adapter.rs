//! Serves the commands through `nu-plugin`.

use std::io::{self, Cursor, Read};
use std::process::ExitCode;

use nu_plugin::{DynamicCompletionCall, EngineInterface, EvaluatedCall, Plugin, PluginCommand};
use nu_protocol::engine::ArgType;
use nu_protocol::{
    ByteStreamType, Category, DynamicSuggestion, Example, LabeledError, PipelineData, Signature, SyntaxShape, Type,
};

use super::arguments::Arguments;
use super::command::Command;
use super::compat::deferred::Ticket;
use super::compat::hidden::HIDDEN;
use super::compat::module_facts::{FROM_MODULE, twin_name};
use super::compat::wire;
use super::display::View;
use super::errors::{labeled, placed, read_error};
use super::shell::Shell;
use super::{commands, completion, display};
use crate::app::{Repl, Result};

struct AgentPlugin;

impl Plugin for AgentPlugin {
    fn version(&self) -> String {
        env!("CARGO_PKG_VERSION").into()
    }

    fn commands(&self) -> Vec<Box<dyn PluginCommand<Plugin = Self>>> {
        // They last as long as the process, and a stream may outlive its call.
        let all: Vec<&'static dyn Command> = commands::all().into_iter().map(|command| &*Box::leak(command)).collect();
        let public = all.iter().map(|&command| Adapter { command, twin_name: None });
        let wrapped = all.iter().copied().filter(|command| command.wrapper().is_some());
        let twins = wrapped.map(|command| Adapter { twin_name: Some(twin_name(command.name())), command });
        public.chain(twins).map(|adapter| Box::new(adapter) as _).collect()
    }
}

pub fn serve() -> ExitCode {
    nu_plugin::serve_plugin(&AgentPlugin, wire::Wire);
    ExitCode::SUCCESS
}

struct Adapter {
    command: &'static dyn Command,
    /// Set for the hidden copy of a command that its wrapper calls.
    twin_name: Option<String>,
}

impl Adapter {
    fn run_in(&self, engine: &EngineInterface, args: Arguments, input: PipelineData) -> Result<PipelineData> {
        let (shell, command) = (Shell::for_call(engine, args)?, self.command);
        if command.streams_text(&shell.args)
            && self.twin_name.is_none()
            && shell.writes_to_terminal()
            && shell.is_hooked()
        {
            return Ok(run_deferred(command, shell, input));
        }
        let output = command.run(&shell, input)?;
        Ok(match command.view() {
            Some(View::Table(table)) if shell.args.is_declared("follow") && shell.args.switch("follow") => {
                display::tagged(&shell, &View::Lines(table.line), output)
            }
            Some(view) => display::tagged(&shell, &view, output),
            None => output,
        })
    }
}

/// Runs a command once it is known whether its text is displayed.
fn run_deferred(command: &'static dyn Command, shell: Shell, input: PipelineData) -> PipelineData {
    let ticket = Ticket::issue();
    let (view, mut caller, mut input) = (View::Deferred { ticket: ticket.number }, shell.clone(), Some(input));
    let mut text: Box<dyn Read + Send> = Box::new(io::empty());
    let stream = wire::byte_stream(shell.head, ByteStreamType::String, move |chunk| {
        if let Some(input) = input.take() {
            let claim = ticket.await_claim();
            caller.is_claimed = claim.is_some();
            match (command.run(&caller, input).and_then(text_reader), claim) {
                (Ok(reader), _) => text = reader,
                (Err(error), Some(display)) => drop(display.send(placed(error, caller.head))),
                (Err(error), None) => {
                    // Nushell loses a byte stream's error when it feeds a program, or `lines`.
                    if !error.is_interrupt {
                        crate::ui::warn(&error.what);
                    }
                    return Err(error);
                }
            }
        }
        let mut bytes = [0; 8192];
        let count = text.read(&mut bytes).map_err(read_error)?;
        chunk.extend(&bytes[..count]);
        Ok(count > 0)
    });
    display::tagged(&shell, &view, PipelineData::byte_stream(stream, None))
}

fn text_reader(text: PipelineData) -> Result<Box<dyn Read + Send>> {
    Ok(match text {
        PipelineData::ByteStream(stream, _) => stream.reader().map_or(Box::new(io::empty()), |reader| Box::new(reader)),
        PipelineData::Value(value, _) => Box::new(Cursor::new(value.coerce_into_string()?)),
        _ => Box::new(io::empty()),
    })
}

impl PluginCommand for Adapter {
    type Plugin = AgentPlugin;

    fn name(&self) -> &str {
        self.twin_name.as_deref().unwrap_or(self.command.name())
    }

    fn description(&self) -> &str {
        if self.twin_name.is_some() { "What the module's wrapper calls." } else { self.command.description() }
    }

    fn extra_description(&self) -> &str {
        if self.twin_name.is_some() { "" } else { self.command.extra_description() }
    }

    fn signature(&self) -> Signature {
        let is_hidden = self.twin_name.is_some() || self.command.is_internal();
        let category = if is_hidden { HIDDEN } else { Category::Custom("agent".into()) };
        let mut signature = self.command.signature(Signature::build(self.name()).category(category));
        if self.twin_name.is_none() {
            return signature;
        }
        signature.input_output_types = vec![(Type::Any, Type::Any)];
        signature.named(FROM_MODULE, SyntaxShape::Any, "What only a `def` can know.", None)
    }

    fn examples(&self) -> Vec<Example<'_>> {
        let example = |&(description, example)| Example { example, description, result: None };
        self.command.examples().iter().filter(|_| self.twin_name.is_none()).map(example).collect()
    }

    fn run(
        &self,
        _: &AgentPlugin,
        engine: &EngineInterface,
        call: &EvaluatedCall,
        input: PipelineData,
    ) -> std::result::Result<PipelineData, LabeledError> {
        let args = Arguments::of(call, &self.signature());
        let head = args.head;
        self.run_in(engine, args, input).map_err(|error| labeled(error, head))
    }

    #[expect(deprecated, reason = "Nushell marks plugin completions as experimental")]
    fn get_dynamic_completion(
        &self,
        _: &AgentPlugin,
        engine: &EngineInterface,
        call: DynamicCompletionCall,
        arg_type: ArgType,
        _: nu_protocol::engine::ExperimentalMarker,
    ) -> Option<Vec<DynamicSuggestion>> {
        let argument = match arg_type {
            ArgType::Flag(name) => name.into_owned(),
            ArgType::Positional(index) => self.signature().get_positional(index)?.name.clone(),
        };
        completion::suggest(engine, &argument, &call.call)
    }
}
