"""Passwords that a tool takes by a flag or a statement of its own, with no secret word near them."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable

from .rules import Rule, Span, groups_if
from .values import QUOTE, glimpse, is_not_plain, is_placeholder, looks_random, value_at

# Between two arguments, on a command line or in a list of them.
GAP = rf"(?:{QUOTE},\s{{0,40}}|[ \t]{{1,40}}(?:\\\n\s{{0,40}})?)"
_FLAG = r"""(?<![^\s"'])"""
_REST_OF_COMMAND = r"(?:(?!\ \|\ |\ &&\ )[^\n]|(?<=[\\,])\n)*"


def value_after(match: re.Match[str], is_secret: Callable[[str], object] = bool) -> list[Span]:
    text, at = match.string, match.end()
    start, end, _ = glimpse(text, at)
    if is_placeholder(text[start:end]) or text.startswith("-", start) or not is_secret(text[start:end]):
        return []
    return [value_at(text, at, len(text))[:2]]


def _unless_plain(match: re.Match[str]) -> list[Span]:
    return value_after(match, is_not_plain)


def _after_user(match: re.Match[str]) -> list[Span]:
    """The password of `user:password`, which may be in quotes as a whole."""
    text = match.string
    start, end, _ = glimpse(text, match.end())
    user = re.match(r"([^\s:%,]*)[:%,](?!//)", text[start:end])
    if not user or user[1].isdigit() or user[1].startswith("$("):
        return []
    password = text[start + user.end() : end]
    if password.lower() in ("", "x"):
        return [(start, start + len(user[1]))] if looks_random(user[1]) else []
    if password == user[1] == "root" or is_placeholder(password):
        return []
    if password[0] in "'\"":
        return [value_at(text, start + user.end(), len(text))[:2]]
    return [(start + user.end(), value_at(text, match.end(), len(text)).end)]


def _line_before(match: re.Match[str]) -> str:
    return match.string[max(match.start() - 80, 0) : match.start()].rpartition("\n")[2]


def _like_a_password(arguments: re.Match[str]) -> list[Span]:
    """After the first argument, one that could be no name of a host, a user or a database."""
    strings = list(re.finditer(r"""(["'])([^"'\n]{1,100})\1""", arguments[1]))[1:]
    return [
        (arguments.start(1) + each.start(2), arguments.start(1) + each.end(2))
        for each in strings
        if is_not_plain(each[2]) and not re.fullmatch(r"[a-z0-9_.:/-]+|[A-Z0-9_]+|[a-z:]+://.*", each[2])
    ]


def _tools(
    names: str, flag: str, secrets_of: Callable[[re.Match[str]], list[Span]] = value_after, *, most: int = 20
) -> Rule:
    """`flag` reaches up to the secret. Other tools take a port or a path by the same letter."""

    def in_command(command: re.Match[str]) -> Iterable[Span]:
        flags = re.compile(_FLAG + flag, re.VERBOSE).finditer(command.string, *command.span(1))
        return [span for _, found in zip(range(most), flags) for span in secrets_of(found)]

    cues = " ".join(name.partition("-")[0] for name in names.split())
    tool = "|".join(rf"{name}(?<!\w{name})" for name in names.split())
    return Rule(cues, rf"(?:{tool})(?:\.exe)?(?=[\s\"'\\])({_REST_OF_COMMAND})", in_command)


_MYSQL = (
    "mysql mysqldump mysqladmin mysqlimport mysqlpump mysqlcheck mysqlsh mysqlbinlog mariadb mariadb-dump"
)
_ORACLE = r"""["']?\w{1,40}/
    (?: \\?"([^"\n]{1,100}?)\\?" | ([^\s"']{1,100})(?=@[\w./:-]{1,200}(?![^\s"'])) | ([^\s"']{1,100}) )"""
_MONGO = "mongo mongosh mongodump mongorestore mongoexport mongoimport"

RULES = (
    _tools(f"{_MYSQL} 7z 7za unrar rar", r"""-p(?=[^\s"']|["'][^,\]])"""),
    _tools(_MYSQL, rf"-p{GAP}", _unless_plain),
    _tools("sshpass", rf"-p{GAP}?", most=1),
    _tools(
        f"{_MONGO} beeline cqlsh hdbsql login mydumper myloader exaplus rabbitmqadmin cypher-shell",
        rf"-p{GAP}",
        lambda flag: value_after(flag, lambda value: not (value.isdigit() and len(value) < 6)),
    ),
    _tools("sqlcmd bcp osql isql tsql freebcp zip unzip ipmitool", rf"-P{GAP}?"),
    _tools("redis-cli valkey-cli", rf"-a{GAP}"),
    _tools("ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami vsql", rf"-w{GAP}"),
    _tools("openssl", rf"-[kK]{GAP}"),
    _tools("curl", rf"(?:-[a-zA-Z]{{0,5}}[uU]|--(?:proxy-)?user|-E|--cert)(?:{GAP}|=)?", _after_user),
    _tools("curl", rf"(?:-b|--cookie){GAP}", lambda flag: value_after(flag, lambda value: "=" in value)),
    Rule("a", r"https?\ (?:\S{1,200}\ ){0,3}-a\ ", _after_user),  # HTTPie
    _tools("lftp smbclient rpcclient etcdctl", rf"(?:-[uU]|--user)(?:{GAP}|=)", _after_user),
    _tools("htpasswd", rf"-[a-zA-Z]{{0,4}}b[a-zA-Z]{{0,4}}(?:{GAP}\S{{1,200}}){{1,2}}{GAP}"),
    _tools("vault", rf"login{GAP}", lambda flag: value_after(flag, looks_random)),
    _tools("rabbitmqctl", rf"(?:add_user|change_password){GAP}\S{{1,80}}{GAP}"),
    Rule("isql", r"\bisql(?:\ -[a-z])*\ \w{1,80}\ \w{1,80}\ ", _unless_plain),
    _tools("mc", rf"https?://\S{{1,200}}{GAP}\S{{1,200}}{GAP}"),
    # Whatever the tool, `-p` right after a user is no port if it is no number.
    Rule(
        "u username user",
        rf"""-(?<![^\s"']-)(?:[uU]|-user(?:name)?){GAP}\S{{1,80}}?{GAP}
             {QUOTE}?-[pP]{GAP}(?!{QUOTE}?[\d:]+\b)""",
        _unless_plain,
    ),
    Rule(
        "stdin kinit sudo chpasswd fd secret secrets",
        r"""\b(?:echo|printf)\ (?:-n\ )?
            (?=[^\n|]{1,200}\|[^\n|]{0,200}
               (?:-stdin|kinit|sudo\ -S|chpasswd|-fd\ 0|\ secrets?\ (?:create|set|put|versions\ add)))""",
        value_after,
    ),
    Rule(
        "sqlplus sqlldr expdp impdp rman userid",
        rf"""(?: \b(?:sqlplus|sqlldr|expdp|impdp|rman\ target)(?:\ -\w{{1,10}}){{0,4}}\ | \b(?i:userid)= )
             {_ORACLE}""",
    ),
    Rule("conn connect", rf"(?:conn|CONN)(?:(?<![^\n]....)|(?<=SQL>\ ....))(?:ect|ECT)?\ {_ORACLE}"),
    Rule("logon", r"(?i:\.logon)\ [^\s,]{1,100},\ ?(\S*[^\s;])"),  # Teradata
    Rule("using", r"(?i:\bconnect\ to\ \w{1,40}\ user\ \S{1,40}\ using\ )", value_after),  # Db2
    Rule(
        "identified",
        r"""(?i:\bidentified\ (?:with\ \S{1,40}\ (?:by|as)|by)\ (?:(?:password|values)\ )?)""",
        lambda by: value_after(
            by, lambda value: by[0].isupper() or is_not_plain(value) or "user " in _line_before(by).lower()
        ),
    ),
    Rule("replace", r"\bIDENTIFIED\ BY\ \S{1,100}\ REPLACE\ ", value_after),
    Rule(
        "encrypt decrypt encryptbypassphrase",
        r"(?i:\b(?:pgp_sym|aes)_(?:en|de)crypt\([^\n,]{1,200},\ ?|encryptbypassphrase\()(?=')",
        value_after,
    ),
    Rule("login", rf"\.login\([^\n,()]{{1,100}},\ ?(?={QUOTE})", value_after),  # smtplib, ftplib and imaplib
    Rule(
        "connect connection getconnection ftp tls create",
        r"""(?:connect|Connection|FTP|FTP_TLS|URL\.create)\(
            ((?:\[?["'][^"'\n]{1,100}["'](?:,\ ?)?|[\w.]{1,40},\ ?){2,6})""",
        _like_a_password,
    ),
    Rule(
        "auth",
        r"\bAUTH\ (?:PLAIN\ |LOGIN\ |XOAUTH2\ |default\ )?([^\s'\"\\]+)",  # SMTP and Redis
        groups_if(is_not_plain),
    ),
    Rule("machine", r"\bmachine\ \S{1,200}\s{1,9}login\ \S{1,200}\s{1,9}password\ ", value_after),  # .netrc
    Rule("securestring", r"ConvertTo-SecureString\ (?:-String\ )?", value_after),
    Rule("net", r"\bnet\ use\ (?:\w:\ )?\\\S{1,200}\ (?:/user:\S{1,80}\ )?(?!/)", value_after),
    # A token with a line break in it, as `requests`, `http.client` and `httpx` refuse it.
    Rule(
        "header",
        rf"(?:Invalid|Illegal|in)\ header\ value:?\ b?{QUOTE}\s{{0,4}}(?:[A-Za-z]{{3,10}}\ )?([^\s'\"]+)",
    ),
    # A line of .pgpass.
    Rule("5432 5433 5439 6432", r":(?:543[239]|6432):[\w*-]{1,63}:[\w.@-]{1,63}:([^\s'\"]+)"),
)
