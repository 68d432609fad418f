"""Draws the demo's receipts and invoices, so that the repository needs no picture and no font.

Pillow's own font has no euro sign, so amounts say EUR.
"""

import io
import textwrap
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from random import Random
from typing import Self

from PIL import ExifTags, Image, ImageDraw, ImageFilter, ImageFont, ImageOps

_SHOP = "Example Coffee Supplies"
_ADDRESS = "1 Sample Street, Exampleton"
_VAT_PERCENT = 20
_RECEIPT_PRINT = (
    "Keep this receipt. Goods that arrive damaged are refunded in full, delivery included, if you "
    "tell us within 14 days. Below EUR 150.00 there is no need to send them back. A mistake at the "
    "till is refunded to the card that paid."
)
_TERMS = {
    "1. Payment": "Prices include VAT. The goods are yours once they are paid for in full.",
    "2. Delivery": "We deliver within three working days. The risk is ours until the parcel is "
    "handed over, so please open it on the day that it arrives.",
    "3. Damage in transit": "Tell us within 14 days of delivery, with your receipt. We then "
    "refund the price and the delivery charge. Goods below EUR 150.00 need not be sent back.",
    "4. Change of mind": "Unused goods may be returned within 30 days. The delivery charge is not "
    "refunded. Opened coffee cannot be returned.",
    "5. Warranty": "Machines and grinders are covered for two years. Burrs, seals and filters wear "
    "with use, and are not covered.",
    "6. Refunds": "A refund goes to the card that paid, within five working days of its approval. "
    "It is never more than the total of this invoice.",
}
_INK, _GREY, _BROWN, _CREAM = "#26242a", "#6b6870", "#6b3f23", "#f6efe7"
_PHOTO = (960, 1280)
# A4, at 150 dots an inch.
_PAGE, _DPI = (1240, 1754), 150
# A phone that is held upright stores its picture sideways, and notes this.
_TURN_CLOCKWISE = 6


@dataclass(frozen=True)
class Sale:
    order: int
    day: date
    # Each thing that was sold, with its price.
    lines: list[tuple[str, float]]

    @classmethod
    def of(cls, order: int, lines: list[tuple[str, float]]) -> Self:
        """One that was made a few days ago."""
        return cls(order, datetime.now(UTC).date() - timedelta(days=4), lines)

    @property
    def total(self) -> float:
        return sum(price for _, price in self.lines)

    @property
    def vat(self) -> float:
        return self.total * _VAT_PERCENT / (100 + _VAT_PERCENT)


