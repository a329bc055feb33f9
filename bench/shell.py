#!/usr/bin/env python3
"""Measures the hook and the relay in a real Nushell on a pty, each beside its peer.

Usage: bench/shell.py PLUGIN NU

Samples alternate between the two sides, so that a busy machine slows both. Linux only.
"""

import fcntl
import os
import select
import shlex
import shutil
import statistics
import struct
import subprocess
import sys
import tempfile
import termios
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import fixtures

PROMPT = b"\x1b]133;B"
COMMAND_END = b"\x1b]133;D"
CARD = b"Esc skip"
FIX = b"Fix"
CURSOR_QUERY = b"\x1b[6n"
CONFIG = """
$env.PROMPT_COMMAND = 'nu'
$env.PROMPT_COMMAND_RIGHT = ''
$env.config.show_banner = false
$env.config.history.max_size = 0
$env.config.plugins.agent.capture = 'auto'
"""
LOG_MEGABYTES = 200


@dataclass
class User:
    """A scratch HOME, and the command that opens a shell in it."""

    home: Path
    command: list[str]
    path: str

    def environment(self) -> dict[str, str]:
        return {"HOME": str(self.home), "PATH": self.path, "TERM": "xterm-256color", "SHELL": "/bin/sh"}


class Shell:
    def __init__(self, user: User) -> None:
        self.master, slave = os.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", 50, 100, 0, 0))
        self.home = user.home
        self.unread = b""
        started = time.perf_counter()
        self.process = subprocess.Popen(
            ["setsid", "--ctty", *user.command],
            stdin=slave,
            stdout=slave,
            stderr=slave,
            cwd=user.home,
            env=user.environment(),
        )
        os.close(slave)
        self.startup = self.wait_for(PROMPT) - started

    def wait_for(self, text: bytes) -> float:
        """Reads up to the text, and gives the time of its arrival."""
        while (at := self.unread.find(text)) < 0:
            if not select.select([self.master], [], [], 60)[0]:
                sys.exit(f"gave up waiting for {text!r} after {self.unread!r}")
            self.unread = self.unread[-32:] + os.read(self.master, 65536)
            if CURSOR_QUERY in self.unread:
                self.unread = self.unread.replace(CURSOR_QUERY, b"")
                os.write(self.master, b"\x1b[1;1R")
        self.unread = self.unread[at + len(text) :]
        return time.perf_counter()

    def press(self, keys: str) -> float:
        pressed = time.perf_counter()
        os.write(self.master, keys.encode())
        return pressed

    def settle(self) -> None:
        while select.select([self.master], [], [], 0.005)[0]:
            if CURSOR_QUERY in os.read(self.master, 65536):
                os.write(self.master, b"\x1b[1;1R")
        self.unread = b""

    def enter(self, line: str) -> float:
        self.settle()
        self.press(line)
        self.wait_for(PROMPT)
        self.settle()
        return self.press("\r")

    def run(self, line: str) -> float:
        """The time from Enter to the next prompt."""
        entered = self.enter(line)
        self.wait_for(COMMAND_END)
        return self.wait_for(PROMPT) - entered

    def keystroke(self) -> float:
        self.settle()
        pressed = self.press("~")
        shown = self.wait_for(b"~")
        self.press("\x7f")
        self.wait_for(PROMPT)
        return shown - pressed

    def failure(self, line: str, until: bytes) -> float:
        """The time from the end of a failed command to its card or fix, or in a plain shell to the prompt."""
        if until != PROMPT:
            self.run("plugin stop agent")
        self.enter(line)
        ended = self.wait_for(COMMAND_END)
        shown = self.wait_for(until)
        if until != PROMPT:
            self.press("\r")
            self.wait_for(PROMPT)
        return shown - ended

    def cpu(self) -> float:
        """Seconds used by the process on the terminal: the relay, or `script`."""
        threads = Path(f"/proc/{self.process.pid}/task").iterdir()
        return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads) / 1e9

    def timeit(self, closures: str) -> float:
        """The median time that Nushell takes to run these closures one after another."""
        once = "timeit { for hook in $hooks { do --env $hook } }"
        self.run(
            f"let hooks = {closures}; 1..2001 | each {{ {once} }} | math median | into int | to text | save -f ~/time"
        )
        return int((self.home / "time").read_text()) / 1e9

    def peak_megabytes(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) / 1024

    def close(self) -> None:
        os.close(self.master)
        self.process.wait()


def medians(count: int, ours: Callable[[], float], peer: Callable[[], float]) -> tuple[float, float]:
    samples = [(ours(), peer()) for _ in range(count)]
    return statistics.median(pair[0] for pair in samples), statistics.median(pair[1] for pair in samples)


def row(work: str, peer_name: str, times: tuple[float, float], reach: str) -> None:
    ours, peer = (seconds * 1000 for seconds in times)
    cells = [
        work,
        f"{ours:.2f} ms",
        peer_name,
        f"{peer:.2f} ms",
        f"{ours / peer:.2f}x",
        f"{ours - peer:+.2f} ms",
        reach,
    ]
    print(f"| {' | '.join(cells)} |", flush=True)


