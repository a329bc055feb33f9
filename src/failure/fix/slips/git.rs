//! Git's everyday states, and mistyped branches and remotes.

use std::path::{Path, PathBuf};

use crate::failure::command_line::{Invocation, Token};
use crate::failure::fix::attempt::Attempt;
use crate::failure::fix::files;
use crate::failure::fix::nearest::{nearest, nearest_or_longer, only};

const UNKNOWN_REF: &[&str] = &[
    "did not match any",
    "invalid reference",
    "not something we can merge",
    "invalid upstream",
    "unknown revision",
    "bad revision",
    "src refspec",
    "couldn't find remote ref",
    "not a valid object name",
    "is not a commit",
];
/// With a guessed name, these would destroy something that the user never named.
const DESTROYING: &[&str] =
    &["git -d", "git -D", "git --delete", "git -f", "git --force*", "git --hard", "git rm", "git restore"];

fn git_calls<'c, 'a>(attempt: &'c Attempt<'a>) -> impl Iterator<Item = &'c Invocation<'a>> {
    attempt.calls.iter().filter(|call| call.program() == "git")
}

fn repository(attempt: &Attempt, call: &Invocation) -> Option<GitNames> {
    let folder = match &call.arguments[..] {
        [flag, folder, ..] if flag.text == "-C" => folder.unquoted(),
        _ => ".",
    };
    GitNames::around(&attempt.locate(call, folder)?)
}

/// The word after which the subcommand's flags go, and the operands that follow it.
fn parts<'c, 'a>(call: &'c Invocation<'a>) -> (&'c Token<'a>, Vec<&'c Token<'a>>) {
    match call.operands().split_first() {
        Some((subcommand, operands)) if subcommand.text == call.subcommand() => (subcommand, operands.to_vec()),
        // An alias has the subcommand.
        _ => (&call.head, call.operands()),
    }
}

pub fn state(attempt: &Attempt) -> Option<String> {
    git_calls(attempt).find_map(|call| match call.subcommand() {
        "push" => push(attempt, call),
        "pull" | "rebase" => pull(attempt, call),
        "commit" => commit(attempt, call),
        "checkout" | "switch" => switch(attempt, call),
        "remote" if attempt.says(&["already exists"]) => {
            let add = parts(call).1.into_iter().next().filter(|word| word.text == "add")?;
            Some(attempt.replace(add.span(), "set-url"))
        }
        _ => None,
    })
}

/// A command that was pasted after its own start, and git's own words for what was asked.
pub fn usage(attempt: &Attempt) -> Option<String> {
    git_calls(attempt).find_map(|call| match (call.subcommand(), &call.arguments[..]) {
        (_, [first, again, second, ..]) if again.text == "git" && first.text == second.text => {
            Some(attempt.replace(call.head.start..again.start, ""))
        }
        ("rm", [rm, ..]) if attempt.says(&["recursively without -r"]) => Some(attempt.insert(rm, "-r")),
        ("remote" | "worktree" | "stash", [_, word, ..]) if attempt.says(&["subcommand"]) => {
            let removes = matches!(word.text, "delete" | "del" | "rm" | "remove");
            removes.then(|| attempt.replace(word.span(), if call.subcommand() == "stash" { "drop" } else { "remove" }))
        }
        _ => None,
    })
}

fn push(attempt: &Attempt, call: &Invocation) -> Option<String> {
    let operands = parts(call).1;
    let last = call.arguments.last().unwrap_or(&call.head);
    if let Some(advice) =
        attempt.quoted("git push --set-upstream ", "\n").filter(|_| attempt.says(&["has no upstream branch"]))
    {
        let (remote, branch) = advice.trim().split_once(' ')?;
        let flag = if call.is("git -u") || call.is("git --set-upstream") { "" } else { "--set-upstream " };
        let remote = if operands.is_empty() { files::argument(remote) + " " } else { String::new() };
        return Some(attempt.insert(last, &format!("{flag}{remote}{}", files::argument(branch))));
    }
    let rejected = only(attempt.lines_saying(&["(fetch first)", "(non-fast-forward)"]))?;
    // A pull changes the present branch, which a dry run must not, and which helps no other branch.
    let branch = repository(attempt, call)?.current_branch()?;
    let is_present = [branch.as_str(), "HEAD"].iter().any(|name| rejected.contains(&format!(" {name} -> {branch} ")));
    if !is_present || call.is("git --dry-run") || call.is("git -n") || call.is("git -C") {
        return None;
    }
    let source = operands.first().map(|remote| format!(" {} {}", remote.text, files::argument(&branch)));
    attempt.run_first(&format!("git pull --rebase{}", source.unwrap_or_default()), call)
}

