# SPDX-License-Identifier: MIT
"""Between a queue's listed items, as the module has them, and their Python forms."""
from collections.abc import Callable, Iterable
from typing import Any

from . import _kshelf
from ._types import QueueEntry, Quota, State, failure_of

_QUOTA_BITS = {"entries": _kshelf.QUOTA_ENTRIES, "bytes": _kshelf.QUOTA_BYTES,
               "best_priority": _kshelf.QUOTA_BEST_PRIORITY}


def quota_of(members: dict[str, int]) -> Quota:
    return Quota(**{name: members[name] if members["fields"] & bit else None
                    for name, bit in _QUOTA_BITS.items()})


def entry_of(item: dict[str, Any], take: Callable[[str], bytes]) -> QueueEntry:
    flags = item.pop("flags")
    return QueueEntry(value=take(""), key=take("key_") or None, note=take("note_"),
                      state=State(item.pop("state")), failure=failure_of(item.pop("failure")),
                      unique=bool(flags & _kshelf.PUSH_UNIQUE),
                      note_lost=bool(flags & _kshelf.REPLY_NOTE_LOST), **item)


def pack(entries: Iterable[QueueEntry]) -> tuple[tuple[dict[str, Any], ...], bytes]:
    """Return the entries' items, and the buffer that their offsets lead into."""
    items, buffer = [], bytearray()
    for entry in entries:
        item = entry._asdict()
        for name, prefix in ("value", ""), ("key", "key_"), ("note", "note_"):
            data = item.pop(name) or b""
            item[prefix + "offset"], item[prefix + "len"] = len(buffer), len(data)
            buffer += data
        item["flags"] = ((_kshelf.PUSH_UNIQUE if item.pop("unique") else 0)
                         | (_kshelf.REPLY_NOTE_LOST if item.pop("note_lost") else 0))
        item["state"] = entry.state.value
        item["failure"] = entry.failure.value if entry.failure else 0
        items.append(item)
    return tuple(items), bytes(buffer)
