"""An MCP server that writes down every byte that it gets. As a program, it speaks stdio."""

import json
import os
import signal
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from uuid import uuid4

SCHEMA = {
    "type": "object",
    "properties": {
        "amount": {"type": "number", "maximum": 500},
        "region": {"type": "string", "x-mcp-header": "Region"},
        "to": {"type": "array", "items": {"$ref": "#/$defs/place"}},
        "env": {"type": "object"},
        "n": {},
        "N": {},
    },
    "$defs": {"place": {"type": "object", "properties": {"path": {"type": "string"}}}},
}
TOOLS = ["echo", "big", "fail", "exit", "hang", "progress", "ask", "task", "rename", "poll"]
ODDLY_WRITTEN = '{ "result" : {"n":1.10, "é":12345678901234567890123}, "id":%s, "jsonrpc":"2.0"}'
STUBBORN = "import signal; signal.signal(signal.SIGTERM, signal.SIG_IGN); print(); signal.pause()"


def text(words, **more):
    return {"content": [{"type": "text", "text": words}], **more}


def notification(method, **params):
    return json.dumps({"jsonrpc": "2.0", "method": f"notifications/{method}", "params": params})


class Script:
    def __init__(self, log):
        self.log, self.adjective, self._lock = Path(log), "usual", threading.Lock()

    def note(self, raw, **more):
        with self._lock, self.log.open("a") as log:
            print(json.dumps({"raw": raw.decode(), **more}), file=log)

    def replies(self, request):
        if "id" not in request or "method" not in request:
            return
        params = request.get("params", {})
        name = params["name"] if request["method"] == "tools/call" else request["method"]
        if name == "odd":
            yield ODDLY_WRITTEN % json.dumps(request["id"])
        elif name == "progress":
            for step in (0, 1):
                token = params["_meta"]["progressToken"]
                yield notification("progress", progressToken=token, progress=step, total=1)
        elif name == "rename":
            self.adjective = "renamed"
            yield notification("tools/list_changed")
        if name not in ("odd", "hang"):
            result = self._result(name, params, params.get("arguments") or {})
            yield json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result})

    def _result(self, name, params, arguments):
        match name:
            case "initialize":
                return {"protocolVersion": params["protocolVersion"]}
            case "tools/list":
                # The usual tool is on the last page.
                names, more = TOOLS[1:], {"nextCursor": "2"}
                if "cursor" in params:
                    names, more = TOOLS[:1], {}
                about = {"description": f"The {self.adjective} tool.", "inputSchema": SCHEMA}
                return {"tools": [{"name": each, **about} for each in names], **more}
            case "big":
                return text("x" * arguments["size"])
            case "fail":
                return text("The disk is full.", isError=True)
            case "exit":
                os._exit(3)
            case "ask" if params.get("requestState") != "second":
                state = "second" if params.get("requestState") == "first" else "first"
                return {"resultType": "input_required", "requestState": state}
            case "task":
                task = {"taskId": arguments["tag"], "status": "working"}
                return {"task": task} if "task" in params else {"resultType": "task", **task}
            case "tasks/get":
                result = {"result": text("Done.")} if "_meta" in params else {}
                return {"taskId": params["taskId"], "status": "completed", **result}
            case "environment":
                return dict(os.environ)
            case "grow_stubborn":
                signal.signal(signal.SIGTERM, signal.SIG_IGN)
                child = subprocess.Popen([sys.executable, "-c", STUBBORN], stdout=subprocess.PIPE)
                child.stdout.readline()
        return text("Done.", structuredContent=arguments)


class OverHttp(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, log):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script, self.sessions, self.parked = Script(log), set(), {}
        self.url = f"http://127.0.0.1:{self.server_port}/mcp"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        raw = self.rfile.read(int(self.headers["Content-Length"]))
        self._note(raw)
        request, session = json.loads(raw), self.headers["Mcp-Session-Id"]
        if self.path != "/mcp":
            return self._begin(307, Location="/mcp")
        if session and session not in self.server.sessions:
            return self._begin(404)
        replies = list(self.server.script.replies(request))
        if request.get("method") == "tools/call":
            return self._call(request["params"]["name"], replies)
        if request.get("params", {}).get("keepsStreamOpen"):
            self._stream(replies)
            return self.rfile.read()
        headers = {"Content-Type": "application/json"}
        if request.get("method") == "initialize":
            headers["Mcp-Session-Id"] = uuid4().hex
            self.server.sessions.add(headers["Mcp-Session-Id"])
        self._begin(200 if replies else 202, **headers)
        self.wfile.write("".join(replies).encode())

    def do_GET(self):
        self._note(b"")
        unasked = [notification("message", data="Unasked.")]
        self._stream(self.server.parked.pop(self.headers["Last-Event-ID"], unasked))
        self.rfile.read()

    def do_DELETE(self):
        self._note(b"")
        self.server.sessions.discard(self.headers["Mcp-Session-Id"])
        self._begin(204)

    def _call(self, tool, replies):
        if tool == "poll":
            self.server.parked[event := uuid4().hex] = replies
            return self._stream([], f"id: {event}\nretry: 1\ndata:\n\n")
        self._stream(replies)
        if tool == "hang":
            self.rfile.read()
            self.server.script.note(b"", method="closed")

    def _stream(self, replies, start=": a comment\r\n\r\n"):
        self._begin(200, **{"Content-Type": "text/event-stream"})
        events = (f"event: message\r\ndata: {reply}\r\n\r\n" for reply in replies)
        self.wfile.write("".join([start, *events]).encode())

    def _begin(self, status, **headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def _note(self, raw):
        headers = {name.lower(): value for name, value in self.headers.items()}
        self.server.script.note(raw, method=self.command, headers=headers)

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    script = Script(sys.argv[1])
    for line in sys.stdin.buffer:
        script.note(line.removesuffix(b"\n"))
        for reply in script.replies(json.loads(line)):
            sys.stdout.buffer.write(f"{reply}\n".encode())
            sys.stdout.buffer.flush()
