"""What every channel provides, and how it reports a fault."""

from abc import ABC, abstractmethod
from types import MappingProxyType
from typing import ClassVar

from pydantic import BaseModel, ConfigDict

from tocsin.channels.notice import Limit, Notice, Receipt

TIMEOUT_SECONDS = 10


class DeliveryFault(Exception):
    """A send that failed. Its text says why and what to do, and never holds a secret."""

    receipt: Receipt = MappingProxyType({})
    """What the next attempt must know of the part that did get through."""
    was_heard = False
    """The news got through, and only an update is still owed."""
    limit: Limit | None = None
    """What its `Retry-After` holds back, at a receiver that limits its calls apart."""


class PassingFault(DeliveryFault):
    """Trying again may work."""

    def __init__(self, text: str, retry_after: float | None = None) -> None:
        super().__init__(text)
        self.retry_after = retry_after


class LastingFault(DeliveryFault):
    """Trying again will not work until someone changes something."""


class Receiver(BaseModel, ABC):
    """One entry under `receivers:`. A channel subclasses this with its settings."""

    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)

    stays_open: ClassVar[bool] = False
    """It keeps an incident open until told, as a pager does, so it hears of failed runs and a test's end."""

    type: str
    fallback: str | None = None

    def __hash__(self) -> int:
        """Pydantic's own would fail on a channel that keeps a list or a dict among its settings."""
        return hash((self.type, self.address))

    @property
    @abstractmethod
    def address(self) -> str:
        """Where messages land, so that a move can be told from new credentials. May hold a secret."""

    @property
    @abstractmethod
    def description(self) -> str:
        """Where messages land, for people to read: `Slack #data-alerts`. Never holds a secret."""

    @property
    def shows_updates(self) -> bool:
        """Whether it wants changes beside pings, failed runs, acknowledgements and the end."""
        return False

    @abstractmethod
    def wants(self, notice: Notice) -> bool:
        """Whether this channel has anything to send for the notice."""

    @abstractmethod
    def send(self, notice: Notice) -> Receipt:
        """Make one attempt, or raise a `DeliveryFault`. Retries belong to the outbox."""
