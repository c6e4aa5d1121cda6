"""What an OpenID Connect provider's claims make of someone."""

from collections.abc import Mapping

from tocsin.access.roles import ADMIN, Role
from tocsin.access.tokens import AUTHOR_PREFIX
from tocsin.config.settings import OidcSettings
from tocsin.core.model.events import TeamLimit

Claims = Mapping[str, object]
GOOGLE_ISSUERS = ("https://accounts.google.com", "accounts.google.com")
_MOST_PART = 120
_YES = (True, "true")  # Cognito sends text.


def spellings_of(issuer: str) -> list[str]:
    return list(GOOGLE_ISSUERS) if issuer in GOOGLE_ISSUERS else [issuer]


def is_from_google(claims: Claims) -> bool:
    return claims.get("iss") in GOOGLE_ISSUERS


def combined(id_token: Claims, userinfo: Claims) -> Claims:
    """The ID token wins where both speak."""
    claims = {**userinfo, **id_token}
    # What is said of one address must not vouch for another.
    is_vouched = any(
        each.get("email") == claims.get("email") and is_verified(each) for each in (id_token, userinfo)
    )
    if is_vouched or "email_verified" in claims:
        claims["email_verified"] = is_vouched
    claims.pop("xms_edov", None)
    return claims


def group_claims(settings: OidcSettings) -> list[str]:
    return [name.strip() for name in settings.groups_claim.split(",") if name.strip()]


def groups_of(claims: Claims, settings: OidcSettings) -> set[str]:
    return {group for name in group_claims(settings) for group in _groups_in(claims, name, settings)}


def _groups_in(claims: Claims, name: str, settings: OidcSettings) -> set[str]:
    """Where a provider has no groups, a person's address or domain stands for one, in any letter case."""
    found = claim_in(claims, name)
    groups = {group for group in (found if isinstance(found, list) else [found]) if isinstance(group, str)}
    if name == "email" and not is_verified(claims):
        return set()
    if name not in ("email", "hd"):
        return groups
    # Only ASCII letters: the Kelvin sign, for one, would turn into a k.
    lowered = {group.encode(errors="replace").lower() for group in groups}
    named = set().union(*settings.groups.values(), (group for group, _ in settings.team_groups))
    return groups | {each for each in named if each.encode(errors="replace").lower() in lowered}


def role_of(claims: Claims, settings: OidcSettings) -> Role | None:
    groups = groups_of(claims, settings)
    if teams_of(claims, settings):
        return Role.RESPONDER
    return next((role for role in reversed(Role) if groups & settings.groups[role]), None)


def teams_of(claims: Claims, settings: OidcSettings) -> TeamLimit:
    """A group that makes them a responder or an admin for all teams lifts the limit."""
    groups = groups_of(claims, settings)
    if groups & (settings.groups[Role.RESPONDER] | settings.groups[Role.ADMIN]):
        return None
    return tuple(sorted({team for group, team in settings.team_groups if group in groups})) or None


def vouched_name(claims: Claims, settings: OidcSettings) -> str:
    """One that its bearer cannot have picked freely, or nothing."""
    if settings.name_claim:
        return _text(claim_in(claims, settings.name_claim))
    return _text(claims.get("email")) if is_verified(claims) else ""


def name_of(claims: Claims, settings: OidcSettings) -> str:
    vouched = vouched_name(claims, settings)
    if vouched and vouched.lower() != ADMIN.name and not vouched.lower().startswith(AUTHOR_PREFIX):
        return vouched
    # People can often edit these, so the provider's own id goes with them.
    labels = (_text(claims.get(name)) for name in ("preferred_username", "email", "name"))
    return f"{vouched or next(filter(None, labels), 'user')} ({_text(claims.get('sub'))})"


def is_verified(claims: Claims) -> bool:
    """Whether the provider vouches that `email` is this person's now."""
    if is_from_google(claims) and not (claims.get("hd") or _text(claims.get("email")).endswith("@gmail.com")):
        return False  # A private account keeps an address that was verified once, after its owner has left.
    # Entra has no `email_verified`.
    return claims.get("email_verified") in _YES or claims.get("xms_edov") in _YES


def claim_in(claims: Claims, name: str) -> object:
    """A name with dots is either whole, as Auth0's are, or a path, as Keycloak's are."""
    if name in claims:
        return claims[name]
    first, _, rest = name.partition(".")
    inner = claims.get(first)
    return claim_in(inner, rest) if isinstance(inner, Mapping) else None


def _text(value: object) -> str:
    text = value.strip()[:_MOST_PART] if isinstance(value, str) else ""
    return "".join(each if each.isprintable() else "\ufffd" for each in text)
