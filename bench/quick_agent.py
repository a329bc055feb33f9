"""An ACP agent that ends each turn at once, so that a send's time is the host's own. `Edit` has it change one file."""

import json
import sys
from pathlib import Path

RESULTS: dict[str, dict[str, object]] = {
    "initialize": {"protocolVersion": 1},
    "session/new": {"sessionId": "only"},
    "session/prompt": {"stopReason": "end_turn"},
}


def send(message: dict[str, object]) -> None:
    print(json.dumps({"jsonrpc": "2.0"} | message), flush=True)


def edit(path: Path) -> None:
    call = {"sessionUpdate": "tool_call_update", "toolCallId": "1", "kind": "edit", "locations": [{"path": str(path)}]}
    send({"method": "session/update", "params": {"sessionId": "only", "update": call | {"status": "in_progress"}}})
    path.write_text(path.read_text() + "more\n")
    send({"method": "session/update", "params": {"sessionId": "only", "update": call | {"status": "completed"}}})


for line in sys.stdin:
    request = json.loads(line)
    if request["method"] == "session/prompt" and request["params"]["prompt"][0]["text"] == "Edit":
        edit(Path("part-0/file-0.txt").absolute())
    if "id" in request:
        send({"id": request["id"], "result": RESULTS[request["method"]]})
