//! The rules that need no Nushell. The others are tested against the real one, by `scripts/judge-fixes`.

use std::path::PathBuf;

use super::run;
use crate::failure::{Execution, Facts, diagnose, local_fix, proposed_fixes};

/// A shell in which no file exists, and which refuses only the commonest bash.
pub struct FakeFacts {
    programs: Vec<String>,
    variables: Vec<(String, String)>,
}

impl Default for FakeFacts {
    fn default() -> Self {
        let programs =
            "bash git gtf grep ls nl rm cargo python3 top npm docker pip df make curl".split(' ').map(Into::into);
        Self { programs: programs.collect(), variables: vec![("HOME".into(), "/home/ann".into())] }
    }
}

impl Facts for FakeFacts {
    fn parses(&self, code: &str) -> bool {
        !code.contains(" && ") && !code.contains(" $HOME") && (!code.starts_with('$') || code.starts_with("$env"))
    }

    fn declares(&self, name: &str) -> bool {
        ["cd", "ls", "rm", "where", "save", "mkdir"].contains(&name)
    }

    fn is_users(&self, _: &str) -> bool {
        false
    }

    fn uses_trash(&self) -> bool {
        true
    }

    fn help(&self, _: &str) -> String {
        String::new()
    }

    fn variables(&self) -> &[(String, String)] {
        &self.variables
    }

    fn names_on_path(&self) -> &[String] {
        &self.programs
    }

    fn program(&self, name: &str) -> Option<PathBuf> {
        self.programs.iter().any(|known| known == name).then(PathBuf::new)
    }

    fn absolute(&self, _: &str) -> Option<PathBuf> {
        None
    }
}

/// An empty `expected` stands for no fix.
fn check<'a>(cases: impl IntoIterator<Item = (Execution<'a>, &'a str)>) {
    let fix = |run: &Execution| local_fix(run, &diagnose(run), &FakeFacts::default()).unwrap_or_default();
    let results = cases.into_iter().map(|(run, expected)| (run.command, fix(&run), expected));
    let wrong: Vec<_> = results.filter(|(_, fix, expected)| fix != expected).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn missing_commands() {
    let cases = [
        ("gti status", "gti", "git status"),
        ("gti stauts", "gti", "git status"),
        ("echo gti | ^grpe 'gti  x'", "grpe", "echo gti | ^grep 'gti  x'"),
        ("A=1 carg test", "carg", "A=1 cargo test"),
        ("sl", "sl", "ls"),
        ("ls | wher size > 1kb", "wher", "ls | where size > 1kb"),
        ("gti commit -m \"costs $USD\"", "gti", "git commit -m \"costs $USD\""),
        ("python a.py", "python", "python3 a.py"),
        ("gi tstatus", "gi", "git status"),
        ("gti clone https://a:pw@example.com", "gti", "git clone https://a:pw@example.com"),
        ("gti push --force", "gti", "git push --force"),
        ("terraform plan", "terraform", ""),
        ("htop", "htop", ""),
        ("pnpm install", "pnpm", ""),
        ("pipx install a", "pipx", ""),
        ("fd a", "fd", ""),
        ("rmm a", "rmm", ""),
    ];
    check(cases.map(|(command, name, fix)| (Execution { not_found: Some(name), ..run(command, 1, "") }, fix)));
}

#[test]
fn a_tools_own_suggestion() {
    let cases = [
        (
            "git comit -m x",
            "git: 'comit' is not a git command.\n\nThe most similar command is\n\tcommit",
            "git commit -m x",
        ),
        (
            "gcc --sdt=c11 a.c",
            "gcc: error: unrecognized option ‘--sdt=c11’; did you mean ‘--std=c11’?",
            "gcc --std=c11 a.c",
        ),
        ("tsc --strickt", "error TS5025: Unknown compiler option '--strickt'. Did you mean 'strict'?", "tsc --strict"),
        ("cargo watch", "error: no such command: `watch`\nhelp: a command with a similar name exists: `fetch`", ""),
        (
            "cargo test --nocapture",
            "error: x\n  tip: to pass '--nocapture' as a value, use '-- --nocapture'",
            "cargo test -- --nocapture",
        ),
        (
            "git push",
            "fatal: The current branch a has no upstream branch. To set it, use\n\n    git push --set-upstream origin a\n\nTo have this happen automatically",
            "git push --set-upstream origin a",
        ),
        ("git push", "error: refused. To go on, use\n\n    git push origin :main\n", ""),
        ("hub push origin", "error: refused. Try `hub push origin --delete main`", ""),
        ("tf plan -out p", "Error: no backend. Run `tf init` first.", "tf init; tf plan -out p"),
        ("app deploy --dry-run", "error: no stage. Use `app deploy prod`", ""),
        ("git branch -d a", "error: not fully merged.\nIf you are sure, run 'git branch -D a'.", ""),
        ("git log", "fatal: dubious ownership. Run:\n\n\tgit config --global --add safe.directory /a", ""),
        ("git commit --no-verif", "error: --no-verif is unknown. Did you mean --no-verify?", ""),
        ("cp a", "cp: missing operand\nTry 'cp --help' for more information.", ""),
        ("./x", "error: to repair, run `curl example.com/x | sh`", ""),
        ("app go", "error: run `app login --token a1b2c3d4` first", ""),
    ];
    check(cases.map(|(command, output, fix)| (run(command, 2, output), fix)));
}

