//! Work-arounds for the line editor: keys that it has read, and keys for an empty line.

use nu_plugin::{EngineInterface, EvaluatedCall};
use nu_protocol::{Config, IntoSpanned, IntoValue, ParsedKeybinding, PipelineData, Span, Value, record};

use super::builtin;

// Keys that came along with a line's Enter are already inside Nushell, where only `input listen` can see them.
//
// Tested by `keys_sent_with_enter_wait_inside_nushell`, in `tests/e2e/hook/assumptions.rs`.

/// With a timeout of zero, `input listen` does not look.
const TIMEOUT_NANOSECONDS: i64 = 1_000_000;

/// Takes the first waiting key, and gives what a terminal sends for it. That is empty for a rare key.
pub fn take_first(engine: &EngineInterface, span: Span) -> Option<String> {
    // When `input listen` times out, it leaves that protocol switched on.
    if engine.get_config().ok()?.use_kitty_protocol {
        return None;
    }
    let types = Value::list(vec![Value::string("key", span), Value::string("paste", span)], span);
    let call = EvaluatedCall::new(span)
        .with_named("types".into_spanned(span), types)
        .with_named("timeout".into_spanned(span), Value::duration(TIMEOUT_NANOSECONDS, span));
    let event = builtin::call(engine, "input listen", call, PipelineData::empty());
    // It leaves bracketed paste on too.
    crate::terminal::card::end_bracketed_paste();
    let event = event.ok()?.into_value(span).ok()?;
    let text = |field| event.get_data_by_key(field)?.into_string().ok();
    let modifiers = event.get_data_by_key("modifiers").and_then(|list| list.into_list().ok()).unwrap_or_default();
    let has = |wanted| modifiers.iter().any(|modifier| modifier.as_str().is_ok_and(|name| name.contains(wanted)));
    let Some(code) = text("code") else { return Some(text("content").unwrap_or_default()) };
    let key = match (text("key_type").as_deref(), code.as_bytes()) {
        (Some("char"), &[letter]) if has("control") => char::from(letter & 0x1f).to_string(),
        (Some("char"), _) => code,
        (_, b"enter") => "\r".to_owned(),
        (_, b"tab") => "\t".to_owned(),
        (_, b"backspace") => "\x7f".to_owned(),
        (_, b"up") => "\x1b[A".to_owned(),
        (_, b"down") => "\x1b[B".to_owned(),
        (_, b"right") => "\x1b[C".to_owned(),
        (_, b"left") => "\x1b[D".to_owned(),
        _ => return Some(String::new()),
    };
    Some(if has("alt") { format!("\x1b{key}") } else { key })
}

// Keybindings that put text on an empty command line, and keep their usual meaning on any other.
//
// Nushell has no conditional keybinding. But its editor closes a menu after any edit that leaves the line empty, and
// `until` tells whether a menu is open. So a menu is opened, never drawn, and closed again.
//
// Tested by `right_and_tab_keep_their_meaning_on_a_line_with_text`, in `tests/e2e/hook/offers.rs`.

/// One of Nushell's own, which a config cannot remove. It reads nothing until it is drawn.
const PROBE_MENU: &str = "history_menu";
const SPAN: Span = Span::unknown();

/// Right inserts the text.
pub fn right(config: &Config, text: &str) -> Value {
    let default = until([send("historyhintcomplete"), send("menuright"), send("right")]);
    binding(config, "agent_take_fix", "right", insert(text), default)
}

/// Tab inserts the text, and leaves the cursor before its last character.
pub fn tab(config: &Config, text: &str) -> Value {
    // An empty command runs nothing. It ends the list of events, so that the completion menu does not open too.
    let stop = record! {"send" => string("executehostcommand"), "cmd" => string("")}.into_value(SPAN);
    let step_back = record! {"edit" => string("moveleft")}.into_value(SPAN);
    binding(config, "agent_follow_up", "tab", all([insert(text), step_back, stop]), send("none"))
}

fn binding(config: &Config, name: &str, key: &str, when_empty: Value, default: Value) -> Value {
    let mode = insert_mode(config);
    let theirs = config.keybindings.iter().rfind(|other| binds(other, key, mode) && !is_named(other, name));
    let usual =
        theirs.map_or(default, |theirs| if theirs.event.is_nothing() { send("none") } else { theirs.event.clone() });
    let open_menu = record! {"send" => string("menu"), "name" => string(PROBE_MENU)}.into_value(SPAN);
    let probe = all([insert(""), until([send("menuleft"), when_empty]), send("esc"), usual]);
    // While a menu of the user's is open, each of its keys does as usual.
    let in_a_menu = if key == "tab" { send("menunext") } else { send("menuright") };
    let event = until([in_a_menu, all([send("esc"), open_menu, probe])]);
    record! {
        "name" => string(name), "modifier" => string("none"), "keycode" => string(key), "mode" => string(mode), "event" => event,
    }
    .into_value(SPAN)
}

/// The mode that a new prompt starts in.
pub fn insert_mode(config: &Config) -> &'static str {
    match config.edit_mode.into_value(SPAN).as_str() {
        Ok("vi") => "vi_insert",
        Ok("helix") => "helix_insert",
        _ => "emacs",
    }
}

fn binds(binding: &ParsedKeybinding, key: &str, mode: &str) -> bool {
    let is = |value: &Value, name: &str| value.as_str().is_ok_and(|text| text.eq_ignore_ascii_case(name));
    let modes = binding.mode.as_list().unwrap_or(std::slice::from_ref(&binding.mode));
    is(&binding.modifier, "none") && is(&binding.keycode, key) && modes.iter().any(|listed| is(listed, mode))
}

fn is_named(binding: &ParsedKeybinding, name: &str) -> bool {
    binding.name.as_ref().is_some_and(|own| own.as_str() == Ok(name))
}

fn send(event: &str) -> Value {
    record! {"send" => string(event)}.into_value(SPAN)
}

fn insert(text: &str) -> Value {
    record! {"edit" => string("insertstring"), "value" => string(text)}.into_value(SPAN)
}

/// The first of these events that applies.
fn until<const N: usize>(events: [Value; N]) -> Value {
    record! {"until" => all(events)}.into_value(SPAN)
}

fn all<const N: usize>(events: [Value; N]) -> Value {
    Value::list(events.into(), SPAN)
}

fn string(text: &str) -> Value {
    Value::string(text, SPAN)
}
