"""The address of a server, with a password that was pasted in as it is."""

import re
from urllib.parse import quote

# An @ after one of these belongs to the option, as in `?user=ada@example.com`.
_OPTION = re.compile(r"[?&](user|password|passfile|host|dbname|options|service|\w*application_name|ssl\w+)=")


def with_login_escaped(url: str) -> str:
    """A raw @, /, ? or # would end the password early, and its tail would be shown as the host."""
    scheme, _, rest = url.partition("://")
    login = _OPTION.split(rest, maxsplit=1)[0].rpartition("@")[0]
    user, colon, password = login.partition(":")
    if not login or scheme.startswith("sqlite") or rest.startswith("/"):
        return url
    return f"{scheme}://{quote(user, safe='%')}{colon}{quote(password, safe='%')}{rest[len(login) :]}"
