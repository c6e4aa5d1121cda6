"""What the reader shares with the client, so that both say the same of one fact."""

from tocsin.shared.due import run_at
from tocsin.shared.options import is_opted_out, team_and_severity

__all__ = ["is_opted_out", "run_at", "team_and_severity"]
