# SPDX-License-Identifier: MIT
"""Spells values and functions as text that is the same in every process.

Neither repr() nor pickle is: one shows addresses, and the other depends on which strings
happen to be shared and on the order of sets. Each spelling shows where it ends, so different
values never run together into the same text.
"""
import copyreg
import enum
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

_REDUCE_PROTOCOL = 4


def module_name(name: str | None) -> str:
    """Every script calls itself __main__, so it goes by its path."""
    if name not in ("__main__", "__mp_main__"):
        return name or ""
    main = sys.modules.get(name or "")
    if spec := getattr(main, "__spec__", None):
        return str(spec.name)
    path = getattr(main, "__file__", None)
    return os.path.realpath(str(path)) if path else "__main__"


def qualified_name(thing: Any) -> str:
    named = thing if hasattr(thing, "__qualname__") else type(thing)
    return f"{module_name(getattr(named, '__module__', None))}.{named.__qualname__}"


def _group(label: str, parts: Iterable[str]) -> str:
    return f"{label}({','.join(parts)})"


def _contents(variable: str, cell: CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        raise TypeError(f"{variable!r} has no value yet") from None


class _Speller:
    def __init__(self) -> None:
        #: The depth of each value that is being spelled, by id, for those that contain themselves.
        self._open: dict[int, int] = {}

    def spell(self, value: Any) -> str:
        if simple := _SIMPLE.get(type(value)):
            return simple(value)
        if id(value) in self._open:
            return f"^{self._open[id(value)]}"
        self._open[id(value)] = len(self._open)
        text = self._compound(value)
        del self._open[id(value)]
        return text

    def _all(self, label: str, *values: Any) -> str:
        return _group(label, map(self.spell, values))

    def _compound(self, value: Any) -> str:
        kind = type(value)
        if kind is tuple or kind is list:
            return self._all(kind.__name__, *value)
        if kind is dict:
            return _group("dict", sorted(self._all("", *item) for item in value.items()))
        if isinstance(value, (set, frozenset)):
            return _group(self.spell(kind), sorted(map(self.spell, value)))
        if isinstance(value, enum.Enum):
            return self._all("enum", kind, value.name or value.value)
        if isinstance(value, type):
            return self._all("class", qualified_name(value))
        if isinstance(value, ModuleType):
            return self._all("module", module_name(value.__name__))
        if kind is FunctionType:
            return self._function(value)
        if kind is CodeType:
            return self._code(value)
        return self._by_state(value)

    def _function(self, function: Any) -> str:
        """Those that a factory or a decorator makes differ only in what they have captured."""
        name, code = qualified_name(function), function.__code__
        if "<" not in code.co_qualname:
            return self._all("function", name, code)
        cells = zip(code.co_freevars, function.__closure__ or ())
        # These two are bound after the definition, to the function itself and to its class.
        captured = [_contents(variable, cell) for variable, cell in cells
                    if variable not in (code.co_name, "__class__")]
        return self._all("local", name, code, captured, function.__defaults__,
                         function.__kwdefaults__)

    def _code(self, code: CodeType) -> str:
        return self._all("code", code.co_code, code.co_names, code.co_varnames, code.co_consts)

    def _by_state(self, value: Any) -> str:
        """Any other object is its class and the state that pickle would save."""
        if type(value) is object:
            raise TypeError("a bare object() has nothing to tell it from another")
        reducer: Any = copyreg.dispatch_table.get(type(value))
        recipe = reducer(value) if reducer else value.__reduce_ex__(_REDUCE_PROTOCOL)
        if isinstance(recipe, str):
            return self._all("global", qualified_name(value), recipe)
        maker, *parts = recipe
        # The standard library's own functions change from one version of Python to the next.
        return self._all("object", qualified_name(maker) if type(maker) is FunctionType else maker,
                         *(list(part) if isinstance(part, Iterator) else part for part in parts))


_SIMPLE: dict[type, Callable[[Any], str]] = {
    type(None): repr, type(...): repr, bool: repr, int: hex, float: repr, complex: repr,
    str: ascii, bytes: repr,
}


def spell(value: Any) -> str:
    """Raise TypeError for a value that has no such spelling, as an open file or a lock."""
    try:
        return _Speller().spell(value)
    except TypeError:
        raise
    except Exception as error:
        raise TypeError(str(error)) from error
