"""What is drawn. These tests draw in their own process, which is quicker than a decoder's."""

import io
from dataclasses import replace

import pytest
from PIL import Image, ImageCms

from approvals.files import pictures
from approvals.files.previews import LIMITS, NoPreview, Problem
from tests.support import files
from tests.support.files import BLUE, CORNERS, GREEN, RED, YELLOW

WHITE, BLACK = (255, 255, 255), (0, 0, 0)


def drawn(data, **limits):
    draw = pictures.of_pdf if data.startswith(b"%PDF") else pictures.of_photo
    return list(draw(io.BytesIO(data), replace(LIMITS, **limits)))


def shown(data):
    [page] = drawn(data)
    image = Image.open(io.BytesIO(page.webp))
    assert (image.format, image.mode, image.size) == ("WEBP", "RGB", page.size)
    return image


def problem_of(data, **limits):
    with pytest.raises(NoPreview) as refusal:
        drawn(data, **limits)
    return refusal.value.problem


def corners(image):
    places = [(1, 1), (7, 1), (1, 7), (7, 7)]
    return [image.getpixel((image.width * x // 8, image.height * y // 8)) for x, y in places]


def about(colours):
    return [pytest.approx(colour, abs=8) for colour in colours]


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP"])
def test_a_photo_is_the_right_way_up_and_not_enlarged(format):
    for orientation in range(1, 9):
        image = shown(files.photo((120, 80), format, orientation))
        assert (image.size, corners(image)) == ((120, 80), about(CORNERS))


def test_no_metadata_is_kept_and_damaged_metadata_does_no_harm():
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    photo = files.photo(orientation=6, comment="Home", xmp=b"<x>Home</x>", icc_profile=profile)
    assert not {"exif", "xmp", "comment", "icc_profile"} & set(shown(photo).info)
    damaged = files.photo(format="PNG", exif=b"Exif\0\0nonsense", icc_profile=b"nonsense")
    assert corners(shown(damaged)) == about(CORNERS)


def test_colours_are_right_in_every_mode():
    for mode, format in (("CMYK", "JPEG"), ("P", "GIF"), ("P", "PNG"), ("RGBA", "PNG")):
        image = files.quarters().convert(mode, palette=Image.Palette.ADAPTIVE)
        assert corners(shown(files.saved(image, format))) == about(CORNERS)
    for mode, value, grey in (("I;16", 0x8080, 128), ("L", 128, 128), ("1", 1, 255)):
        image = shown(files.saved(Image.new(mode, (40, 40), value), "PNG"))
        assert corners(image) == about([(grey,) * 3] * 4)


def test_a_colour_profile_is_applied():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"....").replace(b"bXYZ", b"rXYZ").replace(b"....", b"bXYZ")
    image = shown(files.photo(format="PNG", icc_profile=swapped))
    assert corners(image) == about([colour[::-1] for colour in CORNERS])


@pytest.mark.parametrize(("mode", "format"), [("RGBA", "PNG"), ("LA", "PNG"), ("RGBA", "GIF")])
def test_black_and_white_both_stand_out_from_what_is_transparent(mode, format):
    image = Image.new("RGBA", (80, 80))
    image.paste(BLACK, (0, 0, 40, 40))
    image.paste(WHITE, (40, 0, 80, 40))
    black, white, *behind = corners(shown(files.saved(image.convert(mode), format)))
    assert [black, white] == about([BLACK, WHITE])
    assert all(150 < channel < 200 for colour in behind for channel in colour)


def test_no_grey_disappears_in_what_is_transparent():
    for grey in range(0, 256, 15):
        image = Image.new("LA", (80, 80))
        image.paste((grey, 255), (0, 0, 40, 40))
        ink, *behind = corners(shown(files.saved(image, "PNG")))
        assert all(abs(ink[0] - colour[0]) > 35 for colour in behind)


@pytest.mark.parametrize(("format", "count"), [("GIF", 3), ("PNG", 3), ("WEBP", 3), ("MPO", 1)])
def test_an_animation_shows_its_first_frame_and_counts_the_rest(format, count):
    later = [Image.new("RGB", (120, 80), colour) for colour in (WHITE, BLACK)]
    data = files.photo(format=format, save_all=True, append_images=later)
    assert [page.out_of for page in drawn(data)] == [count]
    assert corners(shown(data)) == about(CORNERS)


def test_a_long_receipt_stays_wide_enough_to_read():
    assert shown(files.photo((800, 9000))).size == (800, 9000)
    assert shown(files.photo((100, 32_000))).size == (50, 16_000)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "GIF"])
