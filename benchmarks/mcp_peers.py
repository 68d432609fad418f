"""An MCP server on the official SDK. With the argument `proxy`, fastmcp's proxy in front of one."""

import sys

SERVER = [sys.executable, "-m", "benchmarks.mcp_peers"]
PROXY = [*SERVER, "proxy"]


def serve() -> None:
    from mcp.server import MCPServer

    server = MCPServer("bench", log_level="WARNING")

    def echo(number: int) -> str:
        return str(number)

    # One name for each thing that the gateway may do with a call.
    for name in ("passed", "routine", "held"):
        server.add_tool(echo, name, structured_output=False)

    @server.tool(structured_output=False)
    def large(number: int) -> str:
        return text_of(number)

    server.run()


def proxy() -> None:
    from fastmcp.client.transports import StdioTransport
    from fastmcp.server import create_proxy

    create_proxy(StdioTransport(SERVER[0], SERVER[1:])).run(show_banner=False, log_level="ERROR")


def text_of(size: int) -> str:
    return ("0123456789" * (size // 10 + 1))[:size]


if __name__ == "__main__":
    proxy() if sys.argv[1:] == ["proxy"] else serve()
