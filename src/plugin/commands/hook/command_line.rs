//! The next prompt's command line, and the keys that are on their way to it.

use nu_plugin::EvaluatedCall;
use nu_protocol::{IntoSpanned, PipelineData, Value};

use crate::app::Result;
use crate::plugin::shell::Shell;
use crate::text::Scrubber;

/// Puts text on the command line. It does not run it.
pub fn place(shell: &Shell, text: &str) -> Result<()> {
    edit(shell, text, EvaluatedCall::new(shell.head))
}

/// Gives back what the user typed while we held the keyboard. If they ended it with Enter, it runs, as it would have.
pub fn give_back(shell: &Shell, keys: &[u8]) -> Result<()> {
    let (text, is_entered) = as_typed(keys);
    let call = EvaluatedCall::new(shell.head);
    edit(shell, &text, if is_entered { call.with_flag("accept".into_spanned(shell.head)) } else { call })
}

fn edit(shell: &Shell, text: &str, call: EvaluatedCall) -> Result<()> {
    if text.is_empty() {
        return Ok(());
    }
    let call = call.with_positional(Value::string(text, shell.head));
    shell.call("commandline edit", call, PipelineData::empty()).map(drop)
}

/// Keys that only the line editor could follow, such as arrows, are dropped, and then the line is not run.
fn as_typed(keys: &[u8]) -> (String, bool) {
    let (mut text, mut scrubber, mut is_exact) = (String::new(), Scrubber::default(), true);
    for key in String::from_utf8_lossy(keys).chars() {
        match (key, scrubber.push(key)) {
            ('\x7f' | '\x08', _) => _ = text.pop(),
            ('\x17', _) => text.truncate(text.trim_end().trim_end_matches(|c: char| !c.is_whitespace()).len()),
            ('\x15', _) => text.truncate(text.rfind('\n').map_or(0, |end| end + 1)),
            (_, None | Some(char::REPLACEMENT_CHARACTER | '\t')) => is_exact = false,
            (_, Some(shown)) => text.push(shown),
        }
    }
    (text.trim_matches('\n').to_owned(), is_exact && text.ends_with('\n'))
}

/// Keys that came along with the failed command's Enter are already inside Nushell, where only `input listen` can see
/// them. If there are any, this takes the first, and gives its text. Do not hold the keyboard.
pub fn take_key_from_editor(shell: &Shell) -> Option<String> {
    let span = shell.head;
    // With a timeout of zero it does not look.
    let types = Value::list(vec![Value::string("key", span), Value::string("paste", span)], span);
    let call = (EvaluatedCall::new(span).with_named("types".into_spanned(span), types))
        .with_named("timeout".into_spanned(span), Value::duration(1_000_000, span));
    let event = shell.call("input listen", call, PipelineData::empty());
    crate::ui::card::end_bracketed_paste();
    let event = event.ok()?.into_value(span).ok()?;
    let text = |field| event.get_data_by_key(field)?.into_string().ok();
    let modifiers = event.get_data_by_key("modifiers").and_then(|list| list.into_list().ok()).unwrap_or_default();
    let is_plain = modifiers.iter().all(|modifier| modifier.as_str().is_ok_and(|name| name.contains("shift")));
    let character = text("code").filter(|_| is_plain && text("key_type").as_deref() == Some("char"));
    Some(text("content").or(character).unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::as_typed;

    #[test]
    fn a_line_runs_only_as_it_was_typed() {
        assert_eq!(as_typed(b"ls -k\x7fl\n"), ("ls -l".to_owned(), true));
        assert_eq!(as_typed(b"\nwrong\x15ls"), ("ls".to_owned(), false));
        assert_eq!(as_typed(b"rm a\x1b[Db\n"), ("rm ab".to_owned(), false));
        assert_eq!(as_typed(b"echo a b\x17c\n"), ("echo a c".to_owned(), true));
        assert_eq!(as_typed(b"\x1b[200~touch x\n\x1b[201~"), ("touch x".to_owned(), false));
        assert_eq!(as_typed(b"rm fi\t\n"), ("rm fi".to_owned(), false));
    }
}
