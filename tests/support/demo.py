"""What a running `waypost demo` has printed, and has written in the file that it names."""

import re
import shlex
from pathlib import Path

from tests.support.api import Api


def password(demo):
    return re.search(r"Password: (\S+)", demo.log("web"))[1]


def more(demo):
    return Path(re.search(r"^\S+/more\.txt$", demo.log("web"), re.M)[0]).read_text()


def curl_line(demo):
    """Its service, and its body."""
    _, url, _, header, _, body = shlex.split(re.search("^curl .*", more(demo), re.M)[0])
    return Api(header.split()[-1], url.removesuffix("/api/v1/approvals")), body
