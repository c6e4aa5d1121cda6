"""Who is signed in. It is kept in SQL, so that an end holds on every node and for every copy of a cookie."""

from datetime import datetime, timedelta

from tocsin.access.hashing import digest_of, new_secret
from tocsin.access.roles import Role, User
from tocsin.store import access
from tocsin.store.database import Database

LONGEST_SESSION = timedelta(days=14)


def begin_session(database: Database, user: User, now: datetime, length: timedelta) -> str:
    """Gives the session's secret."""
    secret = new_secret()
    row = {"name": user.name, "role": user.role.value, "token_id": user.token_id, "expires_at": now + length}
    # People must get in while a standby is missing, and a session that is lost costs only a sign-in.
    with database.write(durable=False) as connection:
        access.add_session(connection, now, digest=digest_of(secret), teams=user.teams, **row)
    return secret


def user_of_session(database: Database, secret: str, now: datetime) -> User | None:
    with database.read() as connection:
        holder = access.session_holder(connection, digest_of(secret), now)
    if holder is None:
        return None
    name, role, token_id, teams = holder
    return User(name, Role(role), token_id, teams)


def end_session(database: Database, secret: str) -> None:
    with database.write() as connection:
        access.delete_session(connection, digest_of(secret))
