"""Which files a revision added, removed, changed or renamed."""

from dataclasses import dataclass
from typing import Literal

from approvals.models.files import FileBody


@dataclass(frozen=True)
class FileChange:
    old: FileBody | None
    new: FileBody | None

    @property
    def verb(self) -> str:
        if not (self.old and self.new):
            return "Added" if self.new else "Removed"
        return "Changed" if self.old["name"] == self.new["name"] else "Renamed"


def between(old: list[FileBody], new: list[FileBody]) -> list[FileChange]:
    """Their order is no change."""
    gone, come = _lacking(old, new), _lacking(new, old)
    earlier: dict[str, FileBody] = {}
    shared: Literal["name", "sha256"]
    for shared in ("name", "sha256"):
        for file in come:
            match = next((each for each in gone if each[shared] == file[shared]), None)
            if match and file["id"] not in earlier:
                earlier[file["id"]] = match
                gone.remove(match)
    changes = [FileChange(earlier.get(file["id"]), file) for file in come]
    return changes + [FileChange(file, None) for file in gone]


def _lacking(files: list[FileBody], among: list[FileBody]) -> list[FileBody]:
    known = {(file["name"], file["sha256"]) for file in among}
    return [file for file in files if (file["name"], file["sha256"]) not in known]
