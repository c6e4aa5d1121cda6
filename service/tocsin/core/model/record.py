"""What all stored records have in common."""

from functools import cache
from typing import TYPE_CHECKING, ClassVar, TypeVar

from msgspec import Struct

if TYPE_CHECKING:
    # mypy checks the fields' names and types only for this one.
    from dataclasses import replace as replace
else:
    from msgspec.structs import replace

Key = str | int
S = TypeVar("S", bound=Struct)


class Record(Struct, frozen=True, kw_only=True, omit_defaults=True):
    INDEXES: ClassVar[tuple[str, ...]] = ()
    """The attributes to find it by. One that is None keeps the record out of that index."""

    key: Key


class Counter(Record, frozen=True, kw_only=True):
    value: int


LAST_INCIDENT, SILENCES_MARK = "incident", "mark of the silences"
"""Keys of counters."""


def converted(record: Struct, kind: type[S]) -> S:
    """With those of its fields that the other kind has too."""
    return kind(**{name: getattr(record, name) for name in _shared(type(record), kind)})


@cache
def _shared(one: type[Struct], other: type[Struct]) -> list[str]:
    return [name for name in other.__struct_fields__ if hasattr(one, name)]


if TYPE_CHECKING:
    # Should mypy stop checking, it would report this comment as unused.
    replace(Counter(key="", value=0), count=1)  # type: ignore[call-arg]
