//! What a model is told, to turn words into a line.

use super::columns::{PipedShape, SOURCES};
use super::language::{CommandInfo, Language, Parameter};
use super::relevant::relevant;
use crate::text::one_line;

const MOST_EXAMPLES: usize = 2;
const LONGEST_EXAMPLE: usize = 160;

pub struct Wish {
    /// Words, or a command that is broken.
    pub words: String,
    pub input: Option<PipedShape>,
}

impl Wish {
    pub fn prompt(&self, language: &dyn Language) -> String {
        let mut prompt = format!(
            "Write one line for Nushell {} on {}. It is not bash, and older Nushell syntax may be gone. Do not run anything or use tools.\n\
             Answer with one short sentence that says what the line does, and then the line in a code block marked nu.\n\n\
             Commands of this shell that may help:\n",
            language.version(),
            crate::sys::NAME,
        );
        let commands = relevant(language.commands(), &self.words)
            .into_iter()
            .filter(|command| !language.is_heading(&command.name));
        prompt.extend(commands.map(|command| described(command, &language.examples(&command.name))));
        if let Some(PipedShape { kind, columns }) = &self.input {
            prompt += &format!("\nData of type {kind} is piped in. Write only the pipeline stages that follow it.\n");
            let columns: Vec<String> =
                columns.iter().map(|(name, kind)| format!("{}: {}", one_line(name, 80), one_line(kind, 200))).collect();
            if !columns.is_empty() {
                prompt += &format!("Its columns are {}.\n", columns.join(", "));
            }
        }
        prompt + &format!("\nThe request, in words or as a command that does not work:\n{}", self.words)
    }

    /// A turn that stores nothing remembers nothing, so all is said again.
    pub fn repair_prompt(&self, language: &dyn Language, line: &str, problems: &[String]) -> String {
        format!(
            "{}\n\nYour last answer was:\n{line}\n\nIt was refused:\n- {}\n\nAnswer again, with that corrected.",
            self.prompt(language),
            problems.join("\n- ")
        )
    }
}

fn described(command: &CommandInfo, examples: &[String]) -> String {
    let is_current = |parameter: &&Parameter| {
        command.deprecations.iter().all(|old| old.flag.as_deref() != Some(parameter.name.trim_start_matches('-')))
    };
    let parameters: String =
        command.parameters.iter().filter(is_current).map(|parameter| format!(" {}", usage(parameter))).collect();
    let mut text = format!("\n{}{parameters}\n  {}\n", command.name, one_line(&command.description, 200));
    if let Some((_, columns, _)) = SOURCES.iter().find(|(name, ..)| *name == command.name) {
        text += &format!("  Columns: {columns}\n");
    }
    let examples = examples.iter().filter(|example| example.len() <= LONGEST_EXAMPLE);
    text.extend(examples.take(MOST_EXAMPLES).map(|example| format!("  > {example}\n")));
    text
}

fn usage(Parameter { name, shape, is_optional, .. }: &Parameter) -> String {
    match name {
        _ if shape == "switch" => name.clone(),
        _ if name.starts_with("--") => format!("{name} <{shape}>"),
        _ if *is_optional => format!("[{name}: {shape}]"),
        _ => format!("<{name}: {shape}>"),
    }
}
