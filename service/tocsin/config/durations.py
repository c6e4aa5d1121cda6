import re
from datetime import timedelta

LONGEST = timedelta(days=3650)
_SECONDS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3_600),
    **dict.fromkeys(("d", "day", "days"), 86_400),
    **dict.fromkeys(("w", "week", "weeks"), 604_800),
}
_PART = re.compile(r"([0-9]{1,10}(?:\.[0-9]{1,6})?) *([a-z]+) *")


class MinutesOrMonths(ValueError):
    def __init__(self) -> None:
        super().__init__(
            "M could be minutes or months. Write a duration as 30m for minutes, or 30d for days."
        )


def parse_duration(text: object) -> timedelta:
    typed = text.strip().lower() if isinstance(text, str) and len(text) <= 60 else ""
    parts = _PART.findall(typed)
    if typed == "0":
        return timedelta()
    if not parts or _PART.sub("", typed) or any(unit not in _SECONDS for _, unit in parts):
        raise ValueError("write a duration with its unit, such as 45s, 30m, 1h30m or 2d.")
    if re.search(r"[0-9] *M\b", str(text)) and not any(_SECONDS[unit] in (1, 3_600) for _, unit in parts):
        raise MinutesOrMonths
    seconds = sum(float(amount) * _SECONDS[unit] for amount, unit in parts)
    if seconds > LONGEST.total_seconds():
        raise ValueError(f"a duration can be {LONGEST.days}d at most.")
    return timedelta(seconds=seconds)
