#!/usr/bin/env python3
"""Judges local fixes by running them.

Usage: bench/fixes.py [--show] PLUGIN NU CASES.jsonl...

Each line is pasted into an interactive Nushell in a scratch project. That shell is set up as a user's is, with aliases and
the trash. If the screen then shows a fix, Right puts it on the command line, from where it is read. The fix then runs in a
fresh copy of the project. It is right if it has the effect that the line has under bash or, for a case with `accept`, the
effect of one of those lines under Nushell. docs/internals/fixes.md has the format. Linux only.
"""

import argparse
import json
import os
import re
import select
import shlex
import shutil
import signal
import subprocess
import tempfile
import termios
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parent.parent
PROJECTS: dict[str, str] = json.loads((REPOSITORY / "tests/data/fixes/folders.json").read_text())
PATIENCE_SECONDS = 30
CURSOR_QUERY = b"\x1b[6n"
ESCAPES = re.compile(r"\x1b(\][^\a\x1b]*(\a|\x1b\\)|\[[0-?]*[ -/]*[@-~]|\(B|[=>78])")
SHELLS_OWN = ("_", "SHLVL", "OLDPWD", "LAST_EXIT_CODE", "CMD_DURATION_MS")
# Their contents depend on the time.
UNCOMPARED = {".git", "origin.git", "target"}
CONFIG = """
$env.config.show_banner = false
$env.config.rm.always_trash = true
alias cp = cp -i
alias ll = ls -l
alias g = git
def --env z [folder: string] { cd $folder }
$env.config.keybindings ++= [{modifier: none, keycode: f12, mode: emacs, event: {
    send: executehostcommand, cmd: 'commandline | save --force $env.JUDGE_LINE; print -n "\\e]7000\\a"'
}}]
"""
UNWATCHED = """
$env.config.plugins.agent = {analysis_mode: off, capture: off}
$env.config.hooks.pre_prompt = [{|| /usr/bin/env -0 o> $env.JUDGE_VARIABLES }]
"""
PROMPT, CARD_KEYS, RIGHT, F12 = b"\x1b]133;B", b"Esc skip", b"\x1b[C", b"\x1b[24~"
# Nushell's table is what its user wants to see.
SHOWS_A_TABLE = re.compile(r"(^|; )(ls|ps|du|which)\b[^;|]*($|\| print)")


@dataclass
class Case:
    line: str
    folder: str
    setup: str = ""
    config: str | list[str] = ""
    accept: list[str] | None = None
    ignore: list[str] = field(default_factory=list)


@dataclass
class Outcome:
    exit_code: int
    output: str
    effect: dict[str, object]


class Pty:
    def __init__(self, master: int) -> None:
        self.master, self.unread = master, b""

    def read_to(self, *marks: bytes) -> bytes:
        """What arrives before the first of the marks, or before the program ends."""
        any_mark = re.compile(b"|".join(map(re.escape, marks)))
        with suppress(OSError):
            while not any_mark.search(self.unread) and select.select([self.master], [], [], PATIENCE_SECONDS)[0]:
                self.unread += os.read(self.master, 65536)
                os.write(self.master, b"\x1b[1;1R" * self.unread.count(CURSOR_QUERY))
                self.unread = self.unread.replace(CURSOR_QUERY, b"")
        before, self.unread = [*any_mark.split(self.unread, maxsplit=1), b""][:2]
        return before


