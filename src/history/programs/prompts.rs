//! Telling what a user typed from what a program put into the same message.

/// Context that may stand before or after the typed text.
const CONTEXT_TAGS: [&str; 6] =
    ["system-reminder", "ide_opened_file", "ide_selection", "ide_diagnostics", "session_context", "hook_context"];

/// The typed text in a message's parts. A part that starts with one of `injected` has none.
pub fn typed<S: AsRef<str>>(parts: impl IntoIterator<Item = S>, injected: &[&str]) -> Option<String> {
    let own = |part: S| {
        let text = without_context(part.as_ref());
        let start = text.trim_start();
        (!start.is_empty() && !injected.iter().any(|prefix| start.starts_with(prefix))).then(|| text.to_owned())
    };
    Some(parts.into_iter().filter_map(own).collect::<Vec<_>>().join("\n")).filter(|text| !text.is_empty())
}

fn without_context(mut text: &str) -> &str {
    while text.trim_start().starts_with('<') || text.trim_end().ends_with('>') {
        match CONTEXT_TAGS.iter().find_map(|tag| without_block(text, tag)) {
            Some(rest) => text = rest,
            None => break,
        }
    }
    text
}

fn without_block<'a>(text: &'a str, tag: &str) -> Option<&'a str> {
    let (open, close) = (format!("<{tag}>"), format!("</{tag}>"));
    match text.trim_start().strip_prefix(&open) {
        Some(rest) => Some(rest.split_once(&close).map_or("", |(_, after)| after.trim_start())),
        None => Some(text.trim_end().strip_suffix(&close)?.rsplit_once(&format!("\n{open}"))?.0.trim_end()),
    }
}

/// The text between a tag and its end.
pub fn tagged<'a>(text: &'a str, tag: &str) -> Option<&'a str> {
    Some(text.split_once(&format!("<{tag}>"))?.1.split_once(&format!("</{tag}>"))?.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn context_goes_and_the_users_own_tags_stay() {
        let parts = [
            "<ide_selection>x</ide_selection>",
            "<system-reminder>a</system-reminder>\nfix it\n<system-reminder>b</system-reminder>",
        ];
        assert_eq!(typed(parts, &[]).unwrap(), "fix it");
        assert_eq!(typed(["<div>why is this red?</div>"], &[]).unwrap(), "<div>why is this red?</div>");
        assert_eq!(typed(["<bash-input>ls</bash-input>", " "], &["<bash-input>"]), None);
    }
}
