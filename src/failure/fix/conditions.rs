//! Which words of a Nushell line are part of a condition.

use crate::failure::command_line::{Token, tokens};

pub const COMPARISONS: &[&str] =
    &["==", "!=", "<", "<=", ">", ">=", "=~", "!~", "=", "in", "not-in", "like", "has", "starts-with", "ends-with"];
/// Commands whose closure is a condition.
const TESTING: &[&str] = &["where", "filter", "any", "all", "while", "until"];

/// Each token, and whether it is in a condition.
pub fn conditions(line: &str) -> Vec<(Token<'_>, bool)> {
    // For each open bracket: whether all of it is a condition, and whether the present command is.
    let mut levels = vec![(false, false)];
    let (mut marked, mut previous) = (Vec::new(), "");
    for token in tokens(line) {
        let depth = levels.len() - 1;
        let (whole, present) = levels[depth];
        match token.text {
            "where" | "if" | "while" => levels[depth].1 = true,
            "|" | ";" | "\n" => levels[depth].1 = whole,
            "(" => levels.push((present, present)),
            "{" => {
                levels[depth].1 = whole;
                levels.push((TESTING.contains(&previous), TESTING.contains(&previous)));
            }
            ")" | "}" if depth > 0 => levels.truncate(depth),
            _ => {}
        }
        previous = token.text;
        marked.push((token, present));
    }
    marked
}
