"""Draws the photos and PDFs that tests attach. Each maker returns bytes."""

import hashlib
import io
import struct
import zlib

from cryptography.hazmat.decrepit.ciphers.algorithms import ARC4
from cryptography.hazmat.primitives.ciphers import Cipher
from PIL import ExifTags, Image

RED, GREEN, BLUE, YELLOW = (220, 30, 30), (30, 160, 60), (30, 60, 220), (240, 220, 40)
# Top left, top right, bottom left, bottom right.
CORNERS = [RED, GREEN, BLUE, YELLOW]
A4 = (595, 842)

# How a camera stores an upright scene, for each EXIF orientation.
STORED_AS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}
# From the PDF standard, which fills each password up to 32 bytes with it.
PADDING = bytes.fromhex("28bf4e5e4e758a4164004e56fffa01082e2e00b6d0683e802f0ca9fe6453697a")


def saved(image, format, **options):
    content = io.BytesIO()
    image.save(content, format, **options)
    return content.getvalue()


def quarters(size=(120, 80)):
    """An image with one of `CORNERS` in each quarter."""
    colours = bytes(channel for colour in CORNERS for channel in colour)
    return Image.frombytes("RGB", (2, 2), colours).resize(size, Image.Resampling.NEAREST)


def photo(size=(120, 80), format="JPEG", orientation=1, **options):
    """Shown the right way up, it has this size and looks like `quarters`."""
    image = quarters(size)
    if orientation != 1:
        image = image.transpose(STORED_AS[orientation])
        options["exif"] = Image.Exif()
        options["exif"][ExifTags.Base.Orientation] = orientation
    return saved(image, format, **options)


def pixel_bomb(side=12_000):
    """A valid PNG of a few kilobytes, with 144 million pixels."""

    def chunk(name, data):
        return (
            struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))
        )

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 1, 0, 0, 0, 0))
    pixels = chunk(b"IDAT", zlib.compress(bytes((1 + (side + 7) // 8) * side)))
    return b"\x89PNG\r\n\x1a\n" + header + pixels + chunk(b"IEND", b"")


def pdf(pages=1, size=A4, **options):
    """Each page says its number, and has a red top left quarter."""
    width, height = size
    corner = f"{' '.join(f'{c / 255:.3f}' for c in RED)} rg 0 {height / 2} {width / 2} {height / 2}"
    label = f"0 g BT /F1 {width / 12} Tf {width / 10} {height / 4} Td"
    drawings = [f"{corner} re f {label} (Page {n + 1}) Tj ET" for n in range(pages)]
    return pdf_of(drawings, size, **options)


def encrypted_pdf(password="secret"):
    """With an empty password, it has only an owner's password, and anyone can open it."""
    return pdf(password=password)


def huge_page():
    """Five metres each way."""
    return pdf(size=(14_400, 14_400))


def pdf_of(drawings, size=A4, *, page="", catalog="", resources="", objects=(), password=None):
    """A page for each drawing. `objects` are numbered from 4; the other texts are added entries."""
    first = 4 + len(objects)
    kids = " ".join(f"{first + 2 * n} 0 R" for n in range(len(drawings)))
    key, trailer = (None, "") if password is None else _encryption(password)
    bodies = [
        f"<< /Type /Catalog /Pages 2 0 R {catalog} >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(drawings)} >>",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
        *objects,
    ]
    for drawing in drawings:
        number = len(bodies) + 2
        data = drawing.encode()
        if key:
            data = _rc4(_md5(key + number.to_bytes(3, "little") + bytes(2))[:10], data)
        bodies.append(
            f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 {size[0]} {size[1]}] {page}"
            f" /Resources << /Font << /F1 3 0 R >> {resources} >> /Contents {number} 0 R >>"
        )
        bodies.append(stream(data))
    text, places = "%PDF-1.4\n", ""
    for number, body in enumerate(bodies, start=1):
        places += f"{len(text):010} 00000 n \n"
        text += f"{number} 0 obj\n{body}\nendobj\n"
    count = len(bodies) + 1
    text += (
        f"xref\n0 {count}\n0000000000 65535 f \n{places}"
        f"trailer\n<< /Size {count} /Root 1 0 R {trailer} >>\nstartxref\n{len(text)}\n%%EOF\n"
    )
    return text.encode("latin-1")


def stream(data, entries=""):
    return f"<< /Length {len(data)} {entries} >>\nstream\n{data.decode('latin-1')}\nendstream"


def _encryption(password):
    """The key and the trailer's entries, for revision 2 of the standard security handler."""
    user, file_id, permissions = (password.encode() + PADDING)[:32], bytes(16), -64
    owner = _rc4(_md5((b"owner" + PADDING)[:32])[:5], user)
    key = _md5(user + owner + struct.pack("<i", permissions) + file_id)[:5]
    return key, (
        f"/ID [<{file_id.hex()}> <{file_id.hex()}>] /Encrypt << /Filter /Standard /V 1 /R 2"
        f" /P {permissions} /O <{owner.hex()}> /U <{_rc4(key, PADDING).hex()}> >>"
    )


def _md5(data):
    return hashlib.md5(data, usedforsecurity=False).digest()


def _rc4(key, data):
    return Cipher(ARC4(key), mode=None).encryptor().update(data)
