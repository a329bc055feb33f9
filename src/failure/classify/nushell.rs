//! Nushell's own error reports.

/// Headlines that leave the cause to the label under the source line.
const VAGUE_HEADLINES: &[&str] =
    &["External command", "I/O error", "Not found", "Eval block failed", "Network failure"];

pub struct Diagnostic {
    /// The index of its first line.
    pub line: usize,
    /// Such as `nu::parser::unknown_flag`.
    pub code: String,
    pub summary: String,
}

impl Diagnostic {
    /// The last report, as the first may only say that a block failed.
    pub fn find(lines: &[&str]) -> Option<Self> {
        let (line, code) = lines.iter().enumerate().rev().find_map(|(at, line)| {
            let code = line.split_once("Error: ")?.1;
            (code.starts_with("nu::") && !code.contains(' ')).then_some((at, code))
        })?;
        let report = &lines[line + 1..lines.len().min(line + 60)];
        // An error inside a closure follows the one that says only that the closure failed.
        let body = &report[report.iter().rposition(|line| line.trim_end() == "Error:").unwrap_or(0)..];
        let after = |signs: &'static [&str]| {
            body.iter().filter_map(move |line| signs.iter().find_map(|sign| line.trim_start().strip_prefix(sign)))
        };
        let headline = after(&["× ", "x "]).next()?;
        let inner = after(&["╰─▶ ", "`-> "]).next().map(|text| text.trim_start_matches([' ', '×']));
        let label =
            after(&["· ", ": "]).find_map(|line| Some(line.split_once("╰── ").or_else(|| line.split_once("`-- "))?.1));
        let path = after(&["help: "]).next().filter(|help| code.starts_with("nu::shell::io::") && help.contains('\''));
        let not_executable = after(&["help: "]).find(|help| help.contains("is not executable"));
        let summary = match not_executable.and_then(|help| help.split(". ").next()).or(inner).or(label) {
            Some(detail) if VAGUE_HEADLINES.iter().any(|vague| headline.starts_with(vague)) => detail,
            _ => headline,
        };
        let summary = match label.filter(|label| summary == headline && adds_to(headline, label)) {
            Some(label) => format!("{}: {label}", headline.trim_end_matches('.')),
            None => summary.to_owned(),
        };
        let summary = path.map_or_else(|| summary.clone(), |path| format!("{summary}: {path}"));
        Some(Self { line, code: code.to_owned(), summary })
    }

    /// It only repeats how an external program ended.
    pub fn is_about_status(&self) -> bool {
        ["non_zero_exit_code", "terminated_by_signal", "core_dumped"].iter().any(|end| self.code.ends_with(end))
    }
}

/// Whether a label says more than its headline, and does not merely point.
fn adds_to(headline: &str, label: &str) -> bool {
    let (headline, label) = (headline.to_lowercase(), label.to_lowercase());
    let new_words = label.split_whitespace().filter(|word| !headline.contains(word));
    new_words.count() >= 2 && !label.ends_with("here")
}

/// The name in Nushell's "Command `name` not found".
pub fn missing_command(output: &str) -> Option<&str> {
    output.lines().rev().find_map(|line| Some(line.split_once("Command `")?.1.split_once("` not found")?.0))
}
