"""The text of a command or a skill, and how arguments fill it."""

import re
from typing import NamedTuple

from agentls.config.disk import BadFile
from agentls.config.foreign.files import File
from agentls.config.formats.front_matter import Fields, as_line

MAX_DESCRIPTION_CHARS = 200
MAX_FILLED_CHARS = 4_000_000

_WORD = re.compile(r"""(?:(\w+)=)?(?:"([^"]*)"(?!\S)|'([^']*)'(?!\S)|(\S+))""")
_SHELL = re.compile(r"(?<![\w`])!(?:`([^`\n]+)`|\{((?:[^{}]|\{\{args\}\}|\{[^{}]*\})++)\})")
_PLACEHOLDER = re.compile(
    r"\\(?P<escaped>\$(?=\d|ARGUMENTS))"
    r"|\$ARGUMENTS\[(?P<index>\d{1,3})\]"
    r"|(?P<all>\$ARGUMENTS\b|\$\{ARGUMENTS\}|\{\{args\}\})"
    r"|\$(?P<number>\d)(?![.,]?\d)"
    r"|\$\{input:(?P<input>\w+)(?::[^{}]*)?\}"
    r"|\$(?P<named>[A-Za-z]\w*)"
)


class Template(NamedTuple):
    file: File
    description: str
    hint: str
    body: str


def read_template(file: File, fields: Fields, body: str) -> Template:
    if not re.fullmatch(r"[^\s/]{1,200}", file.name):
        raise BadFile("A command's name has no spaces. Rename the file.")
    if not body:
        raise BadFile("It has no text.")
    note_differences(file, fields, body)
    about = as_line(fields.get("description")) or body.partition("\n")[0].strip("# ")
    return Template(file, about[:MAX_DESCRIPTION_CHARS], as_line(fields.get("argument_hint")), body)


def note_differences(file: File, fields: Fields, body: str) -> None:
    file.ignore(fields, "allowed_tools", "model", "tools", "agent", "mode", "context", "hooks")
    if fields.get("disallowed_tools"):
        file.flaw("Its disallowed-tools are not denied.")
    if _SHELL.search(body):
        file.notes.append("Its inline shell is run by the agent, under the policy.")


def fill(body: str, arguments: str, *, keep_missing: bool) -> str:
    """In one pass, so that nothing in an argument is expanded. Unused arguments are appended."""
    matches = list(_WORD.finditer(arguments))
    values = [match[2] or match[3] or match[4] or "" for match in matches]
    named = {match[1]: value for match, value in zip(matches, values, strict=True) if match[1]}
    words = [f"{m[1]}={value}" if m[1] else value for m, value in zip(matches, values, strict=True)]
    placeholders = list(_PLACEHOLDER.finditer(body))
    # Claude Code now counts from $0, while older files and all other tools count from $1.
    first = 0 if keep_missing and any(one["number"] == "0" for one in placeholders) else 1
    inputs = list(dict.fromkeys(one["input"] for one in placeholders if one["input"]))
    if len(placeholders) * len(arguments) > MAX_FILLED_CHARS:
        raise BadFile("The arguments are too long for this command.")
    unused = set(range(len(words)))

    def word(at: int, written: str) -> str:
        unused.discard(at)
        return words[at] if 0 <= at < len(words) else written if keep_missing or at < 0 else ""

    def value(match: re.Match[str]) -> str:
        if match["all"] or (match["input"] and len(inputs) == 1 and inputs[0] not in named):
            unused.clear()
            return arguments or (match[0] if match["input"] else "")
        if (name := match["input"] or match["named"]) in named:
            unused.difference_update(at for at, one in enumerate(matches) if one[1] == name)
            return named[name]
        if match["input"] and not named:
            return word(inputs.index(name), match[0])
        if match["index"] or match["number"]:
            return word(int(match["index"] or int(match["number"]) - first), match[0])
        return match["escaped"] or match[0]

    text, shells = _SHELL.subn(lambda match: f"<output-of>{match[1] or match[2]}</output-of>", body)
    text = _PLACEHOLDER.sub(value, text)
    if shells:
        text = f"First run each <output-of> command below, and read its output there.\n\n{text}"
    return f"{text}\n\nArguments: {arguments}" if unused else text
