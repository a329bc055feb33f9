//! Just enough reading of a command line to know its words and its programs. It takes bash as well as Nushell,
//! because a line that Nushell refused to parse has to be read too.

use std::ops::Range;

/// Programs that run the command in their arguments, and the subcommand that makes them do so.
const WRAPPERS: &str = "sudo, doas, env, time, timeout, nice, nohup, stdbuf, command, exec, xargs, npx, bunx, uvx, \
    python -m, python3 -m, uv run, poetry run, pipenv run, pdm run, pipx run, bundle exec, npm exec, pnpm exec, \
    pnpm dlx, yarn dlx, run-external, busybox, ionice, setsid, unbuffer, then, do, else";

/// An alias's name, and what it stands for.
pub type Alias = (String, String);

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

    /// 1 if it opens a block or a subexpression, and -1 if it closes one.
    fn depth_change(&self) -> i32 {
        match self.text {
            "(" | "{" => 1,
            ")" | "}" => -1,
            _ => 0,
        }
    }

    pub fn unquoted(&self) -> &'a str {
        unquote(self.text)
    }
}

pub fn unquote(text: &str) -> &str {
    if let Some(length) = raw_string_length(text).filter(|&length| length == text.len()) {
        let hashes = text[1..].bytes().take_while(|&byte| byte == b'#').count();
        return &text[hashes + 2..length - hashes - 1];
    }
    ['"', '\'', '`'].into_iter().find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote)).unwrap_or(text)
}

/// The length of the `r#'...'#` at the start of a text.
fn raw_string_length(text: &str) -> Option<usize> {
    let (hashes, rest) = text.strip_prefix('r')?.split_once('\'')?;
    if hashes.is_empty() || hashes.bytes().any(|byte| byte != b'#') {
        return None;
    }
    Some(2 * hashes.len() + 3 + rest.find(&format!("'{hashes}"))?)
}

/// The words of the line. Those of the script in `agent bash '...'` stand in that call's place, as they are what runs.
pub fn tokens(line: &str) -> Vec<Token<'_>> {
    let mut all: Vec<Token> = Vec::new();
    for token in own_tokens(line) {
        let script = token.unquoted();
        if !ends_with_agent_bash(&all) || script.len() == token.text.len() {
            all.push(token);
            continue;
        }
        all.truncate(all.len() - 2);
        let offset = token.start + token.text.find(['\'', '"', '`']).unwrap_or_default() + 1;
        all.extend(own_tokens(script).into_iter().map(|inner| Token { start: offset + inner.start, ..inner }));
    }
    all
}

fn ends_with_agent_bash(tokens: &[Token]) -> bool {
    matches!(tokens, [.., agent, bash] if agent.text == "agent" && bash.text == "bash")
}

/// Whether the line calls `agent bash`.
pub fn runs_bash(line: &str) -> bool {
    line.contains("bash") && own_tokens(line).windows(2).any(ends_with_agent_bash)
}

pub fn own_tokens(line: &str) -> Vec<Token<'_>> {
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
            [b'r', b'#', ..] => (raw_string_length(&line[start..]).unwrap_or_else(|| word_length(rest)), false),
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
    /// If the head is an alias: the program that it stands for, and the arguments that it adds.
    pub implied: Vec<&'a str>,
}

