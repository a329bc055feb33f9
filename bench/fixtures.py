"""Seeded CTX trees of the sizes that the benchmark reads."""

import json
import os
import random
import subprocess
from pathlib import Path

RARE_WORD = "zeppelin"
WORDS = (
    "the test failed because a value was moved into closure and used again check src/main.rs line "
    "cargo build error expected struct found enum try adding clone or borrow it instead fixed now"
).split()


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def message_lines(count: int, rng: random.Random) -> list[str]:
    """Lines of about 400 bytes, shaped as CortexFS stores them, with quotes and newlines in the text."""
    lines = []
    for index in range(count):
        text = " ".join(rng.choices(WORDS, k=58)) + '\n"' + " ".join(rng.choices(WORDS, k=4)) + '"'
        message: dict[str, object] = {"content": text, "role": "user"}
        if index % 2:
            message = {"content": [{"text": text, "type": "text"}], "role": "assistant"}
        lines.append(json.dumps(message, separators=(",", ":")) + "\n")
    return lines


def agent(root: Path, name: str) -> Path:
    """Defines an agent, and gives its folder of sessions."""
    for file, value in {"status": "idle", "model": "main", "cwd": "/workspace", "path": "/ctx/tool"}.items():
        write(root / f"agent/{name}.d/{file}", value + "\n")
    sessions = root / f"home/{os.getuid()}/agent/{name}/session"
    write(sessions / "index/current", "default\n")
    return sessions


def build(root: Path, scale: int) -> None:
    rng = random.Random(1)
    pool = message_lines(5000, rng)
    write(root / "status", "ready\n")

    session = agent(root, "long") / "default"
    write(session / "messages.jsonl", "".join(pool) * 20 * scale)
    for index in range(1000 * scale):
        child = {
            "agent": "long",
            "session": f"s{index}",
            "status": "done",
            "handoff.md": "Review it.",
            "result.md": "Fine.",
        }
        for file, value in child.items():
            write(session / f"context/child/task-{index}/{file}", value + "\n")
        tool = root / f"tool/tool-{index}"
        write(tool, "#!/bin/sh\n")
        tool.chmod(0o755)
        for file, value in {"description": f"Tool {index}.", "status": "idle", "schema": "{}"}.items():
            write(root / f"tool/tool-{index}.d/{file}", value + "\n")

    sessions = agent(root, "many")
    for index in range(1000 * scale):
        lines = rng.sample(pool, 250)
        if index % 200 == 0:
            lines[100] = json.dumps({"content": f"a {RARE_WORD} passed", "role": "user"}) + "\n"
        write(sessions / f"s{index}/messages.jsonl", "".join(lines))
        write(sessions / f"s{index}/updated_at", f"{1_700_000_000 + index}\n")

    sessions = agent(root, "crowded")
    for index in range(10_000):
        write(sessions / f"s{index}/messages.jsonl", "".join(pool[index % 2000 * 2 :][:2]))
        write(sessions / f"s{index}/updated_at", f"{1_700_000_000 + index}\n")

    agent(root, "replay")


def repository(folder: Path, files: int, branches: int, per_folder: int) -> None:
    def git(*words: str, given: str = "") -> None:
        identity = ["-c", "user.name=bench", "-c", "user.email=bench@localhost", "-c", "gc.auto=0"]
        environment = {"PATH": os.environ["PATH"]}
        subprocess.run(["git", *identity, *words], cwd=folder, input=given, text=True, env=environment, check=True)

    for index in range(files):
        part = f"part-{index // per_folder}" if per_folder < files else "."
        write(folder / part / f"file-{index}.txt", f"{index}\n")
    git("init", "--quiet", "--initial-branch=main")
    git("add", ".")
    git("commit", "--quiet", "--message", "files")
    git("update-ref", "--stdin", given="".join(f"create refs/heads/topic-{n} HEAD\n" for n in range(branches)))
