"""`waypost-ask`: ask a person from a shell script, and exit with 0 only if they approve."""

import json
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace, RawDescriptionHelpFormatter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from waypost_client.clients import PATIENCE, Client
from waypost_client.errors import StillWaiting, WaypostError

APPROVED, NOT_APPROVED, FAILED, STILL_PENDING, INTERRUPTED = 0, 1, 2, 3, 130

_ABOUT = """\
Ask for an approval, wait, and print the decision as JSON. Running it again with the same key goes
on waiting for the same approval. It reads WAYPOST_URL and WAYPOST_TOKEN.

Exit status: 0 approved; 1 any other decision; 2 an error; 3 still pending at --timeout.

Never use it as a coding agent's hook: agents go on after a status of 1. Use waypost-hook."""
_PASSED_ON = {
    "context": "Markdown that explains the request.",
    "policy": "The name of a policy.",
    "deadline": "Such as 4h, in place of the policy's.",
    "requested_by": "The username or email of the person who asks. They cannot vote.",
    "run": "Your id for the job that waits.",
}


def main(arguments: Sequence[str] | None = None) -> int:
    options = _options(sys.argv[1:] if arguments is None else arguments)
    try:
        return _ask(options)
    except WaypostError as error:
        print(f"waypost-ask: {error}", file=sys.stderr)
        return STILL_PENDING if isinstance(error, StillWaiting) else FAILED
    except KeyboardInterrupt:
        return INTERRUPTED


def _options(arguments: Sequence[str]) -> Namespace:
    try:
        return _parser().parse_args(arguments)
    except SystemExit:
        # argparse exits with 0 after its help, which a title such as "-h" would pass off as a yes.
        if len(arguments) > 1:
            raise SystemExit(FAILED) from None
        raise


def _ask(options: Namespace) -> int:
    fields: dict[str, Any] = {name: getattr(options, name) for name in _PASSED_ON}
    fields |= {"attachments": options.attach, "subjects": options.subject}
    if options.draft is not None or options.data is not None:
        fields["draft"] = {"text": options.draft, "format": options.format, "data": options.data}
    token = _google_tokens(options.url) if options.google else None
    patience = PATIENCE if options.timeout is None else min(options.timeout, PATIENCE)
    with Client(options.url, token, patience=patience) as waypost:
        approval = waypost.register(options.title, key=options.key, **fields)
        if approval.decision is None:
            print(*approval.warnings, f"Waiting at {approval.url}", sep="\n", file=sys.stderr)
        decision = waypost.wait(approval, timeout=options.timeout)
        print(json.dumps(decision.raw))
        # Not the comment: a CI system would obey a line of it that looks like its own command.
        print(f"{decision.outcome} {decision.byline}", file=sys.stderr)
        waypost.ack(decision)
    return APPROVED if decision else NOT_APPROVED


def _google_tokens(url: str | None) -> Any:
    try:
        from waypost_client.google import IdTokens
    except ImportError:
        raise WaypostError(
            "--google needs a library: pip install 'google-auth[requests]'"
        ) from None
    return IdTokens(url)


def _parser() -> ArgumentParser:
    parser = ArgumentParser(
        "waypost-ask", description=_ABOUT, formatter_class=RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("title")
    add("--key", required=True, help="Names this request, such as deploy/COMMIT.")
    text = parser.add_mutually_exclusive_group()
    text.add_argument("--draft", help="The text to decide on.")
    text.add_argument(
        "--draft-file", dest="draft", type=_text_of, metavar="FILE", help="UTF-8; - is stdin."
    )
    add("--format", help="Of the text: markdown, plain or diff.")
    add("--data", type=_json, help="JSON to show as fields.")
    add("--attach", action="append", metavar="PATH", help="A file to show. Repeat it for more.")
    add("--subject", action="append", help="Whom it is about, for erasure. Repeat it for more.")
    for name, about in _PASSED_ON.items():
        add(f"--{name.replace('_', '-')}", help=about)
    add("--timeout", type=_seconds, metavar="SECONDS", help="Stop waiting. The approval stays.")
    add("--url", help="In place of WAYPOST_URL.")
    add("--google", action="store_true", help="Send a Google ID token in place of WAYPOST_TOKEN.")
    return parser


def _text_of(name: str) -> str:
    try:
        content = sys.stdin.buffer.read() if name == "-" else Path(name).read_bytes()
        text = content.decode("utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise ArgumentTypeError(f"cannot read {name} as UTF-8 text: {error}") from None
    # Most likely the command before it in the pipeline failed.
    if not text.strip():
        raise ArgumentTypeError(f"{name} is empty, so there would be nothing to decide on")
    return text


def _json(text: str) -> Any:
    try:
        value = json.loads(text)
        json.dumps(value, allow_nan=False)
    except (ValueError, RecursionError) as error:
        raise ArgumentTypeError(f"not JSON: {error}") from None
    return value


def _seconds(text: str) -> int:
    if not text.strip().isdecimal():
        raise ArgumentTypeError(f"must be a whole number of seconds, not {text!r}")
    return int(text)


if __name__ == "__main__":
    sys.exit(main())
