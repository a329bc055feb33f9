//! JSON as agents and servers really write it.

use serde_json::Value;

/// The values on a line. Half a surrogate pair, a byte that is not UTF-8 and a raw control character each cost at
/// most that character.
pub fn values(bytes: &[u8]) -> Result<Vec<Value>, serde_json::Error> {
    let parse = |bytes: &[u8]| serde_json::Deserializer::from_slice(bytes).into_iter().collect::<Result<_, _>>();
    parse(bytes).or_else(|_| parse(mended(&crate::text::decode(bytes)).as_bytes()))
}

/// As [`values`], where there should be one.
pub fn value(bytes: &[u8]) -> Option<Value> {
    values(bytes).ok().filter(|values| values.len() == 1)?.pop()
}

fn mended(text: &str) -> String {
    let (mut mended, mut rest, mut in_string) = (String::new(), text, false);
    while let Some(next) = rest.chars().next() {
        let (replacement, length) = match (next, code_unit(rest)) {
            (_, Some(0xd800..0xdc00)) if matches!(code_unit(&rest[6..]), Some(0xdc00..0xe000)) => (None, 12),
            (_, Some(0xd800..0xe000)) => (Some("\u{fffd}".to_owned()), 6),
            ('\\', _) => (None, rest.chars().take(2).map(char::len_utf8).sum()),
            (..' ', _) if in_string => (Some(format!("\\u{:04x}", u32::from(next))), 1),
            _ => (None, next.len_utf8()),
        };
        in_string ^= next == '"';
        mended.push_str(replacement.as_deref().unwrap_or(&rest[..length]));
        rest = &rest[length..];
    }
    mended
}

/// The number in the `\uXXXX` that a text starts with.
fn code_unit(text: &str) -> Option<u16> {
    u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flaw_costs_one_character_at_most() {
        for (json, text) in [
            (&br#""ok \ud83d""#[..], "ok \u{fffd}"),
            (br#""\ude00\ud83d\ude00 \\ud83d""#, "\u{fffd}\u{1f600} \\ud83d"),
            (b"\"a\tb \\\" \xe9\"", "a\tb \" \u{fffd}"),
        ] {
            assert_eq!(value(json).unwrap(), text);
        }
        assert_eq!(values(b"{}{} {}").unwrap().len(), 3);
        assert_eq!(value(b"{\"a\":"), None);
    }
}
