//! Just enough reading of a command line to know its words and its programs. It takes bash as well as Nushell,
//! because a line that Nushell refused to parse has to be read too.

use std::ops::Range;

/// Programs that run the command in their arguments, and the subcommand that makes them do so.
const WRAPPERS: &str = "sudo, doas, env, time, timeout, nice, nohup, stdbuf, command, exec, xargs, npx, bunx, uvx, \
    python -m, python3 -m, uv run, poetry run, pipenv run, pdm run, pipx run, bundle exec, npm exec, pnpm exec, \
    pnpm dlx, yarn dlx, run-external, busybox, ionice, setsid, unbuffer";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Token<'a> {
    /// As typed, with its quotes.
    pub text: &'a str,
    pub start: usize,
    /// One of `| ; && || ( ) { }` or a newline.
    pub is_separator: bool,
}

impl<'a> Token<'a> {
    pub fn span(&self) -> Range<usize> {
        self.start..self.start + self.text.len()
    }

    pub fn unquoted(&self) -> &'a str {
        unquote(self.text)
    }
}

pub fn unquote(text: &str) -> &str {
    ['"', '\'', '`'].into_iter().find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote)).unwrap_or(text)
}

pub fn tokens(line: &str) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    let mut start = 0;
    while start < line.len() {
        let rest = &line.as_bytes()[start..];
        let (length, is_separator) = match rest {
            [b' ' | b'\t' | b'\r', ..] => {
                start += 1;
                continue;
            }
            [b'#', ..] => {
                start += memchr::memchr(b'\n', rest).unwrap_or(rest.len());
                continue;
            }
            [b'&', b'&', ..] | [b'|', b'|', ..] => (2, true),
            [b'{', b'}', ..] => (word_length(rest), false),
            [b'|' | b';' | b'\n' | b'(' | b')' | b'{' | b'}', ..] => (1, true),
            _ => (word_length(rest), false),
        };
        tokens.push(Token { text: &line[start..start + length], start, is_separator });
        start += length;
    }
    tokens
}

fn word_length(bytes: &[u8]) -> usize {
    let (mut at, mut quote, mut braces) = (0, None, 0);
    while at < bytes.len() {
        match (quote, bytes[at]) {
            (Some(b'"'), b'\\') => at += 1,
            (Some(open), byte) if byte == open => quote = None,
            (Some(_), _) => {}
            (None, byte @ (b'"' | b'\'' | b'`')) => quote = Some(byte),
            (None, b'{') => braces += 1,
            (None, b'}') if braces > 0 => braces -= 1,
            (None, b' ' | b'\t' | b'\r' | b'\n' | b'|' | b';' | b'(' | b')' | b'}') => break,
            (None, b'&') if bytes.get(at + 1) == Some(&b'&') => break,
            _ => {}
        }
        at += 1;
    }
    at.min(bytes.len())
}

/// One program with its arguments, after any variables and wrappers such as `sudo`.
#[derive(Debug, Clone)]
pub struct Invocation<'a> {
    pub head: Token<'a>,
    pub arguments: Vec<Token<'a>>,
}

impl<'a> Invocation<'a> {
    /// The program's name without `^`, quotes or folder.
    pub fn program(&self) -> &'a str {
        program_name(self.head.text)
    }

    /// Whether the call fits a description such as `git diff --quiet`: that program, with those arguments among its
    /// own. `-q` is also found in `-sq`, and `--flag` in `--flag=value`. A `*` at either end of a word is any text.
    pub fn is(&self, description: &str) -> bool {
        let mut words = description.split_whitespace();
        words.next().is_some_and(|program| fits(program, self.program()))
            && words.all(|wanted| self.arguments.iter().any(|argument| fits(wanted, argument.unquoted())))
    }
}

fn fits(wanted: &str, word: &str) -> bool {
    if let Some(suffix) = wanted.strip_prefix('*') {
        return word.ends_with(suffix);
    }
    if let Some(prefix) = wanted.strip_suffix('*') {
        return word.starts_with(prefix);
    }
    match (wanted.as_bytes(), word.as_bytes()) {
        ([b'-', letter], [b'-', letters @ ..]) if letters.iter().all(u8::is_ascii_alphanumeric) => {
            letters.contains(letter)
        }
        _ => word
            .strip_prefix(wanted)
            .is_some_and(|rest| rest.is_empty() || (wanted.starts_with("--") && rest.starts_with('='))),
    }
}

fn program_name(word: &str) -> &str {
    let path = unquote(word.trim_start_matches('^'));
    path.rsplit('/').next().unwrap_or(path)
}

/// `NAME=value` as its two parts.
pub fn assignment(word: &str) -> Option<(&str, &str)> {
    word.split_once('=').filter(|(name, _)| is_variable_name(name))
}

pub fn is_variable_name(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// Every call in the line, nested ones included, from left to right.
pub fn calls(line: &str) -> Vec<Invocation<'_>> {
    tokens(line).split(|token| token.is_separator).filter_map(call).collect()
}

fn call<'a>(mut words: &[Token<'a>]) -> Option<Invocation<'a>> {
    loop {
        let (head, arguments) = words.split_first()?;
        if assignment(head.text).is_some() {
            words = arguments;
        } else if let Some(wrapped) = wrapped(head, arguments) {
            words = wrapped;
        } else {
            return Some(Invocation { head: head.clone(), arguments: arguments.to_vec() });
        }
    }
}

fn wrapped<'t, 'a>(head: &Token<'a>, arguments: &'t [Token<'a>]) -> Option<&'t [Token<'a>]> {
    let program = program_name(head.text);
    let rest = WRAPPERS.split(", ").find_map(|wrapper| match wrapper.split_once(' ') {
        Some((name, subcommand)) => (name == program && arguments.first()?.text == subcommand).then(|| &arguments[1..]),
        None => (wrapper == program).then_some(arguments),
    })?;
    // `command -v x` asks about x and does not run it.
    if program == "command" && rest.first()?.text.starts_with('-') {
        return None;
    }
    let is_option = |at: usize| {
        rest[at].text.starts_with(|c: char| c == '-' || c.is_ascii_digit())
            || (at > 0 && matches!(rest[at - 1].text, "-u" | "-g" | "-s" | "-I" | "-C"))
    };
    (0..rest.len()).find(|&at| !is_option(at)).map(|at| &rest[at..])
}

#[cfg(test)]
mod tests {
    use super::calls;

    #[test]
    fn finds_the_programs() {
        for (line, programs) in [
            ("A=1 sudo -u web ^/bin/grep 'a | b' f | wc -l", vec!["grep", "wc"]),
            ("cd x && timeout 5 python3 -m pytest; ls # not | this", vec!["cd", "pytest", "ls"]),
            ("do { git show HEAD@{1} (pwd) }", vec!["do", "git", "pwd"]),
            ("echo \"unclosed \\", vec!["echo"]),
        ] {
            assert_eq!(calls(line).iter().map(|call| call.program()).collect::<Vec<_>>(), programs);
        }
    }
}
