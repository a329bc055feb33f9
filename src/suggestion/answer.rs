//! The line, and what is said of it, in a model's answer.

use crate::failure::code_blocks;
use crate::text::one_line;

#[derive(Debug, PartialEq)]
pub struct Candidate {
    pub line: String,
    pub explanation: String,
}

impl Candidate {
    pub fn warning(&self) -> Option<String> {
        crate::failure::harm(&self.line).map(|verb| format!("Careful: this line {verb} files or data."))
    }
    pub fn in_answer(answer: &str) -> Self {
        let blocks = code_blocks(answer);
        let block = blocks.iter().rfind(|(language, _)| matches!(*language, "nu" | "nushell")).or(blocks.last());
        let mut is_code = false;
        let mut prose = answer.lines().map(str::trim).filter(|line| {
            let is_fence = line.starts_with("```") || line.starts_with("~~~");
            is_code ^= is_fence;
            !(is_code || is_fence || line.is_empty())
        });
        let (lines, said) = match block {
            Some((_, lines)) => (lines.clone(), prose.next()),
            None => without_block(&prose.collect::<Vec<_>>()),
        };
        let comment = lines.iter().find_map(|line| line.strip_prefix("# "));
        let code = lines.iter().filter(|line| !line.is_empty() && !line.starts_with('#'));
        let explanation = one_line(said.or(comment).unwrap_or_default(), 300).trim_end_matches(':').to_owned();
        Self { line: code.fold(String::new(), |line, next| joined(line, next)), explanation }
    }

    /// Leaves out a start that only stands for the data that is piped in.
    pub fn following(mut self, source: &str) -> Self {
        let rest = [source, "$in", ""]
            .into_iter()
            .find_map(|start| self.line.strip_prefix(start)?.trim_start().strip_prefix('|'));
        self.line = rest.unwrap_or(&self.line).trim_start().to_owned();
        self
    }
}

/// The last line is the code, or has it between backticks.
fn without_block<'a>(lines: &[&'a str]) -> (Vec<&'a str>, Option<&'a str>) {
    let Some((last, before)) = lines.split_last() else { return (Vec::new(), None) };
    let quoted = last
        .trim_end_matches('.')
        .strip_suffix('`')
        .and_then(|rest| rest.split_once('`'))
        .filter(|(lead, _)| lead.is_empty() || lead.ends_with(": "));
    (vec![quoted.map_or(*last, |(_, code)| code)], before.first().copied())
}

fn joined(line: String, next: &str) -> String {
    let next = next.strip_prefix("> ").or(next.strip_prefix("$ ")).filter(|_| line.is_empty()).unwrap_or(next);
    match line.is_empty() {
        true => next.to_owned(),
        // A comment would swallow what follows it on its line.
        false if (line.ends_with('|') || next.starts_with('|')) && !line.contains('#') => format!("{line} {next}"),
        false => format!("{line}\n{next}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_line_is_found_however_it_is_wrapped() {
        for answer in [
            "Lists them:\n```nu\nls\n| first 5\n```",
            "```\n# Lists them\nls | first 5\n```",
            "Lists them\n`ls | first 5`",
            "Lists them\nls | first 5",
        ] {
            assert_eq!(
                Candidate::in_answer(answer),
                Candidate { line: "ls | first 5".into(), explanation: "Lists them".into() }
            );
        }
    }

    #[test]
    fn the_source_of_piped_data_is_not_repeated() {
        for line in ["ps | first", "$in | first", "| first", "first"] {
            assert_eq!(Candidate::in_answer(line).following("ps").line, "first");
        }
    }
}
