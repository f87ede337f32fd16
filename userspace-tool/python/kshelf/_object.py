# SPDX-License-Identifier: MIT
"""What queues and caches have in common, and the calls that need no handle."""
import errno
import itertools
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from . import _explain, _kshelf
from ._errors import Error, NotFound, PermissionDenied
from ._renewer import Renewer
from ._types import Description, Info, Rights

if TYPE_CHECKING:
    from _typeshed import FileDescriptorLike

_T = TypeVar("_T")
_Reply = TypeVar("_Reply", _kshelf.CacheReply, _kshelf.QueueReply)
_Self = TypeVar("_Self", bound="Object[Any]")

_POLICIES = {
    _kshelf.QUEUE: {"keep-best": _kshelf.KEEP_BEST, "replace": _kshelf.MAKE_ROOM,
                    "reject": _kshelf.REJECT},
    _kshelf.CACHE: {"evict": _kshelf.MAKE_ROOM, "reject": _kshelf.REJECT},
}
_BOTH = Rights.READ | Rights.WRITE
_MOST_RIGHTS_FIRST = (_BOTH | Rights.ADMIN, _BOTH, Rights.READ | Rights.ADMIN,
                      Rights.WRITE | Rights.ADMIN, Rights.READ, Rights.WRITE, Rights.ADMIN)


def chunks(items: Iterable[_T]) -> Iterator[tuple[_T, ...]]:
    """Cut items into batches."""
    if isinstance(items, (str, bytes)):
        raise TypeError("expected an iterable of keys or values, not a single one")
    rest = iter(items)
    while chunk := tuple(itertools.islice(rest, _kshelf.MAX_BATCH)):
        yield chunk


def _description(name: str, kind: int, owner: int, rights: int, tenant: int, cursor: int,
                 config: dict[str, Any]) -> Description:
    config["when_full"] = {number: word for word, number in _POLICIES[kind].items()}[
        config["when_full"]]
    return Description(name, "queue" if kind == _kshelf.QUEUE else "cache", owner,
                       Rights(rights), tenant, **config)


def _group_id(name: str) -> int:
    import grp

    try:
        return grp.getgrnam(name).gr_gid
    except KeyError:
        raise NotFound(errno.ENOENT, f"no group is called {name!r}") from None