impl<'a> Invocation<'a> {
    /// The program's name without `^`, quotes or folder.
    pub fn program(&self) -> &'a str {
        program_name(self.implied.first().unwrap_or(&self.head.text))
    }

    /// The head without `^` or quotes.
    pub fn typed_name(&self) -> &'a str {
        unquote(self.head.text.trim_start_matches('^'))
    }

    /// The typed arguments that are not flags, redirections, or the folder of `-C`.
    pub fn operands(&self) -> Vec<&Token<'a>> {
        let own = self.arguments.iter().enumerate().take_while(|(_, word)| !word.text.ends_with('>'));
        let operands =
            own.filter(|&(at, word)| !word.text.starts_with('-') && (at != 1 || self.arguments[0].text != "-C"));
        operands.map(|(_, word)| word).collect()
    }

    /// The first operand, which an alias may have given. Empty if there is none.
    pub fn subcommand(&self) -> &'a str {
        let implied = self.implied.iter().skip(1).copied().find(|word| !word.starts_with('-'));
        implied.or_else(|| self.operands().first().map(|word| word.text)).unwrap_or_default()
    }

    /// Whether the call fits a description such as `git diff --quiet`: that program, with those arguments among its
    /// own. `-q` is also found in `-sq`, and `--flag` in `--flag=value`. A `*` at either end of a word is any text.
    pub fn is(&self, description: &str) -> bool {
        let mut words = description.split_whitespace();
        let arguments = || self.implied.iter().skip(1).copied().chain(self.arguments.iter().map(Token::unquoted));
        words.next().is_some_and(|program| fits(program, self.program()))
            && words.all(|wanted| arguments().any(|argument| fits(wanted, argument)))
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

/// As [`calls`], with each alias known as the program that it stands for.
pub fn calls_with_aliases<'a>(line: &'a str, aliases: &'a [Alias]) -> Vec<Invocation<'a>> {
    let mut all = calls(line);
    // Bash has none of Nushell's aliases.
    for call in all.iter_mut().filter(|_| !aliases.is_empty() && !runs_bash(line)) {
        let mut name = call.head.text;
        let mut seen = Vec::new();
        // An alias may stand for another, or for the program of its own name.
        while let Some((_, expansion)) = aliases.iter().find(|(alias, _)| alias == name && !seen.contains(&name))
            && let [meant] = &calls(expansion)[..]
        {
            seen.push(name);
            name = meant.head.text;
            let words = std::iter::once(&meant.head).chain(&meant.arguments).map(Token::unquoted);
            call.implied.splice(..call.implied.len().min(1), words);
        }
    }
    all
}

fn call<'a>(mut words: &[Token<'a>]) -> Option<Invocation<'a>> {
    loop {
        let (head, arguments) = words.split_first()?;
        if assignment(head.text).is_some() {
            words = arguments;
        } else if let Some(wrapped) = wrapped(head, arguments) {
            words = wrapped;
        } else {
            return Some(Invocation { head: head.clone(), arguments: arguments.to_vec(), implied: Vec::new() });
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

/// The words of each stage of a statement.
pub fn stages(line: &str) -> Vec<Vec<Token<'_>>> {
    let (mut stages, mut depth) = (vec![Vec::new()], 0);
    for token in own_tokens(line) {
        depth += token.depth_change();
        match (token.text, stages.last_mut()) {
            ("|", _) if depth == 0 => stages.push(Vec::new()),
            (_, stage) => stage.into_iter().for_each(|stage| stage.push(token.clone())),
        }
    }
    stages
}

/// The text from the bracket that opens at `start` to the one that closes it.
pub fn group_at(line: &str, start: usize) -> Option<&str> {
    let rest = line.get(start..).filter(|rest| rest.starts_with(['(', '{']))?;
    let mut depth = 0;
    let last = own_tokens(rest).into_iter().find(|token| {
        depth += token.depth_change();
        depth == 0
    })?;
    last.is_separator.then(|| &rest[..last.span().end])
}

/// The stages so far of the pipeline that a text ends in, unless that is inside brackets.
pub fn current_pipeline(text: &str) -> Option<&str> {
    let (mut start, mut depth) = (0, 0);
    let tokens = own_tokens(text);
    for (at, token) in tokens.iter().enumerate() {
        let goes_on =
            || at > 0 && tokens[at - 1].text == "|" || tokens.get(at + 1).is_some_and(|next| next.text == "|");
        depth += token.depth_change();
        if matches!(token.text, ";" | "\n") && depth == 0 && !goes_on() {
            start = token.span().end;
        }
    }
    text[start..].trim().strip_suffix('|').filter(|_| depth == 0).map(str::trim_end)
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
            ("agent bash r#'for f in *; do grep 'a; b' $f; done'#; ls", vec!["for", "grep", "done", "ls"]),
            ("echo \"unclosed \\", vec!["echo"]),
        ] {
            assert_eq!(calls(line).iter().map(|call| call.program()).collect::<Vec<_>>(), programs);
        }
    }
}
