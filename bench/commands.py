"""Times the plugin's commands beside their peers, at the stated sizes and at ten times those."""

import argparse
import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import claude_history
import fixtures
import servers


def measure(plugin: Path, nu: Path, scale: int) -> dict[str, Any]:
    with tempfile.TemporaryDirectory(prefix="bench") as scratch:
        home, root = Path(scratch), Path(scratch) / "ctx"
        fixtures.build(root, scale)
        claude_history.build(home, 400 * scale)
        fixtures.repository(home / "large", files=10_000, branches=0, per_folder=100)
        # Otherwise the kernel would still be writing the fixtures during the measurements.
        os.sync()
        servers.serve_replay(root / "agent/replay.sock")
        url = servers.serve_model(home / "body.json")
        environment = {
            "HOME": scratch,
            "PATH": os.environ["PATH"],
            "CTX_ROOT": str(root),
            "CTX_HOME": f"{root}/home/{os.getuid()}",
        }
        script = Path(__file__).with_name("rows.nu").resolve()
        command = [str(nu), "--no-config-file", "--plugins", str(plugin), str(script)]
        command += [str(scale), fixtures.RARE_WORD, url, str(home / "body.json")]
        output = subprocess.run(command, env=environment, cwd=home, stdout=subprocess.PIPE, check=True).stdout
    result: dict[str, Any] = json.loads(output)
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plugin", type=Path)
    parser.add_argument("nu", type=Path)
    parser.add_argument(
        "--quick", action="store_true", help="leave out the run at ten times the sizes, which needs 4 GB of disk"
    )
    arguments = parser.parse_args()
    runs = [
        measure(arguments.plugin.resolve(), arguments.nu.resolve(), scale)
        for scale in ([1] if arguments.quick else [1, 10])
    ]

    print("| Work | Ours | Peer | Its time | Result | Goal | Ours at 10x the size |\n|---|---|---|---|---|---|---|")
    for row, large in zip(runs[0]["rows"], runs[-1]["rows"], strict=True):
        ours, theirs = row["ours"] / 1e6, row["theirs"] / 1e6
        result = f"{ours - theirs:+.1f} ms" if row["goal"].startswith("+") else f"{ours / theirs:.2f}x"
        has_size = large is not row and not row["work"].startswith(
            ("a short", "a hosted", "a lent", "recording", "the same, with an", "completing")
        )
        growth = f"{large['ours'] / row['ours']:.1f}x" if has_size else ""
        print(
            f"| {row['work']} | {ours:.1f} ms | {row['peer']} | {theirs:.1f} ms | {result} | {row['goal']} | {growth} |"
        )
    print("\nThe plugin's peak memory:", ", then ".join(f"{run['peak_kib'] * 1024 / 1e6:.0f} MB" for run in runs))


if __name__ == "__main__":
    main()
