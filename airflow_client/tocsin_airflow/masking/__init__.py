"""Replaces secrets and customers' data in a text by `***`, by their shape alone.

The service ships this package too, so it imports nothing from the rest of the client.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from . import commands, keys, places, records, rows, tables, urls, vaults
from .cutting import shortened
from .patterns import Pattern
from .rules import Rulebook, Span
from .values import MASK

__all__ = ["MASK", "masked", "masked_end", "masked_lines", "masked_message"]

# How far past its limit a text is read, and the longest piece of a secret that can go unseen at that edge.
_READ_AHEAD = 16_000
_EDGE = 4000
_END_OF_A_MESSAGE = 48_000
_MOST_PASSES = 6
_COLOUR = Pattern(r"(?:\x1b|\\(?:x1b|u001b|033))\[[0-9;]{0,20}m")

_RULEBOOK = Rulebook(
    *urls.RULES, *commands.RULES, *vaults.RULES, *tables.RULES, *keys.RULES, *rows.RULES, *records.RULES
)


def masked(text: str, limit: int, *, name: str = "", known: Callable[[str], str] = str) -> str:
    """The text without secrets, then cut to `limit`.

    All of it is secret if its `name` says so. `known` masks the secrets that the caller knows by their text.
    """
    if name and places.is_secret(name, text):
        return MASK
    read = known(text[: limit + _READ_AHEAD])
    if len(text) > limit + _READ_AHEAD:
        read = _replaced(read, [*_secrets(read), (max(len(read) - _EDGE, 0), len(read))]) + "…"
    return _settled(read, lambda clean: clean if len(clean) <= limit else clean[: limit - 1] + "…")


def masked_message(text: str, limit: int, *, known: Callable[[str], str] = str) -> str:
    """The same for an exception's message, which may give its reason after a dump or a tool's output."""
    if len(text) <= limit + _READ_AHEAD + _END_OF_A_MESSAGE:
        return _settled(_settled(known(text), str), lambda clean: shortened(clean, limit))
    # What is read first may be the rest of a secret that has lost its start.
    end = known(text[-_END_OF_A_MESSAGE:])
    end = _settled(_replaced(end, [(0, _EDGE), *_secrets(end)]), str).removeprefix(MASK)
    return _settled(masked(text, limit, known=known) + end, lambda clean: shortened(clean, limit))


def masked_end(text: str, limit: int) -> str:
    """The same for a text whose end says the most."""
    if len(text) > limit + _READ_AHEAD:
        # A line that has lost its start may have lost what marks a secret.
        whole_lines = text[-limit - _READ_AHEAD :].partition("\n")[2]
        if not whole_lines.strip():
            return masked(text[text.rstrip().rfind("\n") + 1 :], limit)
        text = "…" + whole_lines
    return _settled(text, lambda clean: clean if len(clean) <= limit else "…" + clean[1 - limit :])


def masked_lines(lines: Sequence[str]) -> list[str]:
    """As many lines as were given. Those inside a secret, such as a private key, come back empty."""
    clean = _settled("\n".join(lines), str, keeps_lines=True).split("\n")
    return clean[: len(lines)] + [""] * (len(lines) - len(clean))


def _settled(text: str, cut: Callable[[str], str], *, keeps_lines: bool = False) -> str:
    """A mask or a cut changes what its neighbours look like, so this goes on until nothing changes."""
    for _ in range(_MOST_PASSES):
        clean = cut(_replaced(text, _secrets(text), keeps_lines))
        if clean == text:
            return text
        text = clean
    return MASK


def _secrets(text: str) -> list[Span]:
    # In a `repr`, the letter of an escaped line break would seem to begin the next word.
    view = text.replace("\\n", "\f\f").replace("\\r", "\f\f").replace("\\t", "\v\v") if "\\" in text else text
    if "\x1b" in view or "\\" in view:
        view = _COLOUR.sub(lambda colour: " " * len(colour[0]), view)
    return [*places.secrets(view), *keys.secrets(view), *_RULEBOOK.secrets(view)]


def _replaced(text: str, spans: list[Span], keeps_lines: bool = False) -> str:
    """Spans that overlap or touch get one mask."""
    if not spans:
        return text
    parts: list[str] = []
    done = 0
    for start, end in sorted(span for span in spans if span[0] < span[1]):
        if start > done or not parts:
            parts += [text[done:start], MASK]
        if keeps_lines:
            parts.append("\n" * text.count("\n", max(start, done), end))
        done = max(done, end)
    return "".join(parts) + text[done:]