def test_a_truncated_photo_is_damaged(format):
    data = files.saved(Image.effect_noise((200, 200), 60), format)
    assert problem_of(data[: len(data) * 3 // 4]) == Problem.DAMAGED


def test_only_the_four_formats_are_decoded():
    assert problem_of(files.photo(format="TIFF")) == Problem.DAMAGED


def test_webp_does_not_say_whether_it_is_damaged_or_too_large():
    assert problem_of(files.photo(format="WEBP")[:-20]) == Problem.DAMAGED_OR_TOO_LARGE


def test_too_many_pixels_are_refused_in_a_photo_and_in_a_pdf():
    entries = "/Subtype /Image /Width 120 /Height 80 /BitsPerComponent 8 /ColorSpace /DeviceRGB"
    scan = files.pdf_of(
        ["595 0 0 842 0 0 cm /Scan Do"],
        resources="/XObject << /Scan 4 0 R >>",
        objects=[files.stream(files.photo(), f"{entries} /Filter /DCTDecode")],
    )
    assert corners(shown(scan)) == about(CORNERS)
    assert problem_of(scan, pixels=120 * 80 - 1) == Problem.TOO_MANY_PIXELS
    assert problem_of(files.pixel_bomb()) == Problem.TOO_MANY_PIXELS


def test_a_page_has_a_fixed_size_whatever_its_own():
    for data in (files.huge_page(), files.pdf(size=(20, 20))):
        image = shown(data)
        assert image.size == pytest.approx((2000, 2000), abs=1)
        assert corners(image)[:2] == about([RED, WHITE])


def test_a_rotated_page_is_shown_rotated():
    image = shown(files.pdf(page="/Rotate 90"))
    assert image.width > image.height
    assert corners(image)[:2] == about([WHITE, RED])


def test_filled_fields_and_annotations_are_drawn():
    def rgb(colour):
        return " ".join(f"{channel / 255:.3f}" for channel in colour)

    field = f"/FT /Tx /T (total) /V (120) /DA (/F1 150 Tf {rgb(BLUE)} rg) /Rect [0 421 595 842]"
    image = shown(
        files.pdf_of(
            [f"{rgb(YELLOW)} rg 298 0 297 421 re f"],
            page="/Annots [4 0 R 5 0 R]",
            catalog="/AcroForm << /Fields [4 0 R] /DR << /Font << /F1 3 0 R >> >> >>",
            objects=[
                f"<< /Type /Annot /Subtype /Widget /F 4 {field} >>",
                f"<< /Type /Annot /Subtype /Square /F 4 /Rect [0 0 297 421] /IC [{rgb(GREEN)}] >>",
            ],
        )
    )
    assert corners(image)[2:] == about([GREEN, YELLOW])
    upper_half = image.crop((0, 0, image.width, image.height // 2)).reduce(8)
    colours = [colour for _, colour in upper_half.getcolors(100_000)]
    assert pytest.approx(BLUE, abs=8) in colours


def test_a_pdf_opens_unless_it_needs_a_password():
    assert corners(shown(files.encrypted_pdf(password="")))[0] == pytest.approx(RED, abs=8)
    assert problem_of(files.encrypted_pdf()) == Problem.ENCRYPTED
    assert problem_of(files.pdf()[:60]) == Problem.DAMAGED
