"""Erasing the content of finished approvals and runs. Who decided what, and when, remains."""

from waypost.operations.erasure.eraser import LONGEST_REASON, erase, preview
from waypost.operations.erasure.reports import FileItem, Item, Listing, Report
from waypost.operations.erasure.selections import Selection

__all__ = [
    "LONGEST_REASON",
    "FileItem",
    "Item",
    "Listing",
    "Report",
    "Selection",
    "erase",
    "preview",
]
