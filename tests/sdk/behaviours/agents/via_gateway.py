"""An MCP client whose server is behind `waypost-mcp`. With `--serve`, it is that server."""

import json
import subprocess
import sys

from tests.support import scripted_agents as agent

NUMBERS = {"order": {"type": "integer"}, "amount": {"type": "integer"}}
REFUND = {"name": "refund", "inputSchema": {"type": "object", "properties": NUMBERS}}


def send(file, **message):
    print(json.dumps({"jsonrpc": "2.0", **message}), file=file, flush=True)


def serve():
    for request in map(json.loads, sys.stdin):
        result = {"tools": [REFUND]}
        if request["method"] == "tools/call":
            text = agent.refund(**request["params"]["arguments"])
            result = {"content": [{"type": "text", "text": text}]}
        send(sys.stdout, id=request["id"], result=result)


def call_what_is_open(told):
    options = ["--name", "shop", "--scope", agent.RUN_ID, "--editable"]
    options += ["--hold", "50" if agent.WAIT else "0"]
    server = [sys.executable, __file__, agent.FOLDER, "--serve"]
    command = [sys.executable, "-m", "waypost_client.mcp", *options, "--", *server]
    calls = {str(id): each for id, each in enumerate(agent.calls()) if str(id) not in told}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as mcp:
        for id, arguments in calls.items():
            params = {"name": "refund", "arguments": arguments}
            send(mcp.stdin, id=id, method="tools/call", params=params)
        for _ in calls:
            answer = json.loads(mcp.stdout.readline())
            text = "\n".join(block["text"] for block in answer["result"]["content"])
            if "call again with exactly the same arguments" not in text:
                told[answer["id"]] = text


def main():
    told = json.loads(agent.load() or "{}")
    agent.save(json.dumps(told))
    call_what_is_open(told)
    agent.save(json.dumps(told))
    if len(told) < len(agent.calls()):
        agent.say_waiting()
    else:
        agent.say_finished("\n".join(told.values()))


if __name__ == "__main__":
    serve() if "--serve" in sys.argv else main()
