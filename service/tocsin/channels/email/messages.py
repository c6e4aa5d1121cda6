"""What an incident looks like as a mail, in text and in HTML."""

from collections.abc import Sequence
from email.header import Header
from email.message import EmailMessage
from email.policy import SMTP
from textwrap import indent
from zlib import crc32

from jinja2 import Environment, PackageLoader, StrictUndefined

from tocsin.channels.notice import Message, Notice, Receipt
from tocsin.channels.text import shorten
from tocsin.channels.wording import headline, readable, status_label

_HTML = Environment(
    loader=PackageLoader("tocsin.channels.email", "."),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
).get_template("message.html")


def message_id(notice: Notice) -> str:
    # Not the sender's domain: an id too long for one line is mangled in `References`.
    own = f"<{notice.key}.{notice.version}@tocsin.invalid>"
    first = notice.receipt.get("first_id", own)
    # A change of `to` begins a second thread. Whoever is in both must get the end of each.
    return own if first == own else own.replace("@", f".{crc32(first.encode()):x}@")


def thread_of(notice: Notice) -> Receipt:
    """The first mail's subject and id. Mail programs split a thread whose subject changes."""
    # `=?` would start an encoded word, which can smuggle in a line break.
    subject = shorten(headline(readable(notice)).replace("=?", "= ?"), 200).strip()
    return {
        "subject": notice.receipt.get("subject", subject),
        "first_id": notice.receipt.get("first_id", message_id(notice)),
    }


def render(notice: Notice, sender: str, recipients: Sequence[str]) -> EmailMessage:
    message, thread = readable(notice), thread_of(notice)
    mail = EmailMessage(SMTP.clone(refold_source="none"))
    mail["From"] = sender
    mail["To"] = ", ".join(recipients)
    # The policy's own folding adds a space to some subjects, and drops one from others.
    mail.set_raw("Subject", Header(thread["subject"], header_name="Subject").encode())
    mail["Date"] = notice.at
    mail["Message-ID"] = message_id(notice)
    # On the first mail too: where the server replaces `Message-ID`, as Amazon SES does, only this joins them.
    mail["References"] = thread["first_id"]
    if thread["first_id"] != message_id(notice):
        mail["In-Reply-To"] = thread["first_id"]
    mail["Auto-Submitted"] = "auto-generated"
    mail["X-Auto-Response-Suppress"] = "All"
    mail.set_content(_text(message), cte="quoted-printable")
    html = _HTML.render(message=message, status_label=status_label(message))
    mail.add_alternative(html, subtype="html", cte="quoted-printable")
    return mail


def _text(message: Message) -> str:
    paragraphs = [
        f"[{status_label(message)}] {message.title}",
        message.status,
        message.news,
        *(f"{error.label}:\n{indent(error.text, '    ')}" for error in message.errors),
        message.diagnosis,
        message.body,
        "\n".join(f"- {detail}" for detail in message.details),
        "\n".join(f"{link.label}: {link.url}" for link in message.links),
        "\n".join(f"{fact.label}: {fact.text}" for fact in message.facts),
    ]
    return "\n\n".join(filter(None, paragraphs))
