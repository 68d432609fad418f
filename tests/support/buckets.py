"""Stand-ins for S3 and Google Cloud Storage on loopback, and a folder with the same handles.

The handles go past Waypost's back ends, as an operator with a console would.
"""

import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from uuid import uuid4

import requests

from tests.support.installation import free_port
from tests.support.waiting import until

# Processes of their own, so that what they hold is not counted as Waypost's memory.
_COMMANDS = {
    "s3": "moto.server -H 127.0.0.1 -p {port}",
    "gs": "gcp_storage_emulator start --host 127.0.0.1 --port {port} --in-memory",
}


@contextmanager
def stand_in(scheme, folder):
    """Gives its origin."""
    port = free_port()
    command = [sys.executable, "-m", *_COMMANDS[scheme].format(port=port).split()]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}

    def listens():
        assert process.poll() is None, command
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    with subprocess.Popen(command, cwd=folder, **quiet) as process:
        try:
            until(listens, 60)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()


def environment(origin):
    """Sends both libraries to this origin."""
    return {
        "AWS_ENDPOINT_URL": origin,
        "AWS_ACCESS_KEY_ID": "only-for-tests",
        "AWS_SECRET_ACCESS_KEY": "only-for-tests",
        "STORAGE_EMULATOR_HOST": origin,
    }


class Folder:
    environment = {}

    def __init__(self, path):
        self.path, self.url = path, f"{path}/kept/here"

    def names(self):
        found = self.path.rglob("*")
        return {str(each.relative_to(self.path)) for each in found if each.is_file()}

    def put(self, name, content):
        (self.path / name).write_bytes(content)

    def remove(self, name):
        (self.path / name).unlink()


class S3:
    def __init__(self, origin):
        import boto3

        self.name, self.environment = uuid4().hex, environment(origin)
        self.url = f"s3://{self.name}/kept/here"
        self.bucket = boto3.resource(
            "s3", endpoint_url=origin, aws_access_key_id="a", aws_secret_access_key="b"
        ).create_bucket(Bucket=self.name)

    def names(self):
        return {each.key for each in self.bucket.objects.all()}

    def put(self, name, content):
        self.bucket.put_object(Key=name, Body=content)

    def remove(self, name):
        self.bucket.Object(name).delete()

    def type_and_readers(self, name):
        stored = self.bucket.Object(name)
        grantees = [grant["Grantee"] for grant in stored.Acl().grants]
        return stored.content_type, [each["URI"] for each in grantees if "URI" in each]


class Google:
    def __init__(self, origin):
        self.name, self.environment = uuid4().hex, environment(origin)
        self.url = f"gs://{self.name}/kept/here"
        self._objects = f"{origin}/storage/v1/b/{self.name}/o"
        self._call("POST", f"{origin}/storage/v1/b", json={"name": self.name})

    def names(self):
        return {each["name"] for each in self._call("GET", self._objects).json().get("items", [])}

    def put(self, name, content):
        url = self._objects.replace("/storage/", "/upload/storage/")
        sent = {"params": {"uploadType": "media", "name": name}, "data": content}
        self._call("POST", url, headers={"Content-Type": "text/plain"}, **sent)

    def remove(self, name):
        self._call("DELETE", f"{self._objects}/{name}")

    def type_and_readers(self, name):
        stored = self._call("GET", f"{self._objects}/{name}").json()
        entities = [each["entity"] for each in stored.get("acl") or []]
        return stored["contentType"], [each for each in entities if each.startswith("all")]

    def _call(self, method, url, **options):
        answer = requests.request(method, url, timeout=30, **options)
        answer.raise_for_status()
        return answer