class _Sheet:
    """Paper that is written on from the top down."""

    def __init__(self, size: tuple[int, int], margin: int, colour: str = "white") -> None:
        self.image = Image.new("RGB", size, colour)
        self.pen = ImageDraw.Draw(self.image)
        self.left, self.right, self.y = margin, size[0] - margin, margin

    def line(
        self, left: str = "", right: str = "", *, middle: str = "", size: int = 24, ink: str = _INK
    ) -> None:
        font = ImageFont.load_default(size)
        places = {"la": self.left, "ra": self.right, "ma": self.image.width // 2}
        for text, (anchor, x) in zip((left, right, middle), places.items(), strict=True):
            self.pen.text((x, self.y), text, ink, font, anchor)
        self.y += round(size * 1.5)

    def paragraph(self, text: str, size: int) -> None:
        for line in textwrap.wrap(text, round((self.right - self.left) / size * 2.05)):
            self.line(line, size=size, ink=_GREY)

    def rule(self) -> None:
        self.pen.line((self.left, self.y + 12, self.right, self.y + 12), _GREY)
        self.y += 32

    def band(self, height: int) -> None:
        """Behind the lines that come next."""
        self.pen.rectangle((self.left - 20, self.y - 12, self.right + 20, self.y + height), _CREAM)


def receipt(sale: Sale) -> bytes:
    """A JPEG: the till's receipt on a table, as a customer's phone would take it."""
    chance = Random(sale.order)
    # Without a clear border, its edges would be jagged once it is tilted.
    slip = ImageOps.expand(_slip(sale, chance).convert("RGBA"), 4)
    slip = slip.rotate(chance.uniform(3, 6), Image.Resampling.BICUBIC, expand=True)
    x, y = (_PHOTO[0] - slip.width) // 2, (_PHOTO[1] - slip.height) // 2
    shadow = Image.new("L", _PHOTO)
    shadow.paste(150, (x + 10, y + 14), slip)
    photo = _table(chance)
    photo.paste("black", mask=shadow.filter(ImageFilter.BoxBlur(10)))
    photo.paste(slip, (x, y), slip)
    # The light falls off towards the corners.
    dusk = Image.radial_gradient("L").point(lambda far: far * far // 600)
    photo.paste("#1c1208", mask=dusk.resize(_PHOTO, Image.Resampling.BILINEAR))

    exif, content = Image.Exif(), io.BytesIO()
    exif[ExifTags.Base.Orientation] = _TURN_CLOCKWISE
    photo.transpose(Image.Transpose.ROTATE_90).save(content, "JPEG", quality=88, exif=exif)
    return content.getvalue()


def _slip(sale: Sale, chance: Random) -> Image.Image:
    sheet = _Sheet((680, 2000), margin=48, colour="#fbf9f2")
    sheet.line(middle=_SHOP.upper(), size=40)
    sheet.line(middle=_ADDRESS)
    sheet.line(middle="shop.example.com")
    sheet.rule()
    sheet.line(f"Order {sale.order}", f"{sale.day:%d %b %Y}  14:32", size=26)
    sheet.line("Till 2", "EUR", size=26)
    sheet.rule()
    for name, price in sale.lines:
        sheet.line(f"1 x {name}", f"{price:.2f}", size=30)
    sheet.rule()
    sheet.line("TOTAL", f"EUR {sale.total:.2f}", size=44)
    sheet.line(f"Includes VAT at {_VAT_PERCENT}%", f"{sale.vat:.2f}")
    sheet.line("Card **** 0000", f"{sale.total:.2f}")
    sheet.rule()
    sheet.line(middle="Thank you. Enjoy your coffee!", size=28)
    sheet.y += 16
    x = sheet.left + 70
    while x < sheet.right - 70:
        width = chance.choice((2, 2, 4, 7))
        sheet.pen.rectangle((x, sheet.y, x + width, sheet.y + 90), _INK)
        x += width + chance.choice((3, 5, 8))
    sheet.y += 100
    sheet.line(middle=f"{sale.day:%Y%m%d} 02 {sale.order:06}", size=20)
    sheet.y += 16
    sheet.paragraph(_RECEIPT_PRINT, size=15)
    return sheet.image.crop((0, 0, sheet.image.width, sheet.y + 70))


def _table(chance: Random) -> Image.Image:
    """Noise that is stretched one way looks like the grain of wood."""
    fine, broad = (
        Image.frombytes("L", (across, down), chance.randbytes(across * down)).resize(_PHOTO)
        for across, down in ((5, 420), (2, 28))
    )
    return ImageOps.colorize(Image.blend(fine, broad, 0.5), "#6d4526", "#b98a58")


def invoice(sale: Sale) -> bytes:
    """A PDF of two pages: what was sold, and the terms."""
    first, second = _page(sale, 1), _page(sale, 2)
    first.line("Billed to", "Invoice date", size=20, ink=_GREY)
    first.line(f"The customer of order {sale.order}", f"{sale.day:%d %B %Y}")
    first.line("2 Specimen Road, Exampleton")
    first.y += 80
    first.band(40)
    first.line("Description", "Amount, with VAT", ink=_BROWN)
    first.y += 28
    for name, price in sale.lines:
        first.line(name, f"EUR {price:.2f}", size=26)
        first.rule()
    first.left += 520
    first.line("Before VAT", f"EUR {sale.total - sale.vat:.2f}")
    first.line(f"VAT at {_VAT_PERCENT}%", f"EUR {sale.vat:.2f}")
    first.y += 24
    first.band(54)
    first.line("Total", f"EUR {sale.total:.2f}", size=34)
    first.left -= 520
    first.y += 80
    first.line("Paid in full at the till, with the card that ends in 0000. Nothing is due.")
    first.paragraph("For damage in transit, see clause 3 of the terms on page 2.", size=17)

    second.line("Terms of sale", size=34)
    for heading, words in _TERMS.items():
        second.y += 24
        second.line(heading, size=22)
        second.paragraph(words, size=17)

    content = io.BytesIO()
    first.image.save(content, "PDF", append_images=[second.image], resolution=_DPI, quality=90)
    return content.getvalue()


def _page(sale: Sale, number: int) -> _Sheet:
    sheet = _Sheet(_PAGE, margin=120)
    sheet.pen.rectangle((0, 0, _PAGE[0], 28), _BROWN)
    top, sheet.y = sheet.y, _PAGE[1] - 150
    sheet.rule()
    notice = f"{_SHOP} is made up for Waypost's demo."
    sheet.line(notice, f"Page {number} of 2", size=16, ink=_GREY)
    sheet.y = top
    sheet.line(_SHOP, "INVOICE", size=44, ink=_BROWN)
    sheet.line(_ADDRESS, f"No. {sale.day.year}-{sale.order}", ink=_GREY)
    sheet.y += 90
    return sheet
