"""A seeded Claude Code history: about 0.5 MB a session, most of it tool output."""

import json
import random
import uuid
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from fixtures import RARE_WORD, WORDS, write

TURNS = 10
CALLS_IN_A_TURN = 6
Record = dict[str, Any]


class Writer:
    def __init__(self) -> None:
        self.rng = random.Random(1)
        self.pool = "\n".join(" ".join(self.rng.choices(WORDS, k=10)) for _ in range(20_000))

    def text(self, length: int) -> str:
        start = self.rng.randrange(len(self.pool) - length)
        return self.pool[start : start + length]

    def new_id(self) -> str:
        return str(uuid.UUID(int=self.rng.getrandbits(128), version=4))

    def answer(self, blocks: list[Record]) -> Iterator[Record]:
        """A record for each block, which all repeat the usage."""
        name = self.new_id()[-12:]
        usage = {"input_tokens": 5, "cache_creation_input_tokens": 900, "cache_read_input_tokens": 45_000}
        usage["output_tokens"] = self.rng.randrange(1, 900)
        for block in blocks:
            message: Record = {"id": f"msg_{name}", "type": "message", "role": "assistant"}
            message |= {"model": "claude-sonnet-4-5", "content": [block]}
            message |= {"stop_reason": "tool_use" if len(blocks) > 1 else "end_turn", "usage": usage}
            yield {"type": "assistant", "message": message, "requestId": f"req_{name}"}

    def turn(self, prompt: str) -> Iterator[Record]:
        yield {"type": "user", "message": {"role": "user", "content": prompt}}
        for _ in range(CALLS_IN_A_TURN):
            call, output = f"toolu_{self.new_id()[:8]}", self.text(self.rng.randrange(6000))
            use = {"type": "tool_use", "id": call, "name": "Bash", "input": {"command": self.text(60)}}
            yield from self.answer([{"type": "text", "text": self.text(300)}, use])
            result = {"type": "tool_result", "tool_use_id": call, "content": output, "is_error": False}
            details = {"stdout": output, "stderr": "", "interrupted": False, "isImage": False}
            yield {"type": "user", "message": {"role": "user", "content": [result]}, "toolUseResult": details}
        yield from self.answer([{"type": "text", "text": self.text(300)}])

    def session(self, home: Path, number: int) -> None:
        name, cwd = self.new_id(), f"/projects/p{number % 20}"
        prompts = [self.text(200) for _ in range(TURNS)]
        if number % 80 == 0:
            prompts[5] += f" {RARE_WORD}"
        lines, parent = [], None
        for index, record in enumerate(record for prompt in prompts for record in self.turn(prompt)):
            time = datetime(2026, 1, 1) + timedelta(hours=number, seconds=3 * index)
            whole: Record = {"parentUuid": parent, "isSidechain": False, **record, "uuid": (parent := self.new_id())}
            whole |= {"timestamp": f"{time.isoformat()}.000Z", "userType": "external", "cwd": cwd, "sessionId": name}
            whole |= {"version": "2.1.358", "gitBranch": "main"}
            lines.append(json.dumps(whole, separators=(",", ":")) + "\n")
        write(home / f".claude/projects/{cwd.replace('/', '-')}/{name}.jsonl", "".join(lines))


def build(home: Path, sessions: int) -> None:
    writer = Writer()
    for number in range(sessions):
        writer.session(home, number)
