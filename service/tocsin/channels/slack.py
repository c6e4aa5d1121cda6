"""Slack: with a bot token, one message per incident, edited in place; by incoming webhook, one per ping."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Self, TypeVar

from pydantic import field_validator, model_validator

from tocsin.channels.channel import DeliveryFault, PassingFault, Receiver
from tocsin.channels.milestones import is_first_ping_or_end, is_newly
from tocsin.channels.notice import Limit, Notice, Receipt
from tocsin.channels.settings import BaseUrl, Secret, SecretUrl, Token
from tocsin.channels.slack_api import ContentRefused, MessageGone, post_to_webhook
from tocsin.channels.slack_content import Content, render, render_reply, render_short

if TYPE_CHECKING:
    from tocsin.channels.slack_bot import SlackBot

_Result = TypeVar("_Result")
_EVERYONE = "everyone"
_NAME_A_CHANNEL = 'write channel: "#data-alerts", with the quotes, since # starts a comment in YAML'


class SlackReceiver(Receiver):
    token: Token | None = None
    channel: str | None = None
    webhook_url: SecretUrl | None = None
    api_url: BaseUrl = "https://slack.com/api/"
    signing_secret: Secret | None = None
    app_token: Token | None = None
    may_rerun: tuple[str, ...] = ()

    @field_validator("may_rerun", mode="before")
    @classmethod
    def _as_list(cls, typed: object) -> object:
        return typed.replace(",", " ").split() if isinstance(typed, str) else typed

    @field_validator("may_rerun")
    @classmethod
    def _are_users(cls, users: tuple[str, ...]) -> tuple[str, ...]:
        if not all(re.fullmatch(f"[UW][A-Z0-9]{{8,14}}|{_EVERYONE}", user) for user in users):
            raise ValueError(f"write Slack's ids of users (U012AB3CD), not names or groups, or {_EVERYONE}")
        return users

    @field_validator("channel")
    @classmethod
    def _is_named(cls, channel: str | None) -> str | None:
        if channel is not None and not channel.strip():
            raise ValueError(f"is empty: {_NAME_A_CHANNEL}")
        return channel and channel.strip()

    @model_validator(mode="after")
    def _has_one_way_in(self) -> Self:
        if self.token is None and self.webhook_url is None:
            raise ValueError("Slack needs either `token` and `channel`, or `webhook_url`")
        if self.token is not None and self.webhook_url is not None:
            raise ValueError("give `token` or `webhook_url`, not both; only a token can edit its messages")
        if self.token is not None and self.channel is None:
            raise ValueError(f"`token` needs a channel: {_NAME_A_CHANNEL}")
        if self.token is None and self._hears_clicks:
            raise ValueError("buttons need `token` and `channel`: a webhook cannot edit its messages")
        if self.may_rerun and not self._hears_clicks:
            raise ValueError("`may_rerun` needs buttons: add `app_token` or `signing_secret`")
        return self

    @property
    def _hears_clicks(self) -> bool:
        return self.signing_secret is not None or self.app_token is not None

    @property
    def address(self) -> str:
        return self.webhook_url.get_secret_value() if self.webhook_url else f"{self.api_url} {self.channel}"

    @property
    def description(self) -> str:
        return "Slack incoming webhook" if self.webhook_url else f"Slack {self.channel}"

    @property
    def shows_updates(self) -> bool:
        return self.token is not None

    def lets_rerun(self, user_id: str) -> bool:
        return user_id in self.may_rerun or _EVERYONE in self.may_rerun

    def bot(self) -> "SlackBot":
        from tocsin.channels.slack_bot import SlackBot  # 10 MB, which the web process can mostly do without.

        assert self.token is not None
        return SlackBot(self.token.get_secret_value(), self.api_url)

    def wants(self, notice: Notice) -> bool:
        return self.shows_updates or is_first_ping_or_end(notice)

    def send(self, notice: Notice) -> Receipt:
        notice = replace(
            notice,
            takes_actions=notice.takes_actions and self._hears_clicks,
            can_rerun=notice.can_rerun and bool(self.may_rerun),
        )
        if self.token is None or self.channel is None:
            _rich_or_short(partial(post_to_webhook, self.address), notice)
            return {}
        bot = self.bot()
        if "ts" in notice.receipt and "channel" in notice.receipt:
            with suppress(MessageGone):
                _follow_up(bot, notice)
                return {name: notice.receipt[name] for name in ("channel", "ts")}
        with _within(Limit.NOTIFICATIONS, notice):
            return _rich_or_short(partial(bot.post, self.channel), notice)


def _follow_up(bot: "SlackBot", notice: Notice) -> None:
    """An edit, and perhaps a reply. A ping's reply does not wait for an edit that fails."""
    edited, failed_edit = {"edited": str(notice.version)}, None
    wants_reply = notice.ping or is_newly(notice, "resolved")
    try:
        if not (wants_reply and edited.items() <= notice.receipt.items()):
            with _within(Limit.UPDATES, notice):
                _rich_or_short(partial(bot.edit, notice.receipt), replace(notice, ping=False))
    except DeliveryFault as fault:
        if isinstance(fault, MessageGone) or not notice.ping:
            raise
        failed_edit = fault
    try:
        if wants_reply:
            with _within(Limit.NOTIFICATIONS, notice):
                bot.reply(notice.receipt, render_reply(notice), also_in_channel=notice.ping)
    except DeliveryFault as fault:
        fault.receipt = {} if failed_edit else edited
        raise
    if failed_edit:
        failed_edit.was_heard = True
        raise failed_edit


@contextmanager
def _within(limit: Limit, notice: Notice) -> Iterator[None]:
    """Slack limits posts and edits apart, so a pause in one does not hold back the other."""
    try:
        if seconds := notice.pauses.get(limit):
            raise PassingFault(f"Slack has asked for a pause in {limit}, which still lasts.", seconds)
        yield
    except DeliveryFault as fault:
        fault.limit = limit
        raise


def _rich_or_short(send: Callable[[Content], _Result], notice: Notice) -> _Result:
    try:
        return send(render(notice))
    except ContentRefused:
        return send(render_short(notice))
