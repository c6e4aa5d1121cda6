"""Tells a token that a program drew at random from a name that a person chose.

Length and alphabet cannot: `payments` is as good a suffix as `x7k2p9qa`. Spelling can. In doubt a token is a
name, since a random one that is kept costs a message, and a name that is masked hides a fault.
"""

import re
from itertools import pairwise

# For each letter, those that often follow it in English and in identifiers, and those that sometimes do.
_FOLLOWERS = {
    "a": ("bcdgiklmnprstuvwxy", "aefhz"),
    "b": ("aeilorsuy", "bcdfjmpt"),
    "c": ("acehiklorstuy", "dfmp"),
    "d": ("adeilorsuy", "bcfghjmnptvw"),
    "e": ("abcdefgilmnopqrstuvwxy", "hjkz"),
    "f": ("aefilortu", "cdsy"),
    "g": ("aeghilnorsu", "cdfmpty"),
    "h": ("aeiortuy", "bcdflmnps"),
    "i": ("abcdefglmnoprstvxz", "kqu"),
    "j": ("aeou", "is"),
    "k": ("aeis", "bdflnoprtuwy"),
    "l": ("adeilopstuvy", "bcfgkmr"),
    "m": ("abeimopsu", "cdflnrty"),
    "n": ("acdefgiklnopstuv", "bhjmqrwyz"),
    "o": ("abcdfgiklmnoprstuvw", "ehjxy"),
    "p": ("aehiloprstu", "bcdfgkmny"),
    "q": ("u", ""),
    "r": ("acdefgiklmnoprstuvy", "bhw"),
    "s": ("acehiklmopstuy", "bdfgnqrvw"),
    "t": ("acehilorstuy", "bdfgmnpwz"),
    "u": ("abcdegilmnprst", "fox"),
    "v": ("aeio", ""),
    "w": ("aehinors", "dlt"),
    "x": ("eipt", "acy"),
    "y": ("elmnpst", "abcdfiorw"),
    "z": ("aeioz", "luy"),
}
_ABBREVIATION = re.compile(
    r"""(?:ms|my|pg|t|pl)?sql | https? | html | s?ftps? | smtp | grpc | [jo]dbc | hdfs | k8s | s3 | ec2
      | aws | gc[ps] | rds | sqs | dwh | dbt | etl | crm | cdc | csv | xml | pdf | kpi | mgmt | stg | prd
      | tmp | xgb | (?<=[a-z]{3})\d\d?[dh]\Z | (?:east|west)\d[a-f]?
      | \A(?:bq|db|dw|ml|pg|fx|qa) | (?:db|dw|qa|mq)\Z | \Av\d | v\d\Z | (?:fy)?20[123]\d(?:[qh]\d)?""",
    re.VERBOSE,
)
# A generated name's suffix, and a ReplicaSet's hash.
_KUBERNETES = re.compile(r"[bcdfghjklmnpqrstvwxz2456789]{5}|[bcdf4-9]{8,10}")
_HASH = re.compile(r"(?![a-f]{5,9}\d{1,3}\Z)(?=.*\d)[0-9a-f]{7,}|[0-9a-f]{12,}")
_RUNS = re.compile(r"[a-z]+|\d+")
_SYLLABLE = re.compile(r"[aeiouy].|.[aeiouy]")
_SHORTEST = 8
# In eight characters. Few random tokens have no digit, and most names have none.
_ODD_FOR_LETTERS, _ODD_WITH_DIGITS = 5, 2


def looks_random(token: str) -> bool:
    """For a run of letters and digits. A plain number does not: it may be a shard or a tenant."""
    lowered = token.lower()
    if token.isdigit():
        return False
    if _KUBERNETES.fullmatch(token):
        return not _ABBREVIATION.fullmatch(token.rstrip("0123456789"))
    if _HASH.fullmatch(lowered):
        return True
    limit = _ODD_FOR_LETTERS if token.isalpha() else _ODD_WITH_DIGITS
    return len(token) >= _SHORTEST and _oddness(lowered) >= limit * len(token) / _SHORTEST


def _oddness(token: str) -> int:
    odd = 0
    for part in _ABBREVIATION.split(token):
        runs = _RUNS.findall(part)
        for place, run in enumerate(runs, 1):
            if run.isdigit():
                # Names end in a number, or have `2` for "to".
                odd += 1 if place == len(runs) or run == "2" else 3
            else:
                odd += _oddness_of_letters(run) + 2 * (len(runs) > 1 and not _SYLLABLE.search(run))
    return odd


def _oddness_of_letters(letters: str) -> int:
    """Below zero for what is surely a word, which makes up for a number beside it."""
    odd = sum(
        0 if second in _FOLLOWERS[first][0] else 1 if second in _FOLLOWERS[first][1] else 2
        for first, second in pairwise(letters)
    )
    is_a_word = len(letters) >= 4 + odd and odd <= 2 and _SYLLABLE.search(letters)
    return odd - 3 if is_a_word else odd
