"""The log's leaves, and the Merkle tree over them, whose inner hashes are in their rows."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import reduce
from hashlib import sha256
from typing import NamedTuple, Self

from django.db import connection
from waypost_client.proof.tree import EMPTY_ROOT, leaf_hash, node_hash, siblings

from approvals import sql
from approvals.audit import rows

_HASH = 32


class LeafRow(NamedTuple):
    """`approvals.models.Leaf` explains the fields."""

    position: int
    event_id: int
    trail: str | None
    number: int
    facts: bytes
    data: bytes
    record: bytes | None
    salt: bytes | None
    hashes: bytes = b""

    @property
    def entry(self) -> str:
        trail = "-" if self.trail is None else self.trail
        record = "-" if self.record is None else self.record.hex()
        digests = f"{self.facts.hex()} {self.data.hex()} {record}"
        return f"waypost/1 {self.event_id} {trail} {self.number} {digests}"

    @property
    def own_hash(self) -> bytes:
        return self.hashes[:_HASH]

    @property
    def is_sound(self) -> bool:
        """Whether its stored hash is that of its other columns."""
        try:
            return isinstance(self.event_id, int) and self.own_hash == leaf_hash(self.entry)
        except (AttributeError, TypeError):
            return False


class BrokenLog(Exception):
    """The stored log is not the one that was last sealed."""


def digest(text: str, salt: bytes = b"") -> bytes:
    return sha256(salt + text.encode(errors="surrogatepass")).digest()


class Tree:
    """As much of a tree as it takes to add to it: the hashes of its largest whole subtrees."""

    def __init__(self, size: int = 0, peaks: Iterable[bytes] = ()) -> None:
        self.size, self._peaks = size, list(peaks)

    @classmethod
    def stored(cls, size: int) -> Self:
        subtrees = list(_whole_subtrees(range(size)))
        return cls(size, _hashes_of(subtrees).values())

    @property
    def root(self) -> bytes:
        return _joined(self._peaks) if self._peaks else EMPTY_ROOT

    def add(self, own_hash: bytes) -> bytes:
        """Gives the new leaf's `hashes`."""
        hashes, size = [own_hash], self.size
        while size & 1:
            hashes.append(node_hash(self._peaks.pop(), hashes[-1]))
            size >>= 1
        self._peaks.append(hashes[-1])
        self.size += 1
        return b"".join(hashes)


def proofs(positions: Iterable[int], size: int) -> list[list[bytes]]:
    """For each leaf, the hashes that lead from it to the root."""
    paths = [[list(_whole_subtrees(run)) for run in siblings(each, size)] for each in positions]
    found = _hashes_of({subtree for path in paths for run in path for subtree in run})
    return [[_joined([found[subtree] for subtree in run]) for run in path] for path in paths]


def _whole_subtrees(run: range) -> Iterator[range]:
    start = run.start
    while start < run.stop:
        yield range(start, start := start + (1 << (run.stop - start).bit_length() - 1))


def _joined(peaks: Sequence[bytes]) -> bytes:
    return reduce(lambda right, left: node_hash(left, right), reversed(peaks))


def _hashes_of(subtrees: Collection[range]) -> dict[range, bytes]:
    wanted = {each.stop - 1 for each in subtrees}
    ends = {leaf.position: leaf for leaf in leaves_at(wanted) if isinstance(leaf.hashes, bytes)}
    if missing := wanted - ends.keys():
        raise BrokenLog(f"Leaf {min(missing)} of the log is missing or damaged.")
    starts = {each: (len(each).bit_length() - 1) * _HASH for each in subtrees}
    return {each: ends[each.stop - 1].hashes[at : at + _HASH] for each, at in starts.items()}


def _leaves(condition: str) -> sql.Statement:
    columns = ", ".join(sql.hex_of(name) if name == "trail" else name for name in LeafRow._fields)
    return sql.Statement(f"SELECT {columns} FROM approvals_leaf WHERE {condition}")


_AFTER = _leaves(f"position > $1 ORDER BY position LIMIT {rows.PAGE}")
_AT = _leaves("position IN ($1)")
_OF_TRAILS = _leaves("trail IN ($1) AND trail IS NOT NULL")
_LAST = _leaves("position = (SELECT MAX(position) FROM approvals_leaf)")
_NUMBERS = sql.Statement(f"""
    SELECT {sql.hex_of("trail")}, MAX(number) FROM approvals_leaf
    WHERE trail IN ($1) AND trail IS NOT NULL GROUP BY trail
""")
_INTO = f"approvals_leaf ({', '.join(LeafRow._fields)})"


def page_of_leaves(after: int) -> list[LeafRow]:
    return list(map(LeafRow._make, _AFTER.run(after)))


def leaves_at(positions: Iterable[int]) -> Iterator[LeafRow]:
    return map(LeafRow._make, rows.each_of(_AT, positions))


def leaves_of(trails: Iterable[str]) -> list[LeafRow]:
    """In no set order."""
    return list(map(LeafRow._make, rows.each_of(_OF_TRAILS, trails)))


def last_leaf() -> LeafRow | None:
    return next(map(LeafRow._make, _LAST.run()), None)


def last_sealed_event() -> int:
    """Events are sealed in the order of their ids, so all that are above this id still wait."""
    event_id = leaf.event_id if (leaf := last_leaf()) else 0
    if not isinstance(event_id, int):
        raise BrokenLog("The log's last leaf is damaged.")
    return event_id


def last_numbers(trails: Iterable[str]) -> dict[str, int]:
    return dict(rows.each_of(_NUMBERS, trails))


def store(leaves: Sequence[LeafRow]) -> None:
    with connection.cursor() as cursor, connection.wrap_database_errors:
        if connection.vendor == "postgresql":
            with cursor.copy(f"COPY {_INTO} FROM STDIN") as copy:
                for leaf in leaves:
                    copy.write_row(leaf)
        else:
            places = ", ".join("%s" for _ in LeafRow._fields)
            cursor.executemany(f"INSERT INTO {_INTO} VALUES ({places})", leaves)