fn pull(attempt: &Attempt, call: &Invocation) -> Option<String> {
    let (subcommand, _) = parts(call);
    if attempt.says(&["need to specify how to reconcile"]) && call.subcommand() == "pull" {
        return Some(attempt.insert(subcommand, "--rebase"));
    }
    if attempt.says(&["cannot pull with rebase:", "cannot rebase: you"]) {
        return Some(attempt.insert(subcommand, "--autostash"));
    }
    if !attempt.says(&["no tracking information"]) || call.is("git -C") {
        return None;
    }
    let names = repository(attempt, call)?;
    let branch = names.current_branch()?;
    let remote_branches = names.refs("remotes");
    let upstream =
        only(remote_branches.iter().filter(|name| name.split_once('/').is_some_and(|(_, name)| name == branch)))?;
    let flag = files::argument(&format!("--set-upstream-to={upstream}"));
    attempt.run_first(&format!("git branch {flag} {}", files::argument(&branch)), call)
}

fn commit(attempt: &Attempt, call: &Invocation) -> Option<String> {
    let (subcommand, operands) = parts(call);
    let has_added = git_calls(attempt).any(|other| other.subcommand() == "add");
    let message = call.arguments.iter().position(|word| {
        word.text == "--message"
            || (word.text.ends_with('m') && word.text.starts_with('-') && !word.text.starts_with("--"))
    });
    let is_unknown = |word: &Token| attempt.blames(word.unquoted(), &["did not match any"]);
    let exists = |word: &Token| attempt.locate(call, word.unquoted()).is_some_and(|path| path.exists());
    // `git commit -m fix the docs`
    if let Some(at) = message {
        let words: Vec<&Token> =
            call.arguments[at + 1..].iter().take_while(|word| !word.text.starts_with('-')).collect();
        let is_bare = words.iter().all(|word| !word.text.contains(['"', '\'', '$']));
        if let [first, .., last] = words[..]
            && is_bare
            && (words[1..].iter().any(|word| is_unknown(word) && !exists(word))
                || attempt.says(&["with -a does not make sense"]))
        {
            let span = first.start..last.span().end;
            return Some(attempt.replace(span.clone(), &files::quoted(&attempt.line[span])));
        }
    }
    if let Some(file) = operands.iter().find(|word| is_unknown(word) && exists(word)) {
        return attempt.run_first(&format!("git add {}", file.text), call);
    }
    if has_added || call.is("git -C") {
        return None;
    }
    if attempt.says(&["no changes added to commit"])
        && !call.is("git -a")
        && operands.len() == usize::from(message.is_some())
    {
        return Some(attempt.insert(subcommand, "-a"));
    }
    // Of several new files, any may be meant to stay out.
    let untracked =
        attempt.output.split_once("Untracked files:").filter(|_| attempt.says(&["nothing added to commit"]))?.1;
    let listed = untracked
        .lines()
        .filter(|line| line.starts_with([' ', '\t']))
        .map(str::trim)
        .filter(|line| !line.starts_with('('));
    let file = only(listed).filter(|file| !file.starts_with(['.', '"']) && !file.ends_with('/'))?;
    attempt.run_first(&format!("git add {}", files::path(file)?), call)
}

fn switch(attempt: &Attempt, call: &Invocation) -> Option<String> {
    let (_, operands) = parts(call);
    // With a starting point, the branch that exists is not the one that was asked for.
    let [branch] = operands[..] else { return None };
    if attempt.says(&["a branch is expected, got remote branch"]) {
        return Some(attempt.replace(branch.span(), branch.text.split_once('/')?.1));
    }
    let flag = call
        .arguments
        .iter()
        .find(|word| matches!(word.text, "-b" | "-c" | "--create") && word.start < branch.start)?;
    attempt.blames(branch.unquoted(), &["already exists"]).then(|| attempt.replace(flag.start..branch.start, ""))
}

pub fn name(attempt: &Attempt) -> Option<String> {
    let mut calls = git_calls(attempt).filter(|call| !DESTROYING.iter().any(|description| call.is(description)));
    calls.find_map(|call| remote(attempt, call).or_else(|| reference(attempt, call)))
}

fn remote(attempt: &Attempt, call: &Invocation) -> Option<String> {
    let operands = parts(call).1;
    let is_blamed =
        |word: &Token| attempt.blames(word.text, &["does not appear to be a git repository", "no such remote"]);
    let word = operands.iter().find(|word| is_blamed(word)).filter(|_| !call.is("git remove"))?;
    let names = repository(attempt, call)?;
    let remotes = names.remotes();
    if let Some(meant) = nearest_or_longer(word.text, &remotes.iter().map(String::as_str).collect::<Vec<_>>()) {
        return Some(attempt.replace(word.span(), &files::argument(meant)));
    }
    // `git pull origin/main`, `git push main`
    let meant = match word.text.split_once('/') {
        _ if operands.len() > 1 => return None,
        Some((remote, branch)) if remotes.iter().any(|known| known == remote) => format!("{remote} {branch}"),
        _ if names.refs("heads").iter().any(|branch| branch == word.text) => {
            format!("{} {}", files::argument(only(&remotes)?), word.text)
        }
        _ => return None,
    };
    Some(attempt.replace(word.span(), &meant))
}

