//! What a line is, by its form and whatever its words: a place, quoted source, an entry in a log.

/// Words that any error may have.
const GENERIC_WORDS: &str = "a an the at in on of to for from while when during with has have was were is error errors \
    err fatal fail failed failure failing exception occurred occured encountered found invalid bad line column col \
    file test tests parse parsing syntax compile compiling compilation running processing loading reading following \
    assertion unhandled uncaught problem something went wrong message e";

/// A file and a line in it.
#[derive(Debug, PartialEq)]
pub struct Location<'a> {
    pub path: &'a str,
    pub line: &'a str,
}

/// The place in a word such as `src/a.c:3:1:`, `(a.js:3:9)` or `A.cs(3,1):`.
pub fn location(word: &str) -> Option<Location<'_>> {
    let word = word.rsplit('[').find(|part| part.contains('.'))?.trim_start_matches(['(', '"', '\'', '`']);
    let word = word.strip_prefix("file://").unwrap_or(word);
    let (path, rest) = word.split_once([':', '('])?;
    let line = &rest[..rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len())];
    let name = path.rsplit('/').next()?;
    let has_extension = name.rsplit_once('.').is_some_and(|(_, end)| end.starts_with(char::is_alphabetic));
    // `db.example.com:5432` is an address.
    let is_address =
        [".com", ".org", ".net", ".io", ".dev", ".local", ".internal"].iter().any(|end| path.ends_with(end));
    let is_file = (has_extension && !is_address) || name.ends_with("file");
    (is_file && !line.is_empty() && !path.contains('@')).then_some(Location { path, line })
}

/// `a.py:3: unused import`: a place, and then what is wrong there.
pub fn is_finding(line: &str) -> bool {
    let mut words = line.split_whitespace();
    !line.starts_with('\t') && words.next().and_then(location).is_some() && words.nth(1).is_some()
}

/// How many of its words are particular to this error: not a path, a number, a code or a word for any error.
pub fn substance(line: &str) -> usize {
    let is_particular = |word: &&str| {
        let is_label = word.ends_with(':') && line.trim_start().starts_with(*word);
        let word = word.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
        let is_plain = !word.is_empty() && word.chars().all(|c| c.is_alphabetic() || "'-_".contains(c));
        is_plain && !is_label && !word.ends_with("error") && !GENERIC_WORDS.split(' ').any(|generic| generic == word)
    };
    // Some scripts have no spaces between their words.
    let unspaced = line.chars().filter(|c| c.is_alphabetic() && c.len_utf8() > 2).count() / 2;
    line.split_whitespace().filter(is_particular).count() + unspaced
}

/// `--> a.py:1:8`: the place of the finding on the line above.
pub fn is_arrow(line: &str) -> bool {
    matches!(line.split_whitespace().collect::<Vec<_>>()[..], ["-->" | "┌─" | "╭▸", place] if location(place).is_some())
}

pub fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// A place and nothing else.
pub fn is_bare_place(line: &str) -> bool {
    !line.trim().contains(' ') && location(line.trim()).is_some()
}

/// A row of marks under source code, with or without a label.
pub fn is_pointer(line: &str) -> bool {
    let marks = line.trim_start_matches([' ', '\t', '|', '│', '·', '~', '-']);
    marks.starts_with('^') && !marks.starts_with("^C") || marks.starts_with(['─', '╰']) && line.contains('·')
}

/// The words after the marks, as in `|   ^^^ expected a number`.
pub fn pointer_label(line: &str) -> Option<&str> {
    let label = line.trim_start_matches(|c: char| " \t|│·~-^─╰┬".contains(c)).trim_end();
    Some(label).filter(|label| is_pointer(line) && !label.is_empty())
}

/// Source code that a tool quotes with no gutter, and so gives away only by what is around it.
pub fn is_quoted_source(lines: &[&str], at: usize) -> bool {
    let is_pointed_at = lines.get(at + 1).is_some_and(|next| is_pointer(next)) && !is_finding(lines[at]);
    let is_marked = lines[at].starts_with(">   ");
    is_pointer(lines[at]) || is_marked || (is_pointed_at && !lines[at].to_lowercase().contains("error:"))
}

#[derive(Clone, Copy, PartialEq)]
pub enum LogLevel {
    Routine,
    Error,
}

/// The level in `12:00:01 [main] WARN ...` or `level=info`, whatever the time and the source look like.
pub fn log_level(line: &str) -> Option<LogLevel> {
    line.split_whitespace().take(6).find_map(|word| match word.trim_matches(|c: char| !c.is_alphabetic()) {
        "TRACE" | "DEBUG" | "INFO" | "NOTICE" | "WARN" | "WARNING" => Some(LogLevel::Routine),
        "level=debug" | "level=info" | "level=warn" | "level=warning" => Some(LogLevel::Routine),
        "ERROR" | "FATAL" | "CRITICAL" | "SEVERE" | "level=error" | "level=fatal" => Some(LogLevel::Error),
        _ => None,
    })
}

/// Whether `next` goes on with a sentence that the program broke at the margin.
pub fn continues(line: &str, next: &str) -> bool {
    let first_word = next.split_whitespace().next().unwrap_or_default();
    let is_word = first_word.starts_with(char::is_lowercase) && !first_word.contains([':', '(', '/']);
    let is_full = line.len() >= 55 && line.trim_end().ends_with(|c: char| c.is_alphabetic() || c == ',');
    (is_full || ends_mid_sentence(line)) && is_word && first_word != "at"
}

/// Whether it ends in a word that no sentence ends in.
pub fn ends_mid_sentence(line: &str) -> bool {
    let last_word = line.split_whitespace().next_back().unwrap_or_default();
    ["the", "an", "and", "or", "but", "then", "of", "that", "which", "because"].contains(&last_word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_place_is_a_file_and_a_line() {
        for word in ["src/a.c:3:1:", "(src/a.c:3:9)", "src/a.c(3,1):", "╭─[src/a.c:3:1]", "src/a.c:3"] {
            assert_eq!(location(word), Some(Location { path: "src/a.c", line: "3" }), "{word}");
        }
        for word in ["127.0.0.1:5432", "db.example.com:5432", "12:30:01", "http://a.b:80", "a.c:", "v1.2:3"] {
            assert_eq!(location(word), None, "{word}");
        }
    }

    #[test]
    fn a_heading_has_no_substance() {
        for heading in ["Parse error at src/a.js:4,5", "tool: Error occurred", "ERROR: a.txt", "t.cpp:3: Failure"] {
            assert_eq!(substance(heading), 0, "{heading}");
        }
        assert_eq!(substance("cat: x.txt: No such file or directory"), 4);
    }
}
