use super::run;
use crate::failure::{Execution, Facts, FileKind, diagnose, local_fixes, proposed_fixes};

struct Machine(Vec<String>);

impl Facts for Machine {
    fn names_on_path(&self) -> &[String] {
        &self.0
    }

    fn is_command(&self, name: &str) -> bool {
        self.0.iter().any(|known| known == name)
    }

    fn file_kind(&self, path: &str) -> FileKind {
        match path {
            "./deploy.sh" | "./my tool" => FileKind::Program,
            "./configure" => FileKind::Executable,
            "./notes.txt" => FileKind::Data,
            _ => FileKind::Other,
        }
    }
}

fn best_fix(run: &Execution) -> Option<String> {
    let names = "git,gtf,grep,ls,nl,cd,rm,cargo,python3,top,npm,docker,where,str upcase";
    local_fixes(run, &diagnose(run), &Machine(names.split(',').map(Into::into).collect())).into_iter().next()
}

/// An empty `expected` stands for no fix.
fn check<'a>(cases: impl IntoIterator<Item = (Execution<'a>, &'a str)>) {
    let results = cases.into_iter().map(|(run, expected)| (run.command, best_fix(&run).unwrap_or_default(), expected));
    let wrong: Vec<_> = results.filter(|(_, fix, expected)| fix != expected).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn missing_commands() {
    let cases = [
        ("gti status", "gti", "git status"),
        ("echo gti | ^grpe 'gti  x'", "grpe", "echo gti | ^grep 'gti  x'"),
        ("A=1 carg test", "carg", "A=1 cargo test"),
        ("sl", "sl", "ls"),
        ("ls | wher size > 1kb", "wher", "ls | where size > 1kb"),
        ("gti commit -m \"costs $USD\"", "gti", "git commit -m \"costs $USD\""),
        ("python a.py", "python", "python3 a.py"),
        ("cd..", "cd..", "cd .."),
        ("gti clone https://a:pw@example.com", "gti", "git clone https://a:pw@example.com"),
        ("configure --x", "configure", "./configure --x"),
        ("./deploy.sh prod", "./deploy.sh", "chmod +x ./deploy.sh; ./deploy.sh prod"),
        ("^'./my tool'", "./my tool", "chmod +x './my tool'; ^'./my tool'"),
        ("./notes.txt", "./notes.txt", ""),
        ("terraform plan", "terraform", ""),
        ("htop", "htop", ""),
        ("pnpm install", "pnpm", ""),
        ("rmm a", "rmm", ""),
    ];
    check(cases.map(|(command, name, fix)| (Execution { not_found: Some(name), ..run(command, 1, "") }, fix)));
}

#[test]
fn bash_habits() {
    let cases = [
        ("make && ./app 'a && b'", "make; ./app 'a && b'"),
        ("make||echo no", "try { make } catch { echo no }"),
        ("cd a; make || echo no; ls", "cd a; try { make } catch { echo no }; ls"),
        ("make 2>&1 | less", "make o+e>| less"),
        ("make > log 2>&1", "make o+e> log"),
        ("make 2>/dev/null", "make e> /dev/null"),
        ("make 2>&1", "make"),
        ("export X=1", "$env.X = \"1\""),
        ("export A='x y' B=$HOME/b && run", "$env.A = 'x y'; $env.B = $\"($env.HOME)/b\"; run"),
        ("export PATH=$HOME/bin:$PATH", "$env.PATH = [$\"($env.HOME)/bin\" ...$env.PATH]"),
        ("export PATH=\"$PATH:/opt/bin\"", "$env.PATH = [...$env.PATH \"/opt/bin\"]"),
        ("sort -u < names", "open --raw names | ^sort -u"),
        ("ls | where size < 1kb && pwd", "ls | where size < 1kb; pwd"),
        ("make |& less", "make o+e>| less"),
        ("export D=$(pwd)", "$env.D = (pwd)"),
        ("echo $(date) $?", "echo (date) $env.LAST_EXIT_CODE"),
        ("cd $(pwd)/src", "cd (pwd)/src"),
        ("echo $(dirname $(pwd))", "echo (dirname (pwd))"),
        ("echo \"in $(pwd)\" && ls", "echo $\"in (pwd)\"; ls"),
        ("ls | where size > 1kb && echo $HOME", "ls | where size > 1kb; echo $env.HOME"),
        ("ls | where size > 1kb and a > b && ls", "ls | where size > 1kb and a > b; ls"),
        ("unset X", "hide-env X"),
        ("mkdir -p a/b", "mkdir a/b"),
        ("do {|| echo $x  '$HOME' }", ""),
    ];
    check(cases.map(|(command, fix)| (run(command, 1, "Error: nu::parser::error"), fix)));
}

#[test]
fn nushells_commands_refuse_their_arguments() {
    let extra =
        |name| format!("Error: nu::parser::extra_positional\n  x Extra positional argument.\n  help: Usage: {name}");
    let (ps, text) = (extra("ps {flags}"), extra("str"));
    let cases = [
        ("ps aux | grep x", ps.as_str(), "^ps aux | grep x"),
        ("ps aux | where cpu > 1", &ps, ""),
        ("'a' | str upcsae", &text, "'a' | str upcase"),
        ("ls -ltr", "Error: nu::parser::unknown_flag\n  x The `ls` command doesn't have flag `-r`.", "^ls -ltr"),
        ("sleep 5", "Error: nu::parser::parse_mismatch\n  x Parse mismatch: expected duration", "sleep 5sec"),
    ];
    check(cases.map(|(command, output, fix)| (run(command, 1, output), fix)));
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
            "fatal: no upstream. To set it, use\n\n    git push --set-upstream origin a\n",
            "git push --set-upstream origin a",
        ),
        ("./wrap.sh", "wrap.sh: 3: ./deploy.sh: Permission denied", "chmod +x ./deploy.sh; ./wrap.sh"),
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
        ("```nu\necho \"$HOME\" | save a\n```", "echo $env.HOME | save a"),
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
        assert_eq!(proposed_fixes(analysis, "make test").first().map_or("", String::as_str), expected, "{analysis}");
    }
}

#[test]
fn a_dollar_in_a_proposed_nushell_string_stays() {
    let command = "awk \"{print $NF}\" a.c";
    assert_eq!(proposed_fixes(&format!("```nu\n{command}\n```"), "awk"), [command]);
}
