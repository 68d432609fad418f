"""Agents of Pydantic AI and OpenAI Agents, with a scripted model.

A script has a list of calls for each turn, and a call is a tool's name and its arguments. Every
message starts the script anew. At its end the model answers with all that tools have told it since
that message. Each framework is imported only when it is used.
"""

import json


def _as_json(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def pydantic_model(*script):
    import pydantic_ai
    from pydantic_ai.models.function import FunctionModel

    def answer(messages, _):
        turn, told = 0, []
        for message in messages:
            turn += message.kind == "response"
            for part in message.parts:
                if part.part_kind == "user-prompt":
                    turn, told = 0, []
                elif part.part_kind == "tool-return":
                    told.append(part.model_response_str())
        if turn >= len(script):
            return pydantic_ai.ModelResponse([pydantic_ai.TextPart("\n".join(told) or "Nothing.")])
        # As with some real models, each turn has the same ids.
        calls = [
            pydantic_ai.ToolCallPart(tool, _as_json(arguments), f"call-{index}")
            for index, (tool, arguments) in enumerate(script[turn])
        ]
        return pydantic_ai.ModelResponse(calls)

    return FunctionModel(answer)


def openai_model(*script):
    from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call

    def answer(request):
        told = []
        for item in request.input:
            if item.get("role") == "user":
                told = []
            elif item.get("type") == "function_call_output":
                told.append(str(item["output"]))
        answered = 0
        for turn in script:
            if answered >= len(told):
                # This library takes a repeated id for a call that it has already run.
                return [
                    function_call(
                        tool, _as_json(arguments), call_id=f"{len(request.input)}-{index}"
                    )
                    for index, (tool, arguments) in enumerate(turn)
                ]
            answered += len(turn)
        return [assistant_message("\n".join(told) or "Nothing.")]

    return ScriptedModel([ModelStep.respond(answer)] * 100)