fn reference(attempt: &Attempt, call: &Invocation) -> Option<String> {
    let operands = parts(call).1;
    let word = operands.iter().rfind(|word| attempt.blames(word.text, UNKNOWN_REF))?;
    if matches!(call.subcommand(), "add" | "commit" | "mv" | "stash")
        || call.arguments.iter().any(|other| other.text == "--" && other.start < word.start)
    {
        return None;
    }
    let names = repository(attempt, call)?;
    let mut known = match call.subcommand() {
        "pull" | "fetch" => names.refs(&format!("remotes/{}", operands[0].text)),
        "push" => [names.refs("heads"), names.refs("tags")].concat(),
        _ => [names.refs("heads"), names.refs("tags"), names.refs("remotes")].concat(),
    };
    if matches!(call.subcommand(), "checkout" | "switch") {
        // These make a local branch of a remote one.
        known.extend(names.refs("remotes").iter().filter_map(|name| Some(name.split_once('/')?.1.to_owned())));
    }
    known.push("HEAD".to_owned());
    let known: Vec<&str> = known.iter().map(String::as_str).collect();
    // Each side of `main..topic`, without its `~2` or `:file`
    let mut start = word.start;
    let replacements = word.text.split("..").filter_map(|side| {
        let at = start + side.len() - side.trim_start_matches('.').len();
        start += side.len() + 2;
        let typed = side.trim_start_matches('.').split(['~', '^', ':', '@']).next()?;
        let meant = nearest_branch(typed, &known).filter(|meant| files::argument(meant) == *meant)?;
        Some((at..at + typed.len(), meant.to_owned()))
    });
    attempt.replace_all(replacements)
}

fn nearest_branch<'k>(typed: &str, known: &[&'k str]) -> Option<&'k str> {
    if typed.is_empty() || known.contains(&typed) {
        return None;
    }
    let other_default = [("master", "main"), ("main", "master")].iter().find_map(|(name, other)| {
        let meant = format!("{}{other}", typed.strip_suffix(name)?);
        known.iter().copied().find(|known| *known == meant)
    });
    // `login` for `feature/login`, which its remote has too
    let with_folder = || {
        let full =
            known.iter().copied().filter(|name| name.strip_suffix(typed).is_some_and(|folder| folder.ends_with('/')));
        let shortest = full.clone().min_by_key(|name| name.len())?;
        full.clone().all(|name| name.ends_with(shortest)).then_some(shortest)
    };
    let is_file_like = typed.contains('.');
    other_default
        .or_else(|| if is_file_like { nearest(typed, known.iter().copied()) } else { nearest_or_longer(typed, known) })
        .or_else(with_folder)
}

pub struct GitNames {
    /// Where `HEAD` is. In a linked worktree, the rest is elsewhere.
    own: PathBuf,
    common: PathBuf,
}

impl GitNames {
    pub fn around(folder: &Path) -> Option<Self> {
        let top = folder.ancestors().find(|folder| folder.join(".git").exists())?;
        let link = files::text_of(&top.join(".git"));
        let own = top.join(link.trim().strip_prefix("gitdir: ").unwrap_or(".git"));
        let common = own.join(files::text_of(&own.join("commondir")).trim());
        Some(Self { own, common })
    }

    pub fn current_branch(&self) -> Option<String> {
        Some(files::text_of(&self.own.join("HEAD")).trim().strip_prefix("ref: refs/heads/")?.to_owned())
    }

    pub fn remotes(&self) -> Vec<String> {
        let config = files::text_of(&self.common.join("config"));
        let names = config.lines().filter_map(|line| line.trim().strip_prefix("[remote \"")?.strip_suffix("\"]"));
        names.map(str::to_owned).collect()
    }

    /// The names under `refs/heads`, `refs/tags`, `refs/remotes` or `refs/remotes/origin`.
    pub fn refs(&self, kind: &str) -> Vec<String> {
        let prefix = format!("refs/{kind}/");
        let packed = files::text_of(&self.common.join("packed-refs"));
        let packed = packed.lines().filter_map(|line| line.split_once(' ')?.1.strip_prefix(&prefix));
        let mut names: Vec<String> = packed.map(str::to_owned).collect();
        let mut folders = vec![String::new()];
        while let Some(folder) = folders.pop() {
            for entry in files::entries(&self.common.join(&prefix).join(&folder)) {
                match entry.is_folder && folder.matches('/').count() < 8 {
                    true => folders.push(format!("{folder}{}/", entry.name)),
                    false => names.push(format!("{folder}{}", entry.name)),
                }
            }
        }
        names
    }
}
