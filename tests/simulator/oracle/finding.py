from datetime import datetime
from typing import NamedTuple


class Finding(NamedTuple):
    property: int
    kind: str
    at: datetime
    text: str
