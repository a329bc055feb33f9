"""An ACP agent that runs each line of its prompt that starts with `$ ` in sh, and answers with the prompt.

A line that starts with `? ` is run only if the client allows it. `& ` starts a command in the background. `+ FILE TEXT` is an
edit that adds a line, and `! FILE TEXT` one that is made before it is reported. `~ FILE` makes `FILE.reached`, and waits for
`FILE` with no call open.
"""

import json
import subprocess
import sys
import time
import uuid
from pathlib import Path

# What came while it waited for an answer.
PUT_OFF = []


def send(message):
    print(json.dumps({"jsonrpc": "2.0"} | message), flush=True)


def is_allowed(session, call):
    options = [{"optionId": kind, "kind": kind} for kind in ["allow_once", "reject_once"]]
    params = {"sessionId": session, "toolCall": call, "options": options}
    send({"id": "ask", "method": "session/request_permission", "params": params})
    while (answer := json.loads(sys.stdin.readline())).get("id") != "ask":
        PUT_OFF.append(answer)
    return answer["result"]["outcome"].get("optionId") == "allow_once"


def edit(update, line):
    name, text = line[2:].split(" ", 1)
    path = Path(name).expanduser().absolute()
    old = path.read_text() if path.exists() else None
    diff = {"type": "diff", "path": str(path), "oldText": old, "newText": f"{old or ''}{text}\n"}
    call = {"toolCallId": uuid.uuid4().hex, "kind": "edit", "content": [diff]}
    if line.startswith("+"):
        update("tool_call", call | {"status": "in_progress"})
    path.write_text(diff["newText"])
    time.sleep(0.03)
    update("tool_call_update", call | {"status": "completed"})


def answer(session, prompt):
    def update(kind, fields):
        send({"method": "session/update", "params": {"sessionId": session, "update": {"sessionUpdate": kind} | fields}})

    for line in prompt.splitlines():
        call = {"toolCallId": uuid.uuid4().hex, "kind": "execute", "rawInput": {"command": line[2:]}}
        if line.startswith(("+ ", "! ")):
            edit(update, line)
        elif line.startswith("~ "):
            Path(f"{line[2:]}.reached").touch()
            while not Path(line[2:]).exists():
                time.sleep(0.01)
        elif line.startswith("& "):
            call["rawInput"]["run_in_background"] = True
            update("tool_call", call | {"status": "completed"})
            subprocess.Popen(line[2:], shell=True, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
        elif line.startswith("$ ") or (line.startswith("? ") and is_allowed(session, call)):
            update("tool_call", call | {"status": "in_progress"})
            ran = subprocess.run(line[2:], shell=True, stdin=subprocess.DEVNULL, capture_output=True, text=True)
            output = {"output": ran.stdout + ran.stderr, "exit_code": ran.returncode}
            update("tool_call_update", call | {"status": "completed", "rawOutput": output})
            if ran.returncode == 99:
                return {"error": {"code": 1, "message": "the script gave up"}}
    update("agent_message_chunk", {"content": {"type": "text", "text": f"re: {prompt}"}})
    return {"result": {"stopReason": "end_turn"}}


while PUT_OFF or (line := sys.stdin.readline()):
    request = PUT_OFF.pop(0) if PUT_OFF else json.loads(line)
    match request.get("method"):
        case "initialize":
            send({"id": request["id"], "result": {"protocolVersion": 1}})
        case "session/new":
            send({"id": request["id"], "result": {"sessionId": uuid.uuid4().hex}})
        case "session/prompt":
            send({"id": request["id"]} | answer(request["params"]["sessionId"], request["params"]["prompt"][0]["text"]))
