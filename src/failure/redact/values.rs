//! What a value looks like, whatever its name.

const NOT_VALUES: &[&str] =
    &["true", "false", "null", "none", "nil", "undefined", "yes", "no", "string", "str", "required"];

pub fn looks_random(value: &str) -> bool {
    let has = |test: fn(&u8) -> bool| value.as_bytes().iter().any(test);
    value.len() >= 6 && !value.contains(' ') && has(u8::is_ascii_alphabetic) && has(u8::is_ascii_digit)
}

/// A flag, a mask, or a reference to where the secret is kept.
pub fn is_not_a_value(value: &str) -> bool {
    let is_reference = match value.as_bytes() {
        [b'&', b's', b't', b'r']
        | [b'(', ..]
        | [b'$', b'(' | b'{' | b'"', ..]
        | [b'<', .., b'>']
        | [b'{' | b'[', b'"' | b'{', ..] => true,
        [b'$', name @ ..] => value.starts_with("$env.") || name.iter().all(|&b| b.is_ascii_alphabetic() || b == b'_'),
        _ => false,
    };
    is_reference
        || value.bytes().all(|b| b"*.=>{[|".contains(&b))
        || NOT_VALUES.iter().any(|word| word.eq_ignore_ascii_case(value))
}
