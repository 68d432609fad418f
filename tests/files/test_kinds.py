import gzip
import io
import random

import pytest

from approvals.files import kinds
from approvals.files.texts import HEAD_BYTES
from tests.support import files

SVG = '<svg xmlns="http://www.w3.org/2000/svg"><script>alert(1)</script></svg>'
TABLES = {
    "commas": "item,price\nKettle,12.50\n",
    "tabs": "item\tprice\nKettle\t12.50\n",
    "semicolons": "item;price\r\nKettle;12,50\r\n",
    "a hint for Excel": "sep=;\r\nitem;price\r\n",
    "typed with spaces": "item, price\nKettle, 12.50\nToaster, 30\n",
    "a title": "Refunds\n\nitem,price\nKettle,12.50\n",
    "a cell of two lines": 'item,note\nKettle,"It leaks,\nbadly"\n',
    "JSON in a cell": 'id,data\n1,"{""a"": 1, ""b"": [2]}"\n2,"{}"\n',
    "a word like a signature": "GIFT,price\nKettle,12.50\n",
    "rows without their last cells": "a,b,c,d\n1,2\n1,2,3\n1,2,3,4\n5,6,7\n",
}
TEXTS = {
    "nothing": "",
    "BM": "BMW sent the wrong part.",
    "MZ": "MZ-4711 is the order.",
    "a mention of a PDF": "It begins with %PDF-1.4, I think.",
    "prose": "Hello, I want a refund.\nThe kettle leaks, and it is new.\n",
    "short prose": "Hello, world\nThanks, Customer\n",
    "an address": "Dear shop,\nplease refund me.\nRegards,\nCustomer\n",
    "JSON": '{\n  "a": 1,\n  "b": 2,\n  "c": 3,\n  "d": 4\n}\n',
    "JSON lines": '{"a":1,"b":2}\n{"a":3,"b":4}\n',
    "JSON lists": "[\n[1,2],\n[3,4],\n[5,6],\n[7,8]\n]\n",
    "statements": "int a = 1;\nint b = 2;\nreturn a;\n",
    "calls": "add(1,2)\nadd(3,4)\n",
    "assignments": "a, b = 1, 2\nc, d = 3, 4\n",
    "imports": "from a import b, c\nfrom d import e, f\nfrom g import h, i\n",
    "indented code": "all:\n\techo a\n\techo b\n\techo c\n",
    "a log with levels": "<info> started\n<warn> slow\n",
    "a chat": "<a> hello\n<b> hi\n",
    "a log with times": "2026-01-02 10:00:00,123 INFO up\n2026-01-02 10:00:01,456 INFO down\n",
    "a log with colours": "\x1b[31merror\x1b[0m in step 2\n",
}
MARKUP = {
    SVG: "image/svg+xml",
    f'\n\n<?xml version="1.0"?>\n<!-- A logo -->\n{SVG}': "image/svg+xml",
    f'<!DOCTYPE svg PUBLIC "-//W3C//DTD SVG 1.1//EN" "svg11.dtd">{SVG}': "image/svg+xml",
    "<!DOCTYPE html><title>Hello</title>": "text/html",
    "<!-- Saved -->\n<HTML><body>Hello": "text/html",
    "<script>alert(1)</script>": "text/html",
    "<p>Hello</p>\n<p>Bye": "text/html",
    '<?xml version="1.0"?><invoice/>': "application/xml",
    "<invoice>\n<total>12</total>\n</invoice>\n": "application/xml",
    "<invoice>" + "<line>12</line>" * 5000 + "</invoice>": "application/xml",
}


def type_of(data):
    return kinds.type_of(io.BytesIO(data))


def test_photos_and_pdfs_are_known_by_their_bytes():
    frames = {"save_all": True, "append_images": [files.quarters().rotate(180)]}
    for format in ("JPEG", "PNG", "WEBP", "GIF"):
        assert type_of(files.photo(format=format)) == f"image/{format.lower()}"
    assert type_of(files.photo(format="PNG", **frames)) == "image/png"
    assert type_of(files.photo(format="MPO", **frames)) == "image/jpeg"
    assert files.pdf().isascii()
    assert type_of(files.pdf()) == type_of(b"\r\n" + files.encrypted_pdf()) == "application/pdf"


def test_other_binaries_are_only_downloads():
    others = {
        files.photo(format="BMP"): "image/bmp",
        files.photo(format="TIFF"): "image/tiff",
        gzip.compress(b"Hello"): "application/gzip",
        rb"{\rtf1 Hello}": "application/rtf",
        b"P*M\x18\0\0\0\0" * 9000: "application/octet-stream",
        bytes(100): "application/octet-stream",
        random.Random(1).randbytes(100_000): "application/octet-stream",
    }
    for data, expected in others.items():
        assert type_of(data) == expected
        assert not kinds.has_preview(expected)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_tables_texts_and_markup_are_told_apart(encoding):
    def types(texts):
        return {name: type_of(text.encode(encoding)) for name, text in texts.items()}

    assert types(TABLES) == dict.fromkeys(TABLES, "text/csv")
    assert types(TEXTS) == dict.fromkeys(TEXTS, "text/plain")
    assert [type_of(text.encode(encoding)) for text in MARKUP] == list(MARKUP.values())
    assert not any(kinds.has_preview(type) for type in MARKUP.values())


def test_only_the_head_is_read_and_the_file_is_left_at_its_start():
    class Counted(io.BytesIO):
        furthest = 0

        def read(self, size=-1):
            data = super().read(size)
            self.furthest = max(self.furthest, self.tell())
            return data

    content = Counted(b"a,b\n" * 1_000_000)
    content.seek(0, io.SEEK_END)
    assert kinds.type_of(content) == "text/csv"
    assert (content.furthest, content.tell()) == (HEAD_BYTES + 1, 0)