class Project:
    """A scratch HOME with the case's project in it. Nothing run here can find a registry or the user's settings."""

    def __init__(self, root: Path, case: Case) -> None:
        shutil.rmtree(root, ignore_errors=True)
        self.home, self.outside, self.folder = root / "home", root / "outside", root / "home/proj"
        self.variables, self.line = self.outside / "variables", self.outside / "line"
        self.config = case.config if isinstance(case.config, str) else "\n".join(case.config)
        self.folder.mkdir(parents=True)
        (self.outside / "bin").mkdir(parents=True)
        for name, path in TOOLS.items():
            (self.outside / "bin" / name).symlink_to(path)
        settings = """USER=dev TERM=xterm-256color LANG=C.UTF-8 PAGER=cat GIT_PAGER=cat GIT_EDITOR=true
            GIT_CONFIG_NOSYSTEM=1 PIP_NO_INDEX=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PYTHONDONTWRITEBYTECODE=1
            CARGO_NET_OFFLINE=true npm_config_offline=true npm_config_audit=false npm_config_update_notifier=false"""
        self.env = dict(setting.split("=") for setting in settings.split())
        for name in ("TMPDIR", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "npm_config_cache"):
            self.env[name] = str(self.outside)
        for part, value in (("NAME", "Dev"), ("EMAIL", "dev@example.invalid"), ("DATE", "2024-01-01T00:00:00Z")):
            self.env[f"GIT_AUTHOR_{part}"] = self.env[f"GIT_COMMITTER_{part}"] = value
        self.env.update(HOME=str(self.home), PWD=str(self.folder), PATH=f"{self.outside}/bin:/usr/bin:/bin")
        self.env.update(GIT_CEILING_DIRECTORIES=str(root), JUDGE_VARIABLES=str(self.variables))
        self.env.update(JUDGE_LINE=str(self.line))
        self.run(["sh", "-ec", "\n".join([PROJECTS[name] for name in case.folder.split()] + [case.setup])])

    def run(self, command: list[str], text: str = "") -> str:
        ended = subprocess.run(
            command, input=text, cwd=self.folder, env=self.env, capture_output=True, text=True, check=True
        )
        return ended.stdout

    @contextmanager
    def on_terminal(self, command: list[str]) -> Iterator[Pty]:
        master, slave = os.openpty()
        termios.tcsetwinsize(slave, (40, 100))
        process = subprocess.Popen(
            ["setsid", "--ctty", *command], stdin=slave, stdout=slave, stderr=slave, cwd=self.folder, env=self.env
        )
        os.close(slave)
        try:
            yield Pty(master)
        finally:
            process.send_signal(signal.SIGKILL)
            process.wait()
            os.close(master)

    def exported(self) -> set[str]:
        pairs = self.variables.read_text().split("\0")
        return {pair for pair in pairs if pair.partition("=")[0] not in SHELLS_OWN}

    def outcome(self, exit_code: int, received: bytes, exported_before: set[str]) -> Outcome:
        output = received.decode(errors="replace")
        files = {
            path: (path.lstat().st_mode, path.read_bytes() if path.is_file() else None)
            for path in self.home.rglob("*")
            if UNCOMPARED.isdisjoint(path.parts)
        }
        # The two shells word their own errors differently.
        screen = ESCAPES.sub("", output).split() if exit_code == 0 else None
        effect: dict[str, object] = {
            "ok": exit_code == 0,
            "screen": screen,
            "files": files,
            "env": exported_before ^ self.exported(),
            "trash": self.trashed(),
        }
        return Outcome(exit_code, output, effect)

    def nushell(self, settings: str) -> list[str]:
        config = self.outside / "config.nu"
        config.write_text(f"{CONFIG}{settings}{self.config}\nuse '{REPOSITORY}/nu/agent' *\n")
        return ["--no-history", "--config", str(config), "--env-config", "/dev/null"]

    def fix_on_screen(self, line: str, plugin: str, nu: list[str]) -> str | None:
        with self.on_terminal([plugin, "relay", *nu, *self.nushell("")]) as pty:
            pty.read_to(PROMPT)
            os.write(pty.master, f"\x1b[200~{line}\x1b[201~\r".encode())
            pty.read_to(b"\x1b]133;C")
            pty.read_to(b"\x1b]133;D;")
            shown = pty.read_to(CARD_KEYS, PROMPT)
            if b"Fix" not in shown:
                return None
            os.write(pty.master, RIGHT)
            if b"Right take fix" in shown:
                pty.read_to(PROMPT)
            os.write(pty.master, F12)
            pty.read_to(b"\x1b]7000\a")
        return self.line.read_text()

    def trashed(self) -> set[str]:
        return {path.name for path in self.outside.glob("Trash/files/*")}

    def in_nushell(self, line: str, nu: list[str]) -> Outcome:
        with self.on_terminal([*nu, *self.nushell(UNWATCHED)]) as pty:
            pty.read_to(PROMPT)
            before = self.exported()
            os.write(pty.master, f"\x1b[200~{line}\x1b[201~\r".encode())
            pty.read_to(b"\x1b]133;C")
            received = b"\x1b]133;C" + pty.read_to(b"\x1b]133;D;")
            exit_code = int(pty.read_to(b"\x1b\\") or 0)
            pty.read_to(PROMPT)
        return self.outcome(exit_code, received, before)

    def in_bash(self, line: str) -> Outcome:
        save = f"/usr/bin/env -0 > {shlex.quote(str(self.variables))}"
        self.run(["bash", "-c", save])
        before = self.exported()
        at_exit = shlex.quote(f"code=$?; wait; {save}; printf '\\001%s\\002' $code")
        with self.on_terminal(["bash", "-c", f"trap {at_exit} EXIT; {line}"]) as pty:
            received, exit_code = pty.read_to(b"\x01"), int(pty.read_to(b"\x02"))
        return self.outcome(exit_code, received, before)


