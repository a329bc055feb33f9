"""An ACP agent that ends each turn at once, so that a send's time is the host's own."""

import json
import sys

RESULTS: dict[str, dict[str, object]] = {
    "initialize": {"protocolVersion": 1},
    "session/new": {"sessionId": "only"},
    "session/prompt": {"stopReason": "end_turn"},
}

for line in sys.stdin:
    request = json.loads(line)
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": RESULTS[request["method"]]}), flush=True)
