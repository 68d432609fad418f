"""A card for each attachment, and the cards that an open page must have anew.

A card carries its file's state, which the page sends back when it polls. So a poll reads no
preview, and sends none, unless that state has changed.
"""

from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from uuid import UUID

from django.db.models import Q
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.safestring import SafeString

from approvals.characters import spell_out
from approvals.files import kinds, previews
from approvals.models import Approval, File, Preview
from approvals.models.files import FileBody
from approvals.pages.attachments import excerpts, labels, names
from approvals.pages.rendering.images import Image

# Each is megapixels large, so the other pages are only links. A file always gets one.
MOST_PICTURES = 6
MOST_PICTURES_OF_A_FILE = 4
# Any more cards would push "Who decides" out of reach, so they go under the draft.
MOST_BESIDE = 6


class State(StrEnum):
    READY = "ready"
    AWAITED = "awaited"
    # Storage or the machine failed, and the preview will be tried again.
    DELAYED = "delayed"
    LOST = "lost"


@dataclass(frozen=True)
class Picture:
    number: int
    url: str
    width: int
    height: int
    description: str

    @property
    def shape(self) -> str:
        """Empty unless it would be too thin to read if it were shown whole."""
        if self.height > max(3 * self.width, 1000):
            return "tall"
        return "broad" if self.width > max(5 * self.height, 2000) else ""


@dataclass(frozen=True)
class Card:
    files: "Attachments"
    # Its place among the approval's files.
    number: int
    file: FileBody

    @property
    def state(self) -> State:
        return self.files.states.get(self.file["id"], State.LOST)

    @property
    def stamp(self) -> str:
        return f"{self.number}-{self.state}"

    @property
    def url(self) -> str:
        return reverse("attachment", args=[self.files.approval.pk, UUID(self.file["id"])])

    @property
    def is_text(self) -> bool:
        return self.file["type"] in kinds.TEXTS

    @property
    def may_have_pictures(self) -> bool:
        return self.file["type"] in kinds.DRAWN

    @property
    def type(self) -> str:
        return labels.type_in_words(self.file["type"])

    @property
    def false_ending(self) -> str:
        return labels.false_ending(self.file["name"], self.file["type"])

    @cached_property
    def preview(self) -> previews.Preview:
        if self.state is not State.READY:
            return previews.Preview()
        if stored := self.files.results.get(self.file["id"]):
            return previews.Preview.stored(stored)
        return previews.Preview(problem=previews.Problem.OTHER_TYPE.value)

    @cached_property
    def excerpt(self) -> excerpts.Excerpt | None:
        return excerpts.excerpt(self.preview, len(self.files.texts)) if self.is_text else None

    @cached_property
    def pictures(self) -> list[Picture]:
        ids = self.files.approval.pk, UUID(self.file["id"])
        return [
            Picture(n, reverse("attachment-page", args=[*ids, n]), *size, self._description(n))
            for n, size in enumerate(self.preview.pages, start=1)
        ]

    @property
    def drawn(self) -> list[Picture]:
        share = MOST_PICTURES // max(1, sum(card.may_have_pictures for card in self.files.cards))
        return self.pictures[: max(1, min(share, MOST_PICTURES_OF_A_FILE))]

    @property
    def linked(self) -> list[Picture]:
        return self.pictures[len(self.drawn) :]

    @property
    def limit(self) -> str:
        """What is left out of the preview, if anything."""
        shown, count = len(self.preview.pages), self.preview.page_count
        if shown >= count:
            return self.excerpt.limit if self.excerpt else ""
        parts = "pages" if self.file["type"] == kinds.PDF else "frames"
        if shown == 1:
            return f"Only the first of its {count:,} {parts} is shown."
        return f"Only the first {shown} of its {count:,} {parts} are shown."

    @property
    def extent(self) -> str:
        """How long the file is, if the preview has all of it."""
        if self.limit:
            return ""
        if self.excerpt:
            return self.excerpt.extent
        return f"{len(self.pictures)} pages" if len(self.pictures) > 1 else ""

    def _description(self, number: int) -> str:
        name, count = spell_out(self.file["name"]), self.preview.page_count
        if self.file["type"] == kinds.PDF:
            return f"{name}, page {number} of {count:,}"
        return f"{name}, frame {number} of {count:,}" if count > 1 else name


class Attachments:
    """It makes each of its two queries when a card first needs it."""

    def __init__(self, approval: Approval) -> None:
        self.approval = approval
        self.cards = [Card(self, *each) for each in enumerate(approval.attachments or [], start=1)]
        self._wanted = self.cards

    def __len__(self) -> int:
        return len(self.cards)

    @property
    def texts(self) -> list[Card]:
        return [card for card in self.cards if card.is_text]

    @property
    def others(self) -> list[Card]:
        return [card for card in self.cards if not card.is_text]

    @property
    def fit_beside(self) -> bool:
        return 0 < len(self.others) <= MOST_BESIDE and self.approval.draft is not None

    @property
    def lost(self) -> list[Card]:
        return [card for card in self.cards if card.state is State.LOST]

    @cached_property
    def states(self) -> dict[str, State]:
        files = File.objects.filter(pk__in=[card.file["id"] for card in self.cards])
        found = files.annotate(is_awaited=Q(preview__isnull=False, preview__result__isnull=True))
        rows = found.values_list("pk", "missing_since", "is_awaited", "preview__failures")
        return {id.hex: _state(bool(lost), awaited, tries) for id, lost, awaited, tries in rows}

    @cached_property
    def results(self) -> dict[str, dict[str, object] | None]:
        found = Preview.objects.filter(file__in=[card.file["id"] for card in self._wanted])
        return {id.hex: result for id, result in found.values_list("file", "result")}

    def place(self, image: Image) -> SafeString | None:
        """What stands for an image in the approval's Markdown."""
        found = names.meant_by(image.name, self.approval.attachments)
        if not found and names.is_an_address(image.name):
            return None
        is_a_photo = len(found) == 1 and found[0]["type"] in kinds.PHOTOS
        card = next(card for card in self.cards if card.file in found) if is_a_photo else None
        return _render("placed", image=image, found=found, card=card)

    def changes(self, stamps: Collection[str]) -> dict[str, SafeString]:
        """What a page whose cards have these stamps lacks, by element id."""
        self._wanted = [card for card in self.cards if stamps and card.stamp not in stamps]
        contents = {f"file-{card.file['id']}": _render("card", card=card) for card in self._wanted}
        return contents and contents | {"lost-files": _render("lost", files=self)}


def _state(is_lost: bool, is_awaited: bool, failures: int | None) -> State:
    if is_lost:
        return State.LOST
    if is_awaited:
        return State.DELAYED if failures else State.AWAITED
    return State.READY


def _render(name: str, **context: object) -> SafeString:
    return render_to_string(f"inbox/attachments/{name}.html", context)
