"""An ACP agent that runs each line of its prompt that starts with `$ ` in sh, and answers with the prompt.

A line that starts with `? ` is run only if the client allows it.
"""

import json
import subprocess
import sys
import uuid


def send(message):
    print(json.dumps({"jsonrpc": "2.0"} | message), flush=True)


def is_allowed(session, call):
    options = [{"optionId": kind, "kind": kind} for kind in ["allow_once", "reject_once"]]
    params = {"sessionId": session, "toolCall": call, "options": options}
    send({"id": "ask", "method": "session/request_permission", "params": params})
    answer = next(message for message in map(json.loads, sys.stdin) if message.get("id") == "ask")
    return answer["result"]["outcome"].get("optionId") == "allow_once"


def answer(session, prompt):
    def update(kind, fields):
        send({"method": "session/update", "params": {"sessionId": session, "update": {"sessionUpdate": kind} | fields}})

    for line in prompt.splitlines():
        call = {"toolCallId": uuid.uuid4().hex, "kind": "execute", "rawInput": {"command": line[2:]}}
        if line.startswith("$ ") or (line.startswith("? ") and is_allowed(session, call)):
            update("tool_call", call | {"status": "in_progress"})
            ran = subprocess.run(line[2:], shell=True, stdin=subprocess.DEVNULL, capture_output=True, text=True)
            output = {"output": ran.stdout + ran.stderr, "exit_code": ran.returncode}
            update("tool_call_update", call | {"status": "completed", "rawOutput": output})
            if ran.returncode == 99:
                return {"error": {"code": 1, "message": "the script gave up"}}
    update("agent_message_chunk", {"content": {"type": "text", "text": f"re: {prompt}"}})
    return {"result": {"stopReason": "end_turn"}}


for request in map(json.loads, sys.stdin):
    match request.get("method"):
        case "initialize":
            send({"id": request["id"], "result": {"protocolVersion": 1}})
        case "session/new":
            send({"id": request["id"], "result": {"sessionId": uuid.uuid4().hex}})
        case "session/prompt":
            send({"id": request["id"]} | answer(request["params"]["sessionId"], request["params"]["prompt"][0]["text"]))
