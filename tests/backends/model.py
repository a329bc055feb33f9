"""A scripted model for the real coding agents. It speaks the APIs of Anthropic, OpenAI and Gemini.

Usage: model.py FOLDER. It prints its URL. A prompt that holds @@name@@ is answered from FOLDER/name.json, and any other from
default.json. Each is a list of steps, and each tool result moves it one step on. A request with no tools gets the last
step. Every request is appended to FOLDER/requests.jsonl.
"""

import json
import re
import sys
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

FOLDER = Path(sys.argv[1])
# What each call reports: its whole input, the cached part of that, and its output.
INPUT, CACHED, OUTPUT = 20504, 20000, 10
RESULT = object()


def fresh(prefix):
    return prefix + uuid.uuid4().hex[:16]


def next_step(heard, has_tools):
    """`heard` has the text of each user message, and RESULT for each tool result."""
    default = FOLDER / "default.json"
    steps, done = json.loads(default.read_text()) if default.exists() else [{"say": "Nothing to do."}], 0
    for item in heard:
        if item is RESULT:
            done += 1
        elif names := re.findall(r"@@(\w+)@@", item):
            steps, done = json.loads((FOLDER / f"{names[-1]}.json").read_text()), 0
    return steps[min(done, len(steps) - 1) if has_tools else -1]


class Anthropic:
    @staticmethod
    def heard(request):
        for message in request["messages"]:
            content = message["content"]
            if message["role"] == "user":
                for block in [{"text": content}] if isinstance(content, str) else content:
                    yield RESULT if "tool_use_id" in block else block.get("text", "")

    @staticmethod
    def call(step):
        match step:
            case {"start": command}:
                return "Bash", {"command": command, "description": "A command", "run_in_background": True}
            case {"run": command}:
                return "Bash", {"command": command, "description": "A command"}
            case {"read": path}:
                return "Read", {"file_path": path}
            case {"write": path, "text": text}:
                return "Write", {"file_path": path, "content": text}
            case {"edit": path, "old": old, "new": new}:
                return "Edit", {"file_path": path, "old_string": old, "new_string": new}
            case {"delegate": task}:
                return "Agent", {"description": "A task", "prompt": task, "subagent_type": "general-purpose"}

    @staticmethod
    def events(request, text, call, is_cut):
        usage = {"input_tokens": 4, "cache_read_input_tokens": CACHED, "output_tokens": 1}
        usage["cache_creation_input_tokens"] = INPUT - CACHED - 4
        message = {"id": fresh("msg_"), "type": "message", "role": "assistant", "model": request["model"]}
        yield {"type": "message_start", "message": message | {"content": [], "usage": usage}}
        blocks = [({"type": "text", "text": ""}, {"type": "text_delta", "text": text})] if text else []
        if call:
            use = {"type": "tool_use", "id": fresh("toolu_"), "name": call[0], "input": {}}
            blocks.append((use, {"type": "input_json_delta", "partial_json": json.dumps(call[1])}))
        for index, (block, delta) in enumerate(blocks):
            yield {"type": "content_block_start", "index": index, "content_block": block}
            yield {"type": "content_block_delta", "index": index, "delta": delta}
            yield {"type": "content_block_stop", "index": index}
        stop = {"stop_reason": "max_tokens" if is_cut else "tool_use" if call else "end_turn"}
        yield {"type": "message_delta", "delta": stop, "usage": {"output_tokens": OUTPUT}}
        yield {"type": "message_stop"}


