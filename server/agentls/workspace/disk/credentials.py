"""The credentials in a settings file, such as `.npmrc`, which is harmless without them."""

import re

_KEY = (
    r"token|passw(?:or)?d|passphrase|(?<![a-z])pass|secret|_auth|authident|authorization"
    r"|extraheader|(?:api|access|private|secret)[_.-]?key(?:_base)?|__(?:com|org|net|io|dev)"
)
# As INI, JSON and TOML assign; as YAML does on the next line; XML; NuGet and Yarn 1.
_ASSIGNS = r"""["']?[ \t]*[=:][ \t]*|:[ \t]*\r?\n[ \t]+|>|"[ \t]+(?:value=)?(?=")"""
_SCHEME = r"(?:[\w-]{1,64}: +)?(?:(?:basic|bearer|token) +)?"
_NO_VALUE = r"""[$%{\[<]|(?:true|false|null|none)\b|["']|\s"""
_SETTING = re.compile(
    rf"""(?:{_KEY})(?:{_ASSIGNS})["']?(?>{_SCHEME})(?!{_NO_VALUE})([^\s"'<]+)""", re.IGNORECASE
)
# A short name with no password, as in `ssh://git@host`, is only an account.
_IN_URL = re.compile(r"(?<=://)(?:[^/\s:@]*:(?![$%]\{|\$)([^/\s]+)|(?!\$)([^/\s:@]{20,}))@")
_REFERENCE = re.compile(r"\$\{[\w.:]{1,200}[?-]?\}")
_CONTINUED = re.compile(r"(?:\\|: *[>|][+-]?)[ \t]*\r?$", re.MULTILINE)


def credentials(text: str) -> list[str]:
    """The values themselves. A reference such as `${NPM_TOKEN}` is none."""
    text = _REFERENCE.sub("$", text)
    in_urls = [password or token for password, token in _IN_URL.findall(text)]
    return in_urls + _SETTING.findall(_IN_URL.sub("", text))


def without_credentials(text: str) -> str:
    """The other settings, for a file with one to a line. Empty if that cannot be made sure of."""
    lines = _IN_URL.sub("", text).splitlines(keepends=True)
    if any(_CONTINUED.search(line) and credentials(line) for line in lines):
        return ""
    kept = "".join(line for line in lines if not credentials(line))
    return "" if credentials(kept) else kept
