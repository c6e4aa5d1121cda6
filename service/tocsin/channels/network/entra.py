"""What the errors of Microsoft Entra ID mean, for mail and for the sign-in."""

import re

_CONSENT = "The app has no consent in this tenant. Grant admin consent under its API permissions."
_DISABLED = "The app is disabled. Enable it under Enterprise applications."
_NO_TENANT = "There is no such tenant. Copy the Directory (tenant) ID from the app's Overview."
_ADVICE = {
    "7000222": "The client secret has expired. Make a new one under the app's Certificates & secrets.",
    "7000215": "The client secret is wrong. Give the secret's Value, and not its Secret ID.",
    "7000218": "The app needs a client secret. Make one under its Certificates & secrets.",
    "700016": "This tenant has no such app. Copy the client's and the tenant's ID from the app's Overview.",
    "7000229": _CONSENT,
    "65001": _CONSENT,
    "7000112": _DISABLED,
    "70001": _DISABLED,
    "90002": _NO_TENANT,
    "900023": _NO_TENANT,
    "500011": "The tenant has no such resource. Check the scope, and that it has Exchange Online.",
    "70011": "The scope is not valid. Check its spelling.",
    "50105": "This person is not assigned to the app. Add them under its Users and groups.",
    "53003": "A Conditional Access policy blocks this. Entra's sign-in log names it.",
    "9002327": "The redirect URI is registered for a single-page application. Register it under Web.",
}
_TRANSIENT = {"90024", "90033", "90055"}


def advice_on(description: str) -> str:
    """The code in an `error_description`, its cause and its fix. It repeats nothing else of the text."""
    code = _code(description)
    advice = _ADVICE.get(code, f"Look that up at https://login.microsoftonline.com/error?code={code}")
    return f"AADSTS{code}: {advice}" if code else ""


def is_transient(description: str) -> bool:
    return _code(description) in _TRANSIENT


def _code(description: str) -> str:
    found = re.match(r"AADSTS([0-9]{1,10}):", description)
    return found[1] if found else ""
