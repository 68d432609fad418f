"""A server on the official SDK, with most of what the conformance suite asks for by name.

`PROGRAM` speaks stdio, and `PROGRAM PORT` HTTP.
"""

import sys
from typing import Annotated

import mcp_types as types
from mcp.server.mcpserver import Audio, Context, Image, MCPServer
from pydantic import BaseModel, Field

server = MCPServer("official", log_level="CRITICAL")
PICTURE = Image(data=b"picture", format="png")
NOTE = types.EmbeddedResource(
    resource=types.TextResourceContents(uri="test://note", mime_type="text/plain", text="A note.")
)


class Person(BaseModel):
    name: str = "reviewer-1"


class Receipt(BaseModel):
    paid: int
    to: str


WHO = types.ElicitRequest(
    params=types.ElicitRequestFormParams(
        message="Who are you?", requested_schema=Person.model_json_schema()
    )
)
GUESS = types.CreateMessageRequest(
    params=types.CreateMessageRequestParams(
        messages=[types.SamplingMessage(role="user", content=types.TextContent(text="Guess."))],
        max_tokens=10,
    )
)
ROOTS = types.ListRootsRequest()


@server.tool()
def pay(
    amount: int, region: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Region"})]
) -> Receipt:
    """Pay an amount into a region."""
    return Receipt(paid=amount, to=region)


def giving(name, content):
    server.add_tool(lambda: content, name, description="Gives fixed content.")


def asking(name, *rounds):
    """A tool that needs each round's inputs. Its state counts the rounds."""

    def tool(context: Context) -> str | types.InputRequiredResult:
        done = int(context.request_state or 0)
        done += rounds[done].keys() <= (context.input_responses or {}).keys()
        if done == len(rounds):
            return "Thank you: state-ok."
        return types.InputRequiredResult(input_requests=rounds[done], request_state=str(done))

    server.add_tool(tool, f"test_input_required_result_{name}", description="Asks for input.")


giving("test_simple_text", "Some text.")
giving("test_image_content", PICTURE)
giving("test_audio_content", Audio(data=b"sound", format="wav"))
giving("test_embedded_resource", NOTE)
giving("test_multiple_content_types", ["Some text.", PICTURE, NOTE])
asking("elicitation", {"user_name": WHO})
asking("sampling", {"capital_question": GUESS})
asking("list_roots", {"client_roots": ROOTS})
asking("request_state", {"confirm": WHO})
asking("tampered_state", {"confirm": WHO})
asking("capabilities", {"guess": GUESS})
asking("multiple_inputs", {"user_name": WHO, "greeting": GUESS, "client_roots": ROOTS})
asking("multi_round", {"step1": WHO}, {"step2": WHO})


@server.tool(description="Fails.")
def test_error_handling() -> str:
    raise ValueError("It always fails.")


@server.tool(description="Shows progress.")
async def test_tool_with_progress(context: Context) -> str:
    for step in (0, 50, 100):
        await context.report_progress(step, 100)
    return "Done."


@server.tool(description="Asks the client's model.")
async def test_sampling(prompt: str, context: Context) -> str:
    sampled = await context.session.create_message(
        GUESS.params.messages, max_tokens=10, related_request_id=context.request_id
    )
    return f"{prompt}: {sampled.content}"


@server.tool(description="Asks the user.")
async def test_elicitation(message: str, context: Context) -> str:
    return str(await context.elicit(message, Person))


server.resource("test://static-text", name="text", description="Text.")(lambda: "Some text.")
server.resource("test://static-binary", name="bytes", mime_type="image/png")(lambda: b"picture")
server.resource("test://template/{id}/data", name="by id")(lambda id: f"The data of {id}.")
server.prompt("test_simple_prompt", description="Plain.")(lambda: "A prompt.")
server.prompt("test_prompt_with_arguments", description="Two.")(lambda arg1, arg2: arg1 + arg2)


@server.completion()
async def complete(reference, argument, context):
    return types.Completion(values=[])


if __name__ == "__main__":
    server.run("streamable-http", port=int(sys.argv[1])) if sys.argv[1:] else server.run()
