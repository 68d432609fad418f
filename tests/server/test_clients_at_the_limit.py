"""Each client hears the 413 that comes while it is still sending, and does not try again."""

import asyncio
import json
import subprocess

import pytest
from waypost_client import AsyncClient, Client, Invalid

from approvals.file_limits import LARGEST_FILE
from approvals.files import uploads
from approvals.models import File
from tests.support.node import TYPESCRIPT, node_for

UPLOAD = """
import { Client } from "./src/index.ts";
const [url, token, path] = process.argv.slice(1);
const client = new Client({ url, token, patienceSeconds: 0 });
const { name, status, errors } = await client.upload(path).catch((error) => error);
console.log(JSON.stringify([name, status, errors]));
"""


def in_python(url, token, path):
    with Client(url, token, patience=0) as client, pytest.raises(Invalid) as raised:
        client.upload(path)
    return "Invalid", raised.value.status, raised.value.errors


def in_asyncio(url, token, path):
    async def upload():
        async with AsyncClient(url, token, patience=0) as client:
            await client.upload(path)

    with pytest.raises(Invalid) as raised:
        asyncio.run(upload())
    return "Invalid", raised.value.status, raised.value.errors


def in_node(*arguments):
    command = [node_for(TYPESCRIPT), "--input-type=module", "--eval", UPLOAD, "--", *arguments]
    return json.loads(subprocess.check_output(command, cwd=TYPESCRIPT, timeout=60))


@pytest.mark.parametrize("upload", [in_python, in_asyncio, in_node])
def test_a_service_without_room_is_told_which_file_and_why(serve, shop, tmp_path, upload):
    shop.upload("earlier.txt", b"Never attached.")
    File.objects.update(size=uploads.LARGEST_UNATTACHED)
    (path := tmp_path / "scan.bin").write_bytes(bytes(LARGEST_FILE))

    name, status, errors = upload(serve().url, shop.token, path)

    assert (name, status, File.objects.count()) == ("Invalid", 413, 1)
    assert "scan.bin" in errors["/attachments"]
    assert "1 GB of files that no approval names" in errors["/attachments"]
