"""The `@path` mentions in a guide or a command."""

import re

MAX_REFERENCES = 50

_CODE = re.compile(r"^ *(`{3,}|~{3,}).*?(?:^ *\1|\Z)|`[^`\n]*`", re.DOTALL | re.MULTILINE)
_REFERENCE = re.compile(r"(?<![^\s(*])@(?:\{([^{}\n]+)\}|((?:\\ |[^\s`\x00]){1,1000}))")


def references(text: str) -> list[str]:
    """Outside code. Some will be no file, but a person or a package."""
    found = (
        braced or bare.partition("#")[0].replace("\\ ", " ").rstrip(".,;:!?)*\"'")
        for braced, bare in _REFERENCE.findall(_CODE.sub(" ", text))
    )
    return list(dict.fromkeys(name for name in found if name.isprintable() and name))[
        :MAX_REFERENCES
    ]
