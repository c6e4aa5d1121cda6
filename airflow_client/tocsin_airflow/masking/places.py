"""Finds the value that belongs to a secret's name: in an assignment, a flag, a pair, markup, SQL or prose."""

from __future__ import annotations

import re
from collections.abc import Iterator

from .compounds import secret_parts
from .names import STEMS, Secrecy, secrecy_of
from .rules import Span, in_lower_case, line_by_line
from .values import (
    MASK,
    QUOTE,
    glimpse,
    is_mostly_random,
    looks_random,
    value_at,
)
from .verdicts import NEARBY, UUID, WORD_BEFORE, Name, is_assigned_secret, is_secret_in

_LONGEST_NAME = 120
_NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"
_REST_OF_NAME = re.compile(rf"[A-Za-z0-9_.-]{{0,{_LONGEST_NAME}}}")
_VALUE_FIELD = rf"{QUOTE}?(?i:[a-z_]{{0,12}}val(?:ue)?|default){QUOTE}?\ {{0,8}}(?:=>|[:=])\ {{0,8}}"
_OTHER_FIELD = rf"""{QUOTE}?(?i:type|description|value_?from|sensitive|secure|encrypted){QUOTE}?\ ?[:=]\ ?
    {QUOTE}?[\w ]{{1,40}}{QUOTE}?[,\s]{{1,60}}"""
_FILLER = (
    r"(?i:is|was|to|as|of|provided|given|used|supplied|specified|received|sent|value|string|header"
    r"|set|now|phrase|for(?:\ user)?\ \S{1,80}(?=:|\ is\ |\ =))"
)
# What stands between a name and its value. The name of the group that matches is the place.
_LINK = re.compile(
    rf"""(?P<field>     {QUOTE}?(?:[,;\s]{{1,60}}|:\ ?\{{\s{{0,60}})(?:{_OTHER_FIELD}){{0,2}}{_VALUE_FIELD} )
       | (?P<element>   (?: </(?i:name|key)>\s{{0,60}}<(?i:value|string) | {QUOTE}
                          | \ \w{{1,20}}="[^"<>]{{0,200}}")?
                        (?:>|&gt;|\\u003e)(?:<!\[CDATA\[)? )
       | (?P<assigned>  (?:{QUOTE}\]?|\])?\ {{0,40}}(?:=>|:=|==?|->|:\ ?str\ =)[ \t]{{0,8}}
                      | %3[Dd] | %22%3[Aa]\+? )
       | (?P<entry>     {QUOTE}\ {{0,8}}:\s{{0,40}} | {QUOTE}(?:\f{{8}}|\r\n\r\n)
                      | :\n\ {{1,40}}(?=[^\s:]{{1,200}}(?:\n|\Z)) )
       | (?P<labelled>  \ {{0,40}}:(?!:|//)[ \t]{{0,40}} | \ {{1,40}}\|\ {{1,40}} )
       | (?P<listed>    {QUOTE},\s{{0,40}}(?=[bu]?{QUOTE}) )
       | (?P<unquoted>  ,\ ? | \n\ {{0,40}}-\  )
       | (?P<called>    \((?=[bu]?{QUOTE}) )
       | (?P<described> (?:\ {_FILLER}){{1,3}}(?::|\ =)?\ {{1,4}} | \ (?=[(\[]) )
       | (?P<spaced>    [ \t]{{1,40}}(?:\\\n\ {{0,40}})? )""",
    re.VERBOSE,
)
_VALUE_FIRST = re.compile(
    rf"""(?i:value){QUOTE}?\ ?[:=]\ ?{QUOTE}([^\n]{{1,200}}?){QUOTE},?\s{{1,40}}
         {QUOTE}?(?i:name|key){QUOTE}?\ ?[:=]\ ?{QUOTE}\Z""",
    re.VERBOSE,
)
_CONTENT = re.compile(
    r"((?:[^<]{1,200}?|[^<>&\\]{1,4000})(?=(?:\]\]>)?(?:<|&lt;|\\u003c)\\?/)|[^<>\s]{1,200}\Z)"
)
_CLOSING_TAG = re.compile(r"(?:<|&lt;|u003c)\\?/(?:\w+:)?\Z")
_STARTS_A_LINE = re.compile(r"(?:\A|[\n\f])[ \t-]*\Z")
_MORE_WORDS = re.compile(r"(?: (?![\w.-]{1,40} ?[:=])[^\s(#\"'\\,;-][^\s\"'\\,;]*)*")
_UP_TO_SEMICOLON = re.compile(r"[^;=\n\f\"']{1,100}(?=;)")
_OPENS_AN_ARGUMENT = re.compile(r"""[ \[,]\\*["']\Z""")
_UP_TO_QUOTE = re.compile(r"""[^=\n\f"']{1,60}?(?=\\*["'](?!\w))""")
_TAKES_A_SETTING = re.compile(r"""(?:-e|--env|--build-arg|--from-literal|\bexport|\benv)[\s\\"',]+\Z""")
_TAKES_A_COMMAND = re.compile(r"""(?:sh[\s\\"',]+-[a-z]{0,3}c|(?i:command|cmd):?)[\s\\"',\[]+\Z""")
_COMMAND = re.compile(
    r"""\ (?: [\w./-]+\ (?:.*\ )?(?:--?[A-Za-z]|&&\ |[|<>]\ |\.{0,2}/\w)
            | [\w.~-]*/[a-z] | &&\ | \w+\.(?:sh|py)\b
            | (?:psql|pg_\w+|mysql\w*|mongo\w+|sqlcmd|snowsql|redis-cli|sshpass)\b
            | (?:dbt|python3?|java|bash)\b )""",
    re.VERBOSE,
)
_LONG_WORD = re.compile(r"""(?<=[\s'"(\[`])[A-Za-z0-9][\w+/~.-]{15,}=*""")
_NAMES_AN_ID = re.compile(
    r"(?i:id|name|account|app|application|client|user|project|file|sheet|request|trace|for|in|from)\W{1,4}\Z"
)
_ENDS_THE_SENTENCE = re.compile(r"[\n\f={*]|\. ")
_IS_NO_GOOD = re.compile(r"""([\w+/~.=-]{12,})['"]? (?:is|as) (?:not )?(?:an?|the) (?:\w{2,12} ){0,2}\Z""")


