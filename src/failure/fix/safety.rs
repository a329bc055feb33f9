//! What is never offered as a fix, whoever suggests it.

use super::nearest::mistyping;
use crate::failure::command_line::{Invocation, calls, runs_bash, tokens};
use crate::failure::redact::PLACEHOLDER;
use crate::failure::screen::is_hidden;

/// Longer lines are scripts, which the command line does not suit.
pub const MAX_FIX_BYTES: usize = 4000;

/// How the flags start that turn a check off.
const SKIPPING_FLAGS: &[&str] = &[
    "--force",
    "-force",
    "--no-verify",
    "--insecure",
    "--no-check",
    "--no-gpg",
    "--nogpg",
    "--no-preserve-root",
    "--no-sandbox",
    "--skip-",
    "--ignore-",
    "--allow-",
    "--unsafe",
    "--dangerously",
    "--break-system-packages",
    "--legacy-peer-deps",
    "--trusted-host",
    "--privileged",
    "--accept-data-loss",
    "--overwrite",
    "--hard",
    "--nodeps",
    "-auto-approve",
    "-lock=false",
    "--validate=false",
    "--yes",
    "--assume-yes",
    "--noconfirm",
    "--no-confirm",
    "--delete",
    "--mirror",
    "--discard-changes",
    "--remove-source",
    "--permanent",
];
/// Flags that only look like those.
const HARMLESS_FLAGS: &[&str] = &["--ignore-case", "--ignore-space-change", "--ignore-all-space"];
/// Programs take any unambiguous start of a long flag, such as `--har`.
const SHORTENED_FLAGS: &[&str] = &["--force", "--no-verify", "--hard", "--delete", "--mirror", "--insecure"];

/// Parts of a setting or a variable that turns a check off.
const SKIPPING_SETTINGS: &[&str] = &[
    "safe.directory",
    "sslverify",
    "ssl_no_verify",
    "strict-ssl",
    "stricthostkeychecking",
    "tls_reject_unauthorized",
    "core.hookspath",
    "husky=0",
    "skiptests",
];

/// Calls that skip a check.
const SKIPPING_CALLS: &str = "git commit -n, npm -f, curl -k, http -k, chmod 777, chmod 0777, chmod 666, chmod a+rwx, \
    ssh-keygen -R, setenforce, apt -y, apt-get -y, dnf -y, yum -y";

/// Calls that destroy what a check protects.
const DESTROYING_CALLS: &str = "git -f, git --force*, git --hard, git push +*, git push :*, git push -d, git push --delete, \
    git push --prune, git push --mirror, git branch -D, git branch -M, git branch -C, git checkout -B, git switch -C, \
    git checkout --, git checkout ., git restore, git clean, git stash drop, git stash clear, git tag -d, \
    git update-ref -d, git reflog expire, git gc --prune, git filter-branch, git filter-repo, \
    rm -f, rm -r, rm -R, rm --recursive, rm --force, cp -f, mv -f, ln -f, save -f, find -delete, shred, truncate, \
    mkfs*, dd of=/dev/*, crontab -r, dropdb, docker rm -f, docker rmi -f, docker prune, docker volume rm, \
    docker down -v, docker down --volumes, kubectl delete, terraform destroy, npm unpublish";

/// What else takes something away, and what writes over a file that is there.
const DELETING_CALLS: &str =
    "rm, rmdir, unlink, trash, git rm, rsync --delete*, docker rm, docker rmi, http delete, history --clear";
const OVERWRITING_CALLS: &str = "mv, cp, save -f, save --force, ln -f, sed -i*, sed --in-place, perl -i*, perl -pi*, tee, dd, install, rsync, \
    curl -o, curl -O, wget -O, sort -o, tar -x, unzip -o, git checkout, git reset, git restore, agent undo, agent apply";
const OVERWRITING_REDIRECTIONS: [&str; 8] = ["o>", "out>", "e>", "err>", "o+e>", "e+o>", "out+err>", ">"];

/// What a line would do that can't be taken back: "deletes" or "overwrites".
pub fn harm(line: &str) -> Option<&'static str> {
    let calls = all_calls(line);
    let has = |list: &str| list.split(", ").any(|description| calls.iter().any(|call| call.is(description.trim())));

    let redirects = calls.iter().any(|call| {
        call.arguments.windows(2).any(|pair| {
            OVERWRITING_REDIRECTIONS.contains(&pair[0].text)
                && (pair[0].text != ">" || runs_bash(line))
                && pair[1].text != "/dev/null"
        })
    });
    let execs_rm = calls.iter().any(|call| call.is("find -exec rm"));
    match (has(DELETING_CALLS) || execs_rm, has(OVERWRITING_CALLS) || redirects) {
        (true, _) => Some("deletes"),
        (_, true) => Some("overwrites"),
        _ => has(DESTROYING_CALLS).then_some("deletes"),
    }
}

