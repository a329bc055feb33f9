"""Times `agent insert` against a mock model server, beside bare requests."""

import argparse
import asyncio
import json
import os
import subprocess
import tempfile
import threading
import time
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path

CHUNK = {
    "choices": [{"index": 0, "delta": {"content": "bug"}, "finish_reason": "stop"}],
    "usage": {"prompt_tokens": 50, "completion_tokens": 1},
}
ANSWER = f"data: {json.dumps(CHUNK)}\n\ndata: [DONE]\n\n".encode()
TICKS = os.sysconf("SC_CLK_TCK")


@dataclass
class Mock:
    """It takes `delay` seconds to answer, and refuses what is over `per_second`."""

    delay: float = 0.2
    per_second: int = 0
    requests: int = 0
    refused: int = 0
    accepted: deque[float] = field(default_factory=deque)

    async def handle(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        head = await reader.readuntil(b"\r\n\r\n")
        await reader.readexactly(int(head.lower().split(b"content-length:")[1].split()[0]))
        self.requests += 1
        while self.accepted and self.accepted[0] < time.monotonic() - 1:
            self.accepted.popleft()
        status, body = b"200 OK", ANSWER
        if self.per_second and len(self.accepted) >= self.per_second:
            status, body = b"429 Too Many Requests", b'{"error": "slow down"}'
            self.refused += 1
        else:
            self.accepted.append(time.monotonic())
            await asyncio.sleep(self.delay)
        writer.write(b"HTTP/1.1 %s\r\nContent-Length: %d\r\nConnection: close\r\n\r\n%s" % (status, len(body), body))
        writer.close()

    def start(self) -> str:
        loop = asyncio.new_event_loop()
        server = loop.run_until_complete(asyncio.start_server(self.handle, "127.0.0.1", 0, backlog=1024))
        threading.Thread(target=loop.run_forever, daemon=True).start()
        return f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"


@dataclass
class Cost:
    seconds: float
    cpu: float
    host_megabytes: float


def measure(plugin: Path, nu: Path, home: Path, code: str) -> Cost:
    """The CPU time is that of the shell, the plugin and the host together. Each measurement has a new host."""
    script = f"""
        agent list | ignore
        def cpu [] {{
            let host = try {{ [(open {home}/.local/share/nu_plugin_agent/ctx/.host/pid | into int)] }} catch {{ [] }}
            let pids = plugin list | get pid | append [$nu.pid ...$host]
            $pids | each {{|pid| open --raw $'/proc/($pid)/stat' | split row ' ' | slice 13..14 | into int }} | flatten | math sum
        }}
        let before = cpu
        let took = timeit {{ {code} }}
        let used = (cpu) - $before
        let status = try {{ open --raw $'/proc/(open {home}/.local/share/nu_plugin_agent/ctx/.host/pid | str trim)/status' }}
        let peak = $status | default 'VmHWM: 0' | parse --regex 'VmHWM:\\s+(?<kib>\\d+)' | get kib.0 | into int
        agent stop
        [($took / 1sec) $used $peak] | to json
    """
    command = [str(nu), "--no-config-file", "--plugins", str(plugin), "-c", script]
    ran = subprocess.run(command, env={"HOME": str(home)}, cwd=home, stdin=subprocess.DEVNULL, capture_output=True)
    if ran.returncode:
        raise RuntimeError(ran.stderr.decode())
    seconds, ticks, kib = json.loads(ran.stdout)
    return Cost(seconds, ticks / TICKS, kib * 1024 / 1e6)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plugin", type=Path)
    parser.add_argument("nu", type=Path)
    parser.add_argument("--quick", action="store_true", help="leave out the 100,000 rows")
    arguments = parser.parse_args()
    mock = Mock()
    url = mock.start()
    with tempfile.TemporaryDirectory(prefix="bench") as scratch:

        def run(code: str) -> Cost:
            mock.requests = mock.refused = 0
            return measure(arguments.plugin.resolve(), arguments.nu.resolve(), Path(scratch), code)

        def insert(rows: int, flags: str = "") -> Cost:
            return run(f"1..{rows} | wrap id | agent insert kind 'What kind is it?' {flags} | get {rows - 1}")

        run(f"agent add mock --url {url} --model m")
        body = "{model: m, messages: [{role: user, content: $'What kind is it? ($id)'}]}"
        bare = f"1..500 | par-each -t 64 {{|id| http post -t application/json {url}/chat/completions {body} | into string }} | length"
        pairs = sorted(((insert(500, "--no-cache"), run(bare)) for _ in range(5)), key=lambda pair: pair[0].seconds)
        ours, theirs = pairs[2]
        print("| Work | Result | Goal |\n|---|---|---|")
        print(f"| 500 rows | {ours.seconds:.2f} s, {ours.seconds / theirs.seconds:.2f}x of `par-each` | 1.1x |")
        print(f"| their CPU time | {ours.cpu:.2f} s, {ours.cpu / theirs.cpu:.2f}x of `par-each` | 1x |")
        again = insert(500)
        print(f"| the same again | {again.seconds * 1000:.0f} ms, {mock.requests} requests | 0 requests |")
        mock.per_second = 50
        mock.accepted.clear()
        limited = insert(500, "--no-cache")
        print(
            f"| at 50 requests a second | {limited.seconds:.1f} s, {mock.refused / mock.requests:.1%} refused | 15% |"
        )
        mock.per_second = 0
        if not arguments.quick:
            small, large = (insert(rows, "--no-cache --max-rows 100_000") for rows in (10_000, 100_000))
            print(f"| 100,000 rows | {large.cpu:.1f} s of CPU, {large.cpu / small.cpu:.1f}x that of 10,000 | 11x |")
            print(f"| the host's memory for those | {large.host_megabytes:.0f} MB | 100 MB |")


if __name__ == "__main__":
    main()