def is_secret(name: str, value: str) -> bool:
    """For a name and a value that come apart, as a label's do."""
    named = Name(name, secrecy_of(name[-_LONGEST_NAME:]), before="")
    return named.secrecy > Secrecy.NONE and is_assigned_secret(named, value[:NEARBY])


@line_by_line
def _stems(text: str) -> list[Span]:
    return [stem.span() for stem in STEMS.finditer(in_lower_case(text))]


def secrets(text: str) -> Iterator[Span]:
    position = 0
    for stem_start, stem_end in _stems(text):
        if stem_start < position:
            continue
        rest = _REST_OF_NAME.match(text, stem_end)
        position = end = rest.end() if rest else stem_end
        lead = text[max(stem_start - _LONGEST_NAME, 0) : stem_start]
        start = stem_start - len(lead) + len(lead.rstrip(_NAME_CHARACTERS))
        if name := _name_at(text, start, end):
            for span in _secrets_of(name, text, start, end) or _in_the_sentence(name, text, start, end):
                yield span
                position = max(position, span[1])


def _name_at(text: str, start: int, end: int) -> Name | None:
    name, before = text[start:end], text[max(start - NEARBY, 0) : start]
    secrecy = secrecy_of(name)
    if name.lower() in ("key", "code") and (word := WORD_BEFORE.search(before[-16:])):
        name = f"{word[1]} {name}"  # As in "API key".
        secrecy = secrecy_of(name)
    elif name == "code":  # OAuth's, or an Azure function's.
        secrecy = Secrecy.DOUBTFUL
    return Name(name, secrecy, before) if secrecy and not name.endswith(".") else None