pub fn is_harmful(call: &Invocation) -> bool {
    let lists = [DELETING_CALLS, OVERWRITING_CALLS, DESTROYING_CALLS];
    lists.iter().flat_map(|list| list.split(", ")).any(|description| call.is(description.trim()))
}

/// Whether the user can be shown all that the line holds. Only bash's own text may have several lines.
pub fn is_showable(fix: &str) -> bool {
    let is_layout = |c: char| matches!(c, '\n' | '\t') && runs_bash(fix);
    !fix.is_empty()
        && fix.len() <= MAX_FIX_BYTES
        && !fix.chars().any(|c| is_hidden(c) && !is_layout(c))
        && !has_placeholder(fix)
}

/// A secret that was hidden, or text that was cut.
fn has_placeholder(fix: &str) -> bool {
    fix.to_ascii_uppercase().contains(PLACEHOLDER.trim_matches(['[', ']']))
        || fix.contains("[... ")
        || fix.contains("[...]")
}

/// Whether the fix takes a risk that the original line did not take.
pub fn skips_a_check(fix: &str, original: &str) -> bool {
    let (fix_calls, original_calls) = (all_calls(fix), all_calls(original));
    let is_new = |call: &Invocation| {
        // The original may have had the same arguments for a mistyped program.
        let mut same =
            original_calls.iter().filter(|other| other.program() == call.program() || words(other) == words(call));
        let taken = risks(call, call.program());
        !taken.is_empty() && !same.any(|other| covers(other, call, &taken))
    };
    let taken = settings(original);
    fix_calls.iter().any(is_new)
        || settings(fix).iter().any(|setting| !taken.contains(setting))
        || (runs_a_download(&fix_calls) && !runs_a_download(&original_calls))
}

/// With those inside `sh -c '...'`.
fn all_calls(line: &str) -> Vec<Invocation<'_>> {
    let nested = |call: &Invocation<'_>| is_shell(call) || matches!(call.program(), "ssh" | "eval");
    let mut all = calls(line);
    let scripts: Vec<&str> =
        all.iter().filter(|call| nested(call)).filter_map(|call| Some(call.arguments.last()?.unquoted())).collect();
    all.extend(scripts.into_iter().flat_map(calls));
    all
}

/// Quotes are dropped, as `--for"ce"` reaches the program as `--force`.
fn plain(word: &str) -> String {
    word.replace(['"', '\'', '`', '\\'], "")
}

fn words(call: &Invocation) -> Vec<String> {
    call.arguments.iter().map(|word| plain(word.text)).collect()
}

/// The whole flags, and the descriptions, that would make this a risky call of `program`.
fn risks(call: &Invocation, program: &str) -> Vec<String> {
    let words = words(call);
    let flags = words.iter().map(|word| word.to_ascii_lowercase()).filter(|word| {
        let is_shortened = word.len() >= 5 && SHORTENED_FLAGS.iter().any(|flag| flag.starts_with(word));
        is_shortened
            || (SKIPPING_FLAGS.iter().any(|flag| word.starts_with(flag)) && !HARMLESS_FLAGS.contains(&word.as_str()))
    });
    let line = format!("{program} {}", words.join(" "));
    let descriptions = SKIPPING_CALLS.split(", ").chain(DESTROYING_CALLS.split(", "));
    let plain_calls = calls(&line);
    let fitting = descriptions.filter(|description| plain_calls.iter().any(|call| call.is(description)));
    // This one only takes a file out of the next commit.
    let unstages = call.is("* restore --staged") && !call.is("* --worktree");
    flags.chain(fitting.filter(|_| !unstages).map(str::to_owned)).collect()
}

/// Having forced one thing is no reason to force another.
fn covers(original: &Invocation, call: &Invocation, taken: &[String]) -> bool {
    let allowed = risks(original, call.program());
    let destroys = DESTROYING_CALLS.split(", ").any(|description| taken.iter().any(|risk| risk == description));
    // Git's subcommand may be what was mistyped.
    let is_subcommand = |word: &str| {
        call.program() == "git" && word == call.subcommand() && mistyping(original.subcommand(), word).is_some()
    };
    let named = words(original);
    let has_same_targets =
        call.operands().iter().all(|word| named.contains(&plain(word.text)) || is_subcommand(word.text));
    taken.iter().all(|risk| allowed.contains(risk)) && (!destroys || has_same_targets)
}

fn settings(line: &str) -> Vec<String> {
    // `$env.HUSKY = 0` is `HUSKY=0`.
    let line = plain(line).to_ascii_lowercase().replace("$env.", "").replace(" = ", "=");
    let words = tokens(&line).into_iter().map(|token| token.text);
    words.filter(|word| SKIPPING_SETTINGS.iter().any(|setting| word.contains(setting))).map(str::to_owned).collect()
}

fn is_shell(call: &Invocation) -> bool {
    matches!(call.program(), "sh" | "bash" | "zsh" | "nu")
}

fn runs_a_download(calls: &[Invocation]) -> bool {
    calls.iter().any(|call| matches!(call.program(), "curl" | "wget" | "http")) && calls.iter().any(is_shell)
}
