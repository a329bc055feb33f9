//! Any text as a Nushell string.

/// As an argument of a program: bare if nothing in it means anything to Nushell.
pub fn argument(text: &str) -> String {
    let is_plain = text.chars().all(|c| c.is_alphanumeric() || "/._-+=:,@%".contains(c));
    // Nushell reads `...` in a path as `../..`.
    if is_plain && !text.is_empty() && !text.contains("...") && text != "=" { text.to_owned() } else { quoted(text) }
}

/// As an argument of one of Nushell's commands, where a bare word may also be read as a number or a flag.
pub fn string(text: &str) -> String {
    let is_value =
        ["true", "false", "null", "inf", "infinity", "nan"].iter().any(|word| word.eq_ignore_ascii_case(text));
    let mut start = text.trim_start_matches('.').chars();
    let is_word = start.next().is_none_or(|c| c.is_alphabetic() || c == '/' || c == '_');
    if is_word && !is_value { argument(text) } else { quoted(text) }
}

/// A path in which a leading `~` means the home folder. None if that would need quotes, which turn it off.
pub fn path(text: &str) -> Option<String> {
    match text.strip_prefix("~/") {
        Some(rest) => (argument(rest) == rest).then(|| text.to_owned()),
        None => (!text.starts_with(['-', '~'])).then(|| string(text)),
    }
}

pub fn quoted(text: &str) -> String {
    let needs_escapes = text.contains(['"', '\\']);
    if needs_escapes && !text.contains(['\'', '\n', '\t']) {
        format!("'{text}'")
    } else {
        format!("\"{}\"", escaped(text))
    }
}

/// For use between double quotes.
pub fn escaped(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n").replace('\t', "\\t")
}

/// A raw string, which leaves every character as it is.
pub fn raw(text: &str) -> String {
    let mut hashes = "#".to_owned();
    // Nushell takes the opening quote for a closing one, if hashes follow it.
    while text.contains(&format!("'{hashes}")) || text.starts_with(&hashes) {
        hashes.push('#');
    }
    format!("r{hashes}'{text}'{hashes}")
}
