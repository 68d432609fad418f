"""`waypost-verify`: check evidence or a receipt offline, and say what it proves."""

import sys
from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from io import TextIOWrapper
from pathlib import Path
from typing import Any

from waypost_client import exact
from waypost_client.errors import WaypostError
from waypost_client.proof import summaries
from waypost_client.proof.evidence import verify_evidence
from waypost_client.proof.receipts import has_expired, read_receipt, signed_draft
from waypost_client.proof.texts import text_of
from waypost_client.records import Json

PASSED, FAILED, INTERRUPTED = 0, 1, 130
# Evidence has up to 24 MB of content, which escapes and UTF-16 can make several times as long.
LARGEST_MB = 256

_ABOUT = f"""\
Check an approval's evidence or its receipt, and print what it proves. It calls no server.
Either file may be - for stdin, and may have up to {LARGEST_MB} MB.

Exit status: 0 for genuine evidence, whatever its outcome, and for a genuine receipt that is
approved and has not expired. Otherwise 1, and the first line says why.

It is for people. A program that acts on a receipt must compare the data: use verify_receipt."""


def main(arguments: Sequence[str] | None = None) -> int:
    options = _options(sys.argv[1:] if arguments is None else arguments)
    try:
        status, lines = _verify(options.file, options.keys)
    except WaypostError as error:
        print(f"Not verified. {summaries.escaped(str(error))}", file=sys.stderr)
        return FAILED
    except KeyboardInterrupt:
        return INTERRUPTED
    if isinstance(sys.stdout, TextIOWrapper):
        # On Windows, output that goes to a file has a code page without most letters.
        sys.stdout.reconfigure(errors="backslashreplace")
    # Such as `head`, which has read enough.
    with suppress(BrokenPipeError):
        print("\n".join(lines), flush=True)
    return status


def _options(arguments: Sequence[str]) -> Namespace:
    parser = ArgumentParser(
        "waypost-verify", description=_ABOUT, formatter_class=RawDescriptionHelpFormatter
    )
    parser.add_argument("file", metavar="FILE", help="Evidence, or a receipt: bare or as JSON.")
    parser.add_argument(
        "--keys", required=True, metavar="FILE", help="A copy of Waypost's /.well-known/jwks.json."
    )
    try:
        return parser.parse_args(arguments)
    except SystemExit as stop:
        # argparse exits with 0 after its help, which a file named "-h" would pass off as genuine.
        raise SystemExit(FAILED if stop.code or len(arguments) > 1 else PASSED) from None


def _verify(file: str, keys_file: str) -> tuple[int, list[str]]:
    if file == keys_file == "-":
        raise WaypostError("Only one of the two files can be stdin.")
    given, keys = _read(file), _read(keys_file)
    if _has(given, "keys") and not _has(given, "format"):
        raise WaypostError(
            f"{file} is a set of keys. Give it after --keys, and the evidence or the receipt first."
        )
    if not _has(keys, "keys"):
        raise WaypostError(f"{keys_file} is not a set of keys, as /.well-known/jwks.json gives.")
    if _has(given, "format"):
        return PASSED, list(summaries.of_evidence(verify_evidence(given, keys=keys)))
    if _has(given, "receipt"):
        return _receipt(read_receipt(given["receipt"], keys), given)
    # The base64 of '{"', with which every JWS begins.
    if isinstance(given, str) and given.startswith("ey"):
        return _receipt(read_receipt(given, keys), {})
    if _has(given, "detail"):
        raise WaypostError(f"{file} holds an error from the API: {given['detail']!r:.300}")
    if isinstance(given, str) and given.startswith("waypost/"):
        raise WaypostError(f"{file} is a seal. Check it with `waypost verifyaudit --seal`.")
    raise WaypostError(f"{file} is neither evidence nor a receipt.")


def _receipt(claims: Json, envelope: Json) -> tuple[int, list[str]]:
    if claims["approved"] is not True:
        status, verdict = FAILED, "is genuine, but it is NOT an approval."
    elif has_expired(claims):
        status, verdict = FAILED, "is genuine, and was an approval, but it has EXPIRED."
    else:
        status, verdict = PASSED, "is genuine, and is an approval."
    if envelope.keys() - {"receipt", "draft_json"}:
        raise WaypostError("The file has a field beside the receipt that nothing proves.")
    if (beside := envelope.get("draft_json")) is not None:
        claims = {**claims, "draft_json": signed_draft(claims, beside)}
    return status, [f"This receipt {verdict}", "", *summaries.of_receipt(claims)]


def _read(name: str) -> Any:
    """Its JSON, or its text if it does not begin as JSON does."""
    try:
        with nullcontext(sys.stdin.buffer) if name == "-" else Path(name).open("rb") as file:
            content = file.read(LARGEST_MB * 1024 * 1024 + 1)
        if len(content) > LARGEST_MB * 1024 * 1024:
            raise WaypostError(f"{name} is over {LARGEST_MB} MB, which is the limit.")
        if not (text := text_of(content)):
            raise WaypostError(f"{name} is empty.")
        return exact.loads(text) if text[0] in '{"' else text
    except OSError as error:
        raise WaypostError(f"{name} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise WaypostError(f"{name} is not text in UTF-8 or UTF-16.") from None
    except ValueError as error:
        raise WaypostError(f"{name} is not valid JSON. {error}") from None


def _has(parsed: Any, field: str) -> bool:
    return isinstance(parsed, dict) and field in parsed


if __name__ == "__main__":
    sys.exit(main())