class Responses:
    @staticmethod
    def heard(request):
        for item in request["input"]:
            if item.get("type", "").endswith("call_output"):
                yield RESULT
            elif item.get("role") == "user":
                yield from (part.get("text", "") for part in item["content"])

    @staticmethod
    def call(step):
        def patch(body):
            return "apply_patch", f"*** Begin Patch\n{body}*** End Patch\n"

        def marked(sign, text):
            return "".join(f"{sign}{line}\n" for line in text.splitlines())

        match step:
            case {"run": command, "unasked": True}:
                return "exec_command", {"cmd": command}
            case {"run": command}:
                outside = {"sandbox_permissions": "require_escalated", "justification": "It is needed"}
                return "exec_command", {"cmd": command} | outside
            case {"read": path}:
                return "exec_command", {"cmd": f"cat {path}"}
            case {"write": path, "text": text}:
                return patch(f"*** Add File: {path}\n{marked('+', text)}")
            case {"edit": path, "old": old, "new": new}:
                return patch(f"*** Update File: {path}\n@@\n{marked('-', old)}{marked('+', new)}")

    @staticmethod
    def events(_request, text, call, is_cut):
        response = {"id": fresh("resp_")}
        yield {"type": "response.created", "response": response}
        if text:
            message = {"type": "message", "role": "assistant", "id": fresh("msg_"), "content": []}
            yield {"type": "response.output_item.added", "item": message}
            yield {"type": "response.output_text.delta", "delta": text}
            content = [{"type": "output_text", "text": text}]
            yield {"type": "response.output_item.done", "item": message | {"content": content}}
        if call:
            item = {"call_id": fresh("call_"), "name": call[0]}
            if "::" in call[0]:
                item["namespace"], item["name"] = call[0].split("::")
            if isinstance(call[1], str):
                item |= {"type": "custom_tool_call", "input": call[1]}
            else:
                item |= {"type": "function_call", "arguments": json.dumps(call[1])}
            yield {"type": "response.output_item.done", "item": item}
        usage = {"input_tokens": INPUT, "output_tokens": OUTPUT, "total_tokens": INPUT + OUTPUT}
        usage |= {"input_tokens_details": {"cached_tokens": CACHED}, "output_tokens_details": {"reasoning_tokens": 0}}
        if is_cut:
            response |= {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
        yield {
            "type": "response.incomplete" if is_cut else "response.completed",
            "response": response | {"usage": usage},
        }


class Gemini:
    @staticmethod
    def heard(request):
        for content in request["contents"]:
            if content["role"] == "user":
                yield from (RESULT if "functionResponse" in part else part.get("text", "") for part in content["parts"])

    @staticmethod
    def call(step):
        match step:
            case {"start": command}:
                return "run_shell_command", {"command": command, "description": "A command", "is_background": True}
            case {"run": command}:
                return "run_shell_command", {"command": command, "description": "A command"}
            case {"read": path}:
                return "read_file", {"file_path": path}
            case {"write": path, "text": text}:
                return "write_file", {"file_path": path, "content": text}
            case {"edit": path, "old": old, "new": new}:
                return "replace", {"file_path": path, "instruction": "Mend it", "old_string": old, "new_string": new}

    @staticmethod
    def events(_request, text, call, is_cut):
        parts = [{"text": text}] if text else []
        if call:
            parts.append({"functionCall": {"name": call[0], "args": call[1]}})
        output = 65_535 if is_cut else OUTPUT
        usage = {"promptTokenCount": INPUT, "cachedContentTokenCount": CACHED, "candidatesTokenCount": output}
        candidate = {"content": {"role": "model", "parts": parts}, "finishReason": "MAX_TOKENS" if is_cut else "STOP"}
        yield {"candidates": [candidate], "usageMetadata": usage | {"totalTokenCount": INPUT + output}}


class ChatCompletions:
    """Qwen Code's tools are Gemini CLI's, but for `edit`."""

    @staticmethod
    def heard(request):
        for message in request["messages"]:
            content = message.get("content") or ""
            if message["role"] == "tool":
                yield RESULT
            elif message["role"] == "user":
                yield from [content] if isinstance(content, str) else (part.get("text", "") for part in content)

    @staticmethod
    def call(step):
        match step:
            case {"edit": path, "old": old, "new": new}:
                return "edit", {"file_path": path, "old_string": old, "new_string": new}
        return Gemini.call(step)

    @staticmethod
    def events(request, text, call, is_cut):
        delta = {"role": "assistant", "content": text}
        if call:
            function = {"name": call[0], "arguments": json.dumps(call[1])}
            delta["tool_calls"] = [{"index": 0, "id": fresh("call_"), "type": "function", "function": function}]
        chunk = {"id": fresh("chatcmpl-"), "object": "chat.completion.chunk", "model": request["model"]}
        yield chunk | {"choices": [{"index": 0, "delta": delta}]}
        reason = "length" if is_cut else "tool_calls" if call else "stop"
        usage = {"prompt_tokens": INPUT, "completion_tokens": OUTPUT, "total_tokens": INPUT + OUTPUT}
        usage["prompt_tokens_details"] = {"cached_tokens": CACHED}
        yield chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}], "usage": usage}


class Opencode(ChatCompletions):
    @staticmethod
    def call(step):
        match step:
            case {"run": command}:
                return "bash", {"command": command, "description": "A command"}
            case {"read": path}:
                return "read", {"filePath": path}
            case {"write": path, "text": text}:
                return "write", {"filePath": path, "content": text}
            case {"edit": path, "old": old, "new": new}:
                return "edit", {"filePath": path, "oldString": old, "newString": new}


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def reply(self, status, kind, body):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body.encode())))
        self.end_headers()
        self.wfile.write(body.encode())

    def do_GET(self):
        self.reply(404, "application/json", "{}")

    def do_HEAD(self):
        self.reply(200, "text/plain", "")

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if re.search("count_?tokens", self.path, re.IGNORECASE):
            return self.reply(200, "application/json", json.dumps({"input_tokens": INPUT, "totalTokens": INPUT}))
        with (FOLDER / "requests.jsonl").open("a") as log:
            log.write(json.dumps({"path": self.path, "body": request}) + "\n")
        if "chat/completions" in self.path:
            api = Opencode if "opencode" in self.headers.get("User-Agent", "") else ChatCompletions
        else:
            api = Gemini if "contents" in request else Anthropic if "messages" in request else Responses
        step = next_step(api.heard(request), bool(request.get("tools")))
        if "after" in step:
            Path(f"{step['after']}.reached").touch()
            while not Path(step["after"]).exists():
                time.sleep(0.01)
        if "fail" in step:
            error = {"type": "invalid_request_error", "code": step["fail"], "message": "the scripted model says no"}
            return self.reply(step["fail"], "application/json", json.dumps({"type": "error", "error": error}))
        call = (step["tool"], step["input"]) if "tool" in step else api.call(step)
        events = list(api.events(request, step.get("say"), call, step.get("cut", False)))
        if api is Gemini and "stream" not in self.path:
            return self.reply(200, "application/json", json.dumps(events[0]))
        frames = [
            (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"
            for event in events
        ]
        ending = "data: [DONE]\n\n" if issubclass(api, ChatCompletions) else ""
        self.reply(200, "text/event-stream", "".join(frames) + ending)


server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
print(f"http://127.0.0.1:{server.server_port}", flush=True)
server.serve_forever()
