"""The hashes of a Merkle tree, as RFC 6962 defines them."""

from hashlib import sha256

EMPTY_ROOT = sha256().digest()


def leaf_hash(entry: str) -> bytes:
    return sha256(b"\x00" + entry.encode()).digest()


def node_hash(left: bytes, right: bytes) -> bytes:
    return sha256(b"\x01" + left + right).digest()


def siblings(position: int, size: int) -> list[range]:
    """The runs of leaves whose hashes prove that a leaf is in the tree, from that leaf up."""
    found, start, end = [], 0, size
    while end - start > 1:
        middle = start + (1 << (end - start - 1).bit_length() - 1)
        if position < middle:
            found.append(range(middle, end))
            end = middle
        else:
            found.append(range(start, middle))
            start = middle
    return found[::-1]
