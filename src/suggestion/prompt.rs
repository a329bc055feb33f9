//! What a model is told, to turn words into a line.

use std::collections::HashSet;

use super::columns::{PipedShape, SOURCES};
use super::language::{CommandInfo, Language, Parameter};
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

const MOST_MATCHED: usize = 10;
/// Nearly every request about rows needs some of these, and names none.
const EVERYDAY: [&str; 7] = ["where", "sort-by", "select", "get", "first", "last", "each"];
const FILLERS: &str = "a an the of to in on by for and or with from that this is are all me my it its as at into under show list find give";
/// People's words for what Nushell's descriptions call something else.
const SYNONYMS: [(&str, &str); 7] = [
    ("file", "ls glob open"),
    ("folder", "ls du directory"),
    ("directory", "ls du"),
    ("process", "ps"),
    ("count", "length uniq"),
    ("many", "length"),
    ("total", "sum"),
];

/// The best matches first, and then the everyday ones.
pub fn relevant<'a>(commands: &'a [CommandInfo], request: &str) -> Vec<&'a CommandInfo> {
    let commands: Vec<&CommandInfo> = commands.iter().filter(|command| command.is_current()).collect();
    let fillers = stems(FILLERS);
    let mut wanted: HashSet<String> = stems(request).difference(&fillers).cloned().collect();
    let implied =
        SYNONYMS.iter().filter(|(word, _)| stems(word).is_subset(&wanted)).flat_map(|(_, others)| stems(others));
    wanted.extend(implied.collect::<Vec<_>>());
    let texts: Vec<[HashSet<String>; 3]> = commands
        .iter()
        .map(|command| [&command.name, &command.search_terms, &command.description].map(|text| stems(text)))
        .collect();
    let mut scores = vec![0.0; commands.len()];
    for word in &wanted {
        let weight = |[name, terms, description]: &[HashSet<String>; 3]| {
            let in_name = if name.contains(word) { 1.0 + 3.0 / name.len() as f64 } else { 0.0 };
            in_name + f64::from(u8::from(terms.contains(word)) * 2 + u8::from(description.contains(word)))
        };
        // A word that many commands have says little.
        let rarity =
            (commands.len() as f64 / texts.iter().filter(|text| weight(text) > 0.0).count().max(1) as f64).ln();
        scores.iter_mut().zip(&texts).for_each(|(score, text)| *score += weight(text) * rarity);
    }
    let mut scored: Vec<(f64, &CommandInfo)> = scores
        .into_iter()
        .zip(&commands)
        .filter(|(score, _)| *score > 0.0)
        .map(|(score, command)| (score * if command.is_added { 1.5 } else { 1.0 }, *command))
        .collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut chosen: Vec<&CommandInfo> = scored.into_iter().take(MOST_MATCHED).map(|(_, command)| command).collect();
    chosen.retain(|command| !EVERYDAY.contains(&command.name.as_str()));
    chosen.extend(commands.iter().filter(|command| EVERYDAY.contains(&command.name.as_str())));
    chosen
}

/// Its words in lower case, without the endings that English adds.
fn stems(text: &str) -> HashSet<String> {
    let stem = |word: &str| {
        let word = word.to_lowercase();
        let shorter = ["ies", "ing", "es", "ed", "s", "e", "y"].iter().find_map(|ending| {
            word.strip_suffix(ending).filter(|stem| stem.len() >= 3 && !(*ending == "s" && stem.ends_with('s')))
        });
        shorter.unwrap_or(&word).to_owned()
    };
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(stem).collect()
}