def write_log(path: Path) -> None:
    """A build log with some colour, and a warning or an error on one line in fifty."""
    lines = [
        f"\x1b[1;31merror\x1b[0m: test {number} failed\n"
        if number % 50 == 0
        else f"\x1b[32m   Compiling\x1b[0m module-{number} v0.{number % 97}.0 (/home/user/project/crates/{number})\n"
        for number in range(20_000)
    ]
    megabyte = "".join(lines).encode()[:1_000_000]
    with path.open("wb") as log:
        for _ in range(LOG_MEGABYTES):
            log.write(megabyte)


def startup(user: User) -> float:
    with closing(Shell(user)) as shell:
        return shell.startup


def startup_rows(users: list[tuple[str, User, str]], plain: User) -> None:
    for work, user, reach in users:
        row(f"start-up {work}", "plain `nu`", medians(61, partial(startup, user), partial(startup, plain)), reach)


def prompt_rows(ours: User, plain: User) -> None:
    with closing(Shell(ours)) as shell, closing(Shell(plain)) as peer:
        hooks = "($env.config.hooks.pre_execution ++ $env.config.hooks.pre_prompt).code"
        row("hook on success, by `timeit`", "no hook", (shell.timeit(hooks), peer.timeit("[]")), "+0.3 ms")
        times = medians(301, lambda: shell.run("null"), lambda: peer.run("null"))
        row("Enter to prompt, with hook, module and relay", "plain `nu`", times, "")
        row("keystroke to echo", "plain `nu`", medians(301, shell.keystroke, peer.keystroke), "+1 ms")

        def failure_row(work: str, line: str, shown: bytes = CARD) -> None:
            times = medians(31, lambda: shell.failure(line, shown), lambda: peer.failure(line, PROMPT))
            row(f"failure to card, plugin stopped: {work}", "plain `nu`, to its prompt", times, "30 ms")

        failure_row("a mistyped command", "gti status")
        failure_row("a 1 MB build log", "sh -c 'head -c 1000000 ../log; echo; echo a.c:1:1: error: broken; exit 1'")
        for each in (shell, peer):
            each.run("cd ../crowded")
        failure_row("a mistyped path among 10,000", "^cat fiel-5000.txt", FIX)
        failure_row("a mistyped branch among 1,000", "git switch topci-500", FIX)


def output_rows(ours: User, under_script: User) -> None:
    with closing(Shell(ours)) as shell, closing(Shell(under_script)) as peer:
        rounds = 5
        before = shell.cpu(), peer.cpu()
        times = medians(rounds, lambda: shell.run("^cat ../log"), lambda: peer.run("^cat ../log"))
        row(f"{LOG_MEGABYTES} MB of output", "`script`", times, "1.1x")
        cpu = (shell.cpu() - before[0]) / rounds, (peer.cpu() - before[1]) / rounds
        row("the same, mean CPU time of the relay", "`script`", cpu, "")
        shell.run("^cat" + " ../log" * (1000 // LOG_MEGABYTES))
        print(
            f"\nThe relay's peak memory after one command printed 1 GB: {shell.peak_megabytes():.1f} MB (reach: 20 MB)."
        )


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    plugin, nu = (os.path.abspath(argument) for argument in sys.argv[1:])
    if missing := [program for program in (plugin, nu, "script", "setsid") if not shutil.which(program)]:
        sys.exit(f"cannot run {', '.join(missing)}")
    with tempfile.TemporaryDirectory() as scratch:

        def user(name: str, command: list[str], set_up: bool, answer: bytes = b"n\n") -> User:
            made = User(Path(scratch, name), command, f"{os.path.dirname(nu)}:/usr/bin:/bin")
            config = made.home / ".config/nushell/config.nu"
            config.parent.mkdir(parents=True)
            config.write_text(CONFIG)
            if set_up:
                # It asks about env.nu only on a terminal.
                setup = ["script", "--quiet", "--return", "--command", shlex.join([plugin, "setup"]), "/dev/null"]
                subprocess.run(setup, env=made.environment(), input=answer, check=True, stdout=subprocess.DEVNULL)
            return made

        ours, no_relay = user("ours", [nu], set_up=True), user("no-relay", [nu], set_up=True)
        (no_relay.home / ".config/nushell/config.nu").write_text(CONFIG.replace("'auto'", "'off'"))
        fixtures.repository(Path(scratch, "crowded"), files=10_000, branches=1000, per_folder=10_000)
        write_log(Path(scratch, "log"))
        print("| Work | Median | Peer | Its median | Ratio | Difference | Reach |\n|---|---|---|---|---|---|---|")
        early, plain = user("early", [nu], set_up=True, answer=b"y\n"), user("plain", [nu], set_up=False)
        ways = [
            ("with no relay", no_relay, "1.4x"),
            ("with the relay, as `setup` offers it", early, "2.5x"),
            ("with the relay, and no line in env.nu", ours, "2.5x"),
            ("with the relay as the terminal's shell", user("direct", [plugin, "relay", nu], set_up=True), "1.6x"),
        ]
        startup_rows(ways, plain)
        prompt_rows(ours, plain)
        script = ["script", "--quiet", "--command", f"exec {shlex.quote(nu)}", "/dev/null"]
        output_rows(ours, user("script", script, set_up=False))


if __name__ == "__main__":
    main()