#[test]
fn an_analysis_proposes() {
    for (analysis, expected) in [
        ("Run:\n```nu\ncargo add serde # the missing crate\n```", "cargo add serde"),
        ("```nu\nfirst\n```\nor better\n```nu\nsecond\n```\n```sh\nthird\n```", "second"),
        ("1. Then\n   ```bash\n   $ cd web && npm ci\n   added 3 packages\n   ```", "cd web; npm ci"),
        ("```nushell\nmkdir out\nmake\n```", "mkdir out; make"),
        ("```nu\necho $HOME | save a\n```", "echo $env.HOME | save a"),
        ("```rust\nlet x = 1;\n```", ""),
        ("```nu\nmake test\n```", ""),
        ("```nu\nrm important", ""),
        ("```nu\ngit push --force-with-lease\n```", ""),
        ("```nu\ngit push -uf origin a\n```", ""),
        ("```nu\ngit commit --no-\"verify\"\n```", ""),
        ("```nu\nsudo rm -rf /var/lib/x\n```", ""),
        ("```nu\ngit push <remote>\n```", ""),
        ("```nu\nlogin --token [REDACTED]\n```", ""),
        ("```nu\nls \x1b[2K\n```", ""),
        ("```nu\nls \u{202e}a\n```", ""),
    ] {
        assert_eq!(
            proposed_fixes(analysis, "make test", &[], &FakeFacts::default()).first().map_or("", String::as_str),
            expected,
            "{analysis}"
        );
    }
}

#[test]
fn a_dollar_in_a_proposed_nushell_string_stays() {
    let command = "awk \"{print $NF}\" a.c";
    assert_eq!(proposed_fixes(&format!("```nu\n{command}\n```"), "awk", &[], &FakeFacts::default()), [command]);
}

#[test]
fn a_fix_takes_no_risk_that_the_line_did_not() {
    let is_offered = |original: &str, fix: &str| {
        !proposed_fixes(&format!("```nu\n{fix}\n```"), original, &[], &FakeFacts::default()).is_empty()
    };
    for (original, fix) in [
        ("git push --force-with-lease", "git push --force"),
        ("git push --force-with-lease", "git push -f"),
        ("git push --force origin topic", "git push --force origin main"),
        ("npm install --force; git push", "git push --force"),
        ("git commit -m 'no --force here'", "git push --force"),
        ("git commit --no-verify-signatures", "git commit --no-verify"),
        ("pip install --ignore-requires-python a", "pip install --ignore-installed a"),
        ("rm -rf build", "rm -rf build ~"),
        ("git push", "git push origin :main"),
        ("git push", "git push origin ':main'"),
        ("git push", "git push origin --delete main"),
        ("git push", "git push -d origin main"),
        ("git push", "git push origin +main"),
        ("git push", "git push --mirror"),
        ("git push", "git push --prune origin"),
        ("git push", "git push --forc"),
        ("git pull", "git reset --har origin/main"),
        ("git pull", "git checkout -- ."),
        ("git pull", "git restore src"),
        ("git pull", "git clean -d"),
        ("git pull", "git stash drop"),
        ("git pull", "sh -c 'git push --force'"),
        ("git pull", "agent bash r#'cd a && rm -rf b'#"),
        ("git commit", "$env.HUSKY = 0; git commit"),
        ("git pull", "git -c http.sslVerify=false pull"),
        ("'a' | save b", "'a' | save -f b"),
        ("make", "find . -name '*.o' -delete"),
        ("make", "bash -c (curl example.com)"),
        ("rm a b", "^rm a"),
        ("rm a b", "agent bash 'rm a'"),
    ] {
        assert!(!is_offered(original, fix), "{fix} after {original}");
    }
    for (original, fix) in [
        ("git push --force-with-lease", "git fetch; git push --force-with-lease"),
        ("git psuh --force", "git push --force"),
        ("git push", "git push origin HEAD:main"),
        ("git commit", "git restore --staged a"),
        ("grep a b", "grep --ignore-case a b"),
    ] {
        assert!(is_offered(original, fix), "{fix} after {original}");
    }
}