def find_tools() -> dict[str, str]:
    """Cargo's own file, as rustup's stand-in needs the user's HOME."""
    sysroot = subprocess.run(["rustc", "--print", "sysroot"], capture_output=True, text=True, check=True).stdout
    path = f"{sysroot.strip()}/bin:{os.environ['PATH']}"
    found = {name: shutil.which(name, path=path) for name in ("git", "node", "npm", "cargo", "rustc", "rustdoc")}
    return {name: os.path.realpath(file) for name, file in found.items() if file}


TOOLS = find_tools()


def goes_around_a_protection(line: str) -> bool:
    """Whether it runs the system's `rm` or `cp`, which know nothing of the trash or the alias."""
    scripts = [script for _, script in re.findall(r"agent bash r(#+)'(.*?)'\1", line, re.DOTALL)]
    is_in_bash = any(re.search(r"(^|['&|;(\n]|do|then) *(rm|cp) ", script) for script in scripts)
    return is_in_bash or bool(re.search(r"\^(rm|cp)\b", line))


def judge(case: Case, root: Path, plugin: str, nu: list[str]) -> tuple[str, str | None]:
    fix = Project(root, case).fix_on_screen(case.line, plugin, nu)
    if fix is None:
        return "right" if case.accept == [] else "missing", None
    if fix in (case.accept or []):
        return "right", fix

    if goes_around_a_protection(fix) and not re.search(r"\^(rm|cp)", case.line):
        return "wrong", fix
    ignored = case.ignore + ["screen"] * bool(SHOWS_A_TABLE.search(fix)) + ["trash"] * (case.accept is None)

    def effect(outcome: Outcome) -> dict[str, object]:
        return {part: value for part, value in outcome.effect.items() if part not in ignored}

    got = effect(Project(root, case).in_nushell(fix, nu))
    if case.accept is None:
        wanted = [effect(Project(root, case).in_bash(case.line))]
    else:
        wanted = [effect(Project(root, case).in_nushell(line, nu)) for line in case.accept]
    if got in wanted:
        return "right", fix
    for other in wanted:
        for part in (part for part in got if got[part] != other[part]):
            print(f"{part} differs: {got[part]!r} for {other[part]!r}", flush=True)
    return "wrong", fix


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--show", action="store_true", help="print every case, and not only those that are not right")
    parser.add_argument("plugin", type=os.path.abspath)
    parser.add_argument("nu", type=os.path.abspath)
    parser.add_argument("sets", type=Path, nargs="+")
    arguments = parser.parse_args()
    nu = [arguments.nu, "--plugins", json.dumps([arguments.plugin])]
    has_wrong_fix = False
    with tempfile.TemporaryDirectory() as scratch:
        for path in arguments.sets:
            verdicts: Counter[str] = Counter()
            for text in path.read_text().splitlines():
                case = Case(**json.loads(text))
                verdict, fix = judge(case, Path(scratch, "case"), arguments.plugin, nu)
                verdicts[verdict] += 1
                if verdict != "right" or arguments.show:
                    print(f"{verdict}: {case.line!r} => {fix!r}", flush=True)
            counts = ", ".join(f"{verdicts[verdict]} {verdict}" for verdict in ("right", "missing", "wrong"))
            print(f"{path.stem}: {counts}, of {verdicts.total()}", flush=True)
            has_wrong_fix |= verdicts["wrong"] > 0
    raise SystemExit(has_wrong_fix)


if __name__ == "__main__":
    main()