def _secrets_of(name: Name, text: str, start: int, end: int) -> list[Span]:
    if name.before.endswith(("'", '"')) and (earlier := _VALUE_FIRST.search(name.before)):
        offset = start - len(name.before)
        if is_assigned_secret(name, earlier[1]):
            return [(offset + earlier.start(1), offset + earlier.end(1))]
    is_user_of_url = name.before.endswith("://") and text.startswith(":", end)
    if is_user_of_url or not (link := _LINK.match(text, end)):
        return []
    place, at = link.lastgroup or "", link.end()
    if place == "element":
        content = not _CLOSING_TAG.search(name.before[-30:]) and _CONTENT.match(text, at)
        return [content.span(1)] if content and is_assigned_secret(name, content[1].strip()) else []
    if place == "unquoted":  # Java prints a list or a pair so, and YAML a list.
        if not (name.is_flag or (link[0] == "," and name.before.endswith("("))):
            return []
        place = "flag"
    elif place in ("spaced", "listed") and (name.is_flag or (name.is_being_set and not name.is_one_word)):
        place = "flag"
    elif place == "described" and name.secrecy is Secrecy.PASSWORD and link[0].rstrip().endswith(":"):
        place = "labelled"
    if place not in ("spaced", "described") and (spans := secret_parts(name, place, text, at)) is not None:
        return spans
    if place == "described" and text.startswith(("(", "["), at):
        at += 1
    if not is_secret_in(place, name, text, glimpse(text, at)):
        return []
    return [_whole(name, place, link[0], text, at)]


def _in_the_sentence(name: Name, text: str, start: int, end: int) -> list[Span]:
    """A random word close to a secret word: "token rejected by the server: X", "X is not a valid token"."""
    if name.secrecy < Secrecy.TOKEN or name.before.endswith("/"):
        return []
    lead = name.before[-120:]
    if (" is " in lead or " as " in lead) and (said := _IS_NO_GOOD.search(lead)) and looks_random(said[1]):
        return [(start - len(lead) + said.start(1), start - len(lead) + said.end(1))]
    word = _LONG_WORD.search(text, end, end + NEARBY)
    if not word or word.start() > end + 60 or not text.startswith((" ", ":"), end):
        return []
    between = text[end : word.start()]
    if _ENDS_THE_SENTENCE.search(between) or _NAMES_AN_ID.search(between):
        return []
    if UUID.search(word[0]) or not is_mostly_random(word[0]):
        return []
    return [value_at(text, word.start(), len(text))[:2]]


def _whole(name: Name, place: str, link: str, text: str, at: int) -> Span:
    """A bare password may hold spaces where only a semicolon or the line's end closes it."""
    start, end, is_quoted = value_at(text, at, len(text))
    if is_quoted or name.secrecy is not Secrecy.PASSWORD or not text.startswith(" ", end):
        return start, end
    if place == "assigned" and name.before.endswith(";"):
        rest = _UP_TO_SEMICOLON.match(text, end)
    elif link == "=" and _OPENS_AN_ARGUMENT.search(name.before[-10:]):
        rest = _UP_TO_QUOTE.match(text, end)
        if rest and _is_command(name, rest[0]):
            rest = None
    elif place in ("assigned", "labelled") and link.endswith(" ") and text[start:end] != MASK:
        rest = _STARTS_A_LINE.search(name.before[-60:]) and _MORE_WORDS.match(text, end)
    else:
        rest = None
    return start, rest.end() if rest else end


def _is_command(name: Name, rest: str) -> bool:
    """Quotes hold a shell's command, 'PGPASSWORD=X psql -h db', or one setting, 'DB_PASS=two words'."""
    lead = name.before[-40:]
    if not name.text.isidentifier() or _TAKES_A_SETTING.search(lead):
        return False
    return bool(_TAKES_A_COMMAND.search(lead) or _COMMAND.match(rest))
