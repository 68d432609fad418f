"""Draws a photo, or a PDF's pages, as new WebP images. Only the decoder's process imports it."""

import io
import math
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from typing import IO, Any

from PIL import Image, ImageCms, ImageOps

from approvals.files.previews import Limits, NoPreview, Problem

FORMATS = ("JPEG", "PNG", "WEBP", "GIF")
# An area, not a side, so that a long receipt stays wide enough to read.
PHOTO_PIXELS = 6_000_000
PAGE_PIXELS = 4_000_000  # A4 at 200 dots an inch.
SHORTEST_SIDE = 1000  # A very long picture gets more pixels, to keep this.
LONGEST_SIDE = 16_000  # WebP ends at 16,383.
QUALITY = 85
# What is transparent shows squares, in the first of these greys that hides least of the picture.
BACKDROP_GREYS = (247, 170, 85)
SIMILAR_GREYS = 48
SQUARE_SIDE = 16

# `Limits.pixels` takes its place, and counts a JPEG at the size at which it is decoded.
Image.MAX_IMAGE_PIXELS = None


@dataclass(frozen=True)
class Page:
    webp: bytes
    size: tuple[int, int]
    out_of: int


def of_photo(content: IO[bytes], limits: Limits) -> Iterator[Page]:
    with _blaming_the_file():
        photo = _opened(content)
        scale = min(1, _scale(photo.width, photo.height, PHOTO_PIXELS))
        size = (max(1, int(photo.width * scale)), max(1, int(photo.height * scale)))
        # A progressive JPEG is held whole, in about half the memory of its pixels.
        held = photo.width * photo.height // 2 if photo.info.get("progressive") else 0
        photo.draft(None, size)
        if max(held, photo.width * photo.height) > limits.pixels:
            raise NoPreview(Problem.TOO_MANY_PIXELS)
        # A phone's further pictures in a JPEG are depth maps and thumbnails, not frames.
        frames = 1 if photo.format == "MPO" else getattr(photo, "n_frames", 1)
        photo.load()
        photo = _in_plain_mode(photo)
        photo = photo.resize(size, Image.Resampling.LANCZOS)
        # Damaged metadata is no reason to hide a good picture.
        with suppress(Exception):
            ImageOps.exif_transpose(photo, in_place=True)
        yield _encoded(_flattened(photo), frames)


def of_pdf(content: IO[bytes], limits: Limits) -> Iterator[Page]:
    import pypdfium2 as pdfium

    with _blaming_the_file():
        try:
            document = pdfium.PdfDocument(content)
        except pdfium.PdfiumError as error:
            if error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY):
                raise NoPreview(Problem.ENCRYPTED) from error
            raise
        document.init_forms()
        for index in range(min(len(document), limits.pages)):
            with closing(document[index]) as page:
                if _largest_photo(page) > limits.pixels:
                    raise NoPreview(Problem.TOO_MANY_PIXELS)
                width, height = page.get_size()
                bitmap = page.render(scale=_scale(width, height, PAGE_PIXELS))
                yield _encoded(bitmap.to_pil(), len(document))


def _opened(content: IO[bytes]) -> Image.Image:
    try:
        return Image.open(content, formats=FORMATS)
    except OSError as error:
        # WebP takes its memory before it tells its size, and has one error for both causes.
        if "could not create decoder" in str(error):
            raise NoPreview(Problem.DAMAGED_OR_TOO_LARGE) from error
        raise


def _largest_photo(page: Any) -> int:
    """In pixels. PDFium silently leaves a photo out of the page if it gets no memory for it."""
    from pypdfium2.raw import FPDF_PAGEOBJ_IMAGE

    images = page.get_objects(filter=[FPDF_PAGEOBJ_IMAGE])
    photos = (image for image in images if {"DCTDecode", "JPXDecode"} & set(image.get_filters()))
    return max((math.prod(photo.get_px_size()) for photo in photos), default=0)


@contextmanager
def _blaming_the_file() -> Iterator[None]:
    """Decoders raise errors of every class for a bad file."""
    try:
        yield
    except NoPreview:
        raise
    except MemoryError as error:
        raise NoPreview(Problem.TOO_MUCH_MEMORY) from error
    except Exception as error:
        raise NoPreview(Problem.DAMAGED) from error


def _scale(width: float, height: float, pixels: int) -> float:
    scale = max(math.sqrt(pixels / (width * height)), SHORTEST_SIDE / min(width, height))
    return min(scale, LONGEST_SIDE / max(width, height))


def _in_plain_mode(photo: Image.Image) -> Image.Image:
    """With 8 bits a channel, no palette, and any transparency as a channel."""
    if photo.mode.startswith("I"):
        # Converting alone would make all but the darkest greys white.
        return photo.point(lambda value: value / 257).convert("L")
    is_grey = photo.mode in ("1", "L", "LA")
    if photo.has_transparency_data:
        mode = "LA" if is_grey else "RGBA"
    else:
        mode = "L" if is_grey else "CMYK" if photo.mode == "CMYK" else "RGB"
    return photo if photo.mode == mode else photo.convert(mode)


def _flattened(photo: Image.Image) -> Image.Image:
    if photo.mode not in ("LA", "RGBA"):
        return _in_srgb(photo)
    colours = _in_srgb(photo.convert(photo.mode.removesuffix("A")))
    alpha = photo.getchannel("A")
    counts = colours.convert("L").histogram(mask=alpha.point(lambda value: 255 * (value > 32)))
    grey = min(BACKDROP_GREYS, key=lambda it: sum(counts[it - SIMILAR_GREYS : it + SIMILAR_GREYS]))
    return Image.composite(colours, _squares(*photo.size, grey), alpha)


def _in_srgb(photo: Image.Image) -> Image.Image:
    if profile := photo.info.get("icc_profile"):
        # Browsers too ignore a profile that is damaged or does not fit.
        with suppress(ImageCms.PyCMSError):
            srgb = ImageCms.createProfile("sRGB")
            photo = (
                ImageCms.profileToProfile(photo, io.BytesIO(profile), srgb, outputMode="RGB")
                or photo
            )
    return photo.convert("RGB")


def _squares(width: int, height: int, grey: int) -> Image.Image:
    columns, rows = width // SQUARE_SIDE + 1, height // SQUARE_SIDE + 1
    greys = bytes(grey + (8, -8)[(x + y) % 2] for y in range(rows) for x in range(columns))
    board = Image.frombytes("L", (columns, rows), greys)
    board = board.resize((columns * SQUARE_SIDE, rows * SQUARE_SIDE), Image.Resampling.NEAREST)
    return board.crop((0, 0, width, height)).convert("RGB")


def _encoded(picture: Image.Image, out_of: int) -> Page:
    picture.info.clear()
    webp = io.BytesIO()
    picture.save(webp, "WEBP", quality=QUALITY, method=2)
    return Page(webp.getvalue(), picture.size, out_of)
