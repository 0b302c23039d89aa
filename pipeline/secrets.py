"""Takes passwords out of text, before it is printed or stored. No other code does this."""

import re

_VALUE = r"""'(?:\\.|''|[^'\\])*'|"(?:\\.|[^"\\])*"|\{[^}]*\}"""
_PASSWORD = r"[\w.-]*(?:password|passwd|passphrase|pwd)"
_KEY = r"[\w.-]*(?:secret|token|signature|credential|(?:access|account|api|client|private|secret)[._-]?key)|sig"
# In each, the first group stays and the rest goes. A password may hold any character, so a match errs on the long side.
_SECRETS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        # scheme://user:password@host, also after a path's tidying has made the two slashes one
        r"((?<![\w+.-])[\w+.-]{2,}:/+[^\s:/]*:)[^\n]+(?=@)",
        # user:password@host, with no scheme; and Oracle's user/password@host
        r"((?<![^\s'\"(=/])[\w.-]+:(?!/))[^\s']+(?=@[\w.(\[-])",
        # scheme://user:password, with the @ forgotten. A port has only digits.
        r"(\b[\w+.-]{2,}://[\w.-]+:)(?!\*\*\*|\d*(?:[/?,;\s'\":)]|\.?$|\.\s))[^\s']+",
        r"(jdbc:oracle:\w+:[^\s/]+/)\S+(?=@)",
        # A parameter of a URL, or of an ODBC string. Those after it go too, as they may be the rest of a password.
        rf"([?&;] ?(?:{_PASSWORD}|{_KEY})=)(?:{_VALUE}|[^\n&;]*(?=[&;]\w+=))?\S*",
        # libpq's password=..., and DuckDB's CREATE SECRET
        rf"((?<![\w.-]){_PASSWORD}\s*=\s*)(?!\*\*\*)(?:{_VALUE}|\S+)",
        rf"((?<![\w.-])(?:{_PASSWORD}|secret|session_token)\s+)'(?:''|[^'])*'",
    )
]


def redacted(text: str) -> str:
    """The text with *** for the secret of anything that looks like a connection string."""
    for pattern in _SECRETS:
        text = pattern.sub(r"\1***", text)
    return text
