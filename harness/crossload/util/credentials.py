"""Keeps the credentials in URLs out of messages, logs and stored files."""

import re

LOGIN_ADVICE = (
    "Start the URL with https://, and in the password write / as %2F, # as %23 and ? as %3F."
)
# A password can hold `/`, `#` or `@`, so all goes up to the last `@` of the word. On a hub, that
# sign starts a revision.
_LOGIN = re.compile(r"(?<=[A-Za-z0-9]://)(?<!\bhf://)(?!/)\S{1,2000}@")
_LOGIN_WITHOUT_SCHEME = re.compile(
    r"(?<![^\s`'\"(=])[\w.%+-]{1,200}:(?!//)\S{1,2000}@(?=[\w-]+(\.[\w.-]+|:\d+)?(:\d+)?/)"
)
_CONDA_TOKEN = re.compile(r"(://[^/\s]{1,300}/t/)[^/\s]+")
_QUERY = re.compile(r"(://[^\s?]{1,2000}\?)[^\s)`'\"]+")
# urllib3 names a request by its path alone.
_SIGNED_PATH = re.compile(r"(url: /[^\s?]{0,2000}\?)\S+")


def redact(text: str) -> str:
    """Hide the credentials in any URL: user and password, a conda token, a signed query."""
    if "@" in text:
        text = _LOGIN_WITHOUT_SCHEME.sub("***@", _LOGIN.sub("***@", text))
    if "://" in text or "?" in text:
        for pattern in (_CONDA_TOKEN, _QUERY, _SIGNED_PATH):
            text = pattern.sub(r"\1***", text)
    return text


def strip_credentials(url: str) -> str:
    """The URL without its login and its query."""
    return re.sub(r"(?<=://)[^/@]*@|(?<=://)[^/:@]*:(?!\d+/).*@", "", url).partition("?")[0]


def has_misplaced_login(url: str) -> bool:
    """Whether a parser would take a part of its password for a host, a path or a fragment."""
    scheme, separator, rest = url.partition("://")
    if not separator:
        return bool(re.fullmatch(r"[^/:@]+:.*@.+", url))
    login, at, _ = rest.rpartition("@")
    is_path = scheme == "file" or re.match(r"([^/@#?]*@)?[^/:@]+(:\d+)?/", rest)
    return bool(at and re.search(r"[/#?]", login) and not is_path)
