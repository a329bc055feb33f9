//! What is never offered as a fix, whoever suggests it.

use crate::failure::command_line::calls;
use crate::failure::redact::PLACEHOLDER;
use crate::failure::screen::is_hidden;

/// Longer lines are scripts, which a one-line fix does not suit.
pub const MAX_FIX_BYTES: usize = 2000;

/// Parts of a flag or a setting that turns a check off.
const SKIPPING_WORDS: &[&str] = &[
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

/// Calls that skip a check, or destroy what the check protects.
const SKIPPING_CALLS: &[&str] = &[
    "git -f",
    "git branch -D",
    "git commit -n",
    "git push +*",
    "rm -f",
    "rm -r",
    "rm -R",
    "rm --recursive",
    "cp -f",
    "mv -f",
    "ln -f",
    "docker rm -f",
    "docker rmi -f",
    "npm -f",
    "curl -k",
    "chmod 777",
    "chmod 0777",
    "chmod 666",
    "chmod a+rwx",
    "ssh-keygen -R",
    "setenforce",
    "mkfs*",
    "dd of=/dev/*",
    "apt -y",
    "apt-get -y",
    "dnf -y",
    "yum -y",
];

/// The candidates that may be offered in place of `original`, without repeats.
pub fn offerable(candidates: Vec<String>, original: &str) -> Vec<String> {
    let mut fixes: Vec<String> = Vec::new();
    for fix in candidates {
        let is_plain = fix.len() <= MAX_FIX_BYTES && !fix.chars().any(is_hidden) && !has_placeholder(&fix);
        if is_plain && !fix.is_empty() && fix != original && !fixes.contains(&fix) && !skips_a_check(&fix, original) {
            fixes.push(fix);
        }
    }
    fixes
}

/// A secret that was hidden, or text that was cut.
fn has_placeholder(fix: &str) -> bool {
    fix.to_ascii_uppercase().contains(PLACEHOLDER.trim_matches(['[', ']']))
        || fix.contains("[... ")
        || fix.contains("[...]")
}

fn skips_a_check(fix: &str, original: &str) -> bool {
    let (fix_calls, original_calls) = (calls(fix), calls(original));
    // Quotes are dropped, as `--for"ce"` reaches the program as `--force`.
    let plain = |line: &str| line.to_ascii_lowercase().replace(['"', '\'', '`'], "");
    let (fix_text, original_text) = (plain(fix), plain(original));
    let adds_word = SKIPPING_WORDS.iter().any(|word| fix_text.contains(word) && !original_text.contains(word));
    let adds_call = SKIPPING_CALLS.iter().any(|skipping| {
        fix_calls.iter().any(|call| call.is(skipping)) && !original_calls.iter().any(|call| call.is(skipping))
    });
    let runs_download = |line: &str| {
        let calls = calls(line);
        calls.windows(2).any(|pair| {
            matches!(pair[0].program(), "curl" | "wget" | "http")
                && matches!(pair[1].program(), "sh" | "bash" | "zsh" | "nu")
        })
    };
    adds_word || adds_call || (runs_download(fix) && !runs_download(original))
}