class Object(_kshelf.Handle[_Reply]):
    """A handle on a queue or a cache, which threads and forked children can share."""

    _kind: ClassVar[int]
    _explanations: ClassVar[_explain.Explanations]
    _renewer: Renewer | None = None

    #: The name that it was opened by, or None.
    name: str | None = None
    #: Whether opening it made the object.
    created = False

    def _start(self, name: str | None, create: bool, exclusive: bool, linked: bool,
               rights: Rights | None, **settings: Any) -> None:
        if not create and (exclusive or not linked):
            raise ValueError("exclusive=True and linked=False need create=True")
        flags = ((_kshelf.OPEN_CREATE if create else 0)
                 | (_kshelf.OPEN_EXCLUSIVE if exclusive else 0)
                 | (0 if linked else _kshelf.OPEN_UNLINKED))
        settings = self._to_numbers(**settings)
        self.name = name
        try:
            self._open_with_most_rights(name, flags, rights, settings)
        except NotFound:
            # Asking to create another user's object is refused even if it exists.
            if flags != _kshelf.OPEN_CREATE:
                raise
            self._open_with_most_rights(name, 0, rights, settings)

    def _open_with_most_rights(self, name: str | None, flags: int, rights: Rights | None,
                               settings: dict[str, Any]) -> None:
        choices = _MOST_RIGHTS_FIRST if rights is None else (rights,)
        for choice in choices:
            try:
                self.created = self._open((name, flags, choice.value), **settings)
                return
            except PermissionDenied:
                if choice is choices[-1]:
                    raise

    def _to_numbers(self, when_full: str | None, group: int | str | None,
                    **settings: Any) -> dict[str, Any]:
        policies = _POLICIES[self._kind]
        if when_full is not None:
            if when_full not in policies:
                raise ValueError(f"when_full must be one of {', '.join(map(repr, policies))}")
            settings["when_full"] = policies[when_full]
        return settings | {"group": _group_id(group) if isinstance(group, str) else group}

    @classmethod
    def from_fd(cls: type[_Self], file: "FileDescriptorLike") -> _Self:
        """Use a duplicate of a handle that was inherited or passed over a socket."""
        self = cls.__new__(cls)
        self._adopt(file)
        self.name = _full_name(self.describe())
        return self

    def __reduce__(self) -> tuple[Callable[..., object], tuple[object, ...]]:
        """Let multiprocessing send it to another process, which opens it by name."""
        description = self.describe()
        if not description.name:
            raise TypeError(f"{self._label} has no name by which another process could open it")
        return _reopen, (type(self), _full_name(description), description.rights)

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<{'closed ' if self.closed else ''}kshelf {self._label}>"

    @property
    def _label(self) -> str:
        kind = "queue" if self._kind == _kshelf.QUEUE else "cache"
        return kind if self.name is None else f"{kind} {self.name!r}"

    def _error(self, number: int, limit: int, code: int) -> Error:
        """Make the exception for a refusal. The extension calls this too."""
        return _explain.refusal(self._label, self._explanations, number, limit, code)

    def _check(self, reply: _Reply, *expected: int) -> _Reply:
        if reply.errno and reply.errno not in expected:
            raise self._error(reply.errno, reply.limit, reply.code)
        return reply

    def _each(self, code: int, columns: dict[str, tuple[Any, ...]], count: int,
              **common: object) -> list[_Reply]:
        """Run one operation for each row of columns, though signals cut the batch short."""
        replies = self._batch((count, columns, False), code=code, **common)
        while (done := len(replies)) < count:
            rest = {name: column[done:] for name, column in columns.items()}
            replies += self._batch((count - done, rest, False), code=code, **common)
        return replies

    def _walk(self, tenants: bool = False,
              **options: object) -> Iterator[tuple[dict[str, Any], Callable[[str], bytes]]]:
        """Yield each item's members, and a function that takes one of its strings off them."""
        buffer = bytearray(_kshelf.WALK_BUFFER_SIZE)
        view = memoryview(buffer)
        first = second = done = 0

        def take(prefix: str) -> bytes:
            offset = item.pop(prefix + "offset")
            return bytes(view[offset:offset + item.pop(prefix + "len")])

        while not done:
            items, first, second, done = self._step((buffer, tenants), cursor_0=first,
                                                    cursor_1=second, **options)
            for item in items:
                yield item, take

    def _own_renewer(self) -> Renewer:
        """A forked child has neither its parent's thread nor its leases."""
        renewer = self._renewer
        if renewer is None or renewer.pid != os.getpid():
            renewer = self._renewer = Renewer()
        return renewer

    def describe(self) -> Description:
        """Return the object's settings, and this handle's rights."""
        return _description(**self._describe())

    def remove(self, *, if_empty: bool = False) -> None:
        """Free the name and the entries. Every handle then raises Removed."""
        self._act(_kshelf.ACTION_REMOVE, _kshelf.REMOVE_IF_EMPTY if if_empty else 0)

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """Make other handles' changes wait until the block ends."""
        self._act(_kshelf.ACTION_FREEZE)
        try:
            yield
        finally:
            try:
                self._act(_kshelf.ACTION_THAW)
            except Error as error:
                if error.errno not in (errno.EIDRM, errno.EBADF):
                    raise

    def link(self) -> None:
        """Publish the name of an object that was made with linked=False."""
        self._act(_kshelf.ACTION_LINK)

    def advance(self, last: int) -> None:
        """Make every later id of a queue, or version of a cache, exceed last."""
        self._act(_kshelf.ACTION_ADVANCE, last)


def _full_name(description: Description) -> str | None:
    return f"{description.owner}/{description.name}" if description.name else None


def _reopen(cls: type[_Self], name: str, rights: Rights) -> _Self:
    self = cls.__new__(cls)
    self.name = name
    self._open((name, 0, rights.value))
    return self


def _on_device(function: Callable[..., _T], *arguments: object) -> _T:
    try:
        return function(*arguments)
    except OSError as error:
        raise _explain.refusal("kshelf", _explain.CACHE, error.errno or 0) from None


def info() -> Info:
    """Return the module's version, limits and budgets."""
    members = _on_device(_kshelf.info)
    return Info(bpf=bool(members.pop("features") & _kshelf.FEATURE_BPF), **members)


def objects() -> Iterator[Description]:
    """Yield every named object that the caller may open."""
    cursor = 0
    while members := _on_device(_kshelf.next_object, cursor):
        cursor = members["cursor"]
        yield _description(**members)
