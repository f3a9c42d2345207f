"""The usual ways to spell one command, so that a remembered yes holds for all of them."""

import re

from agentls.policy.shell.parse import Words

_ENVIRONMENT = re.compile(r"(\./)?(\.?v?env/bin|node_modules/\.bin)/(?=[\w.-]+$)")
_PYTHON = re.compile(r"python[\d.]*")
# For any other name, `python -m NAME` and `npx NAME` may be another program than NAME.
_TOOLS = re.compile(
    r"pytest|mypy|ruff|black|flake8|pylint|pyright|isort|coverage|tox|pip"
    r"|jest|vitest|mocha|tsc|eslint|prettier|playwright"
)


def without_timeout(words: Words) -> Words:
    timed = words[:1] == ("timeout",) and words[2:] and re.fullmatch(r"[\d.]+[smh]?", words[1])
    return words[2:] if timed else words


def plainest(words: Words) -> Words:
    """`uv run pytest`, `.venv/bin/pytest` and `python3 -m pytest` are all `pytest`."""
    if not words:
        return words
    program = words[0][found.end() :] if (found := _ENVIRONMENT.match(words[0])) else words[0]
    words = ("python" if _PYTHON.fullmatch(program) else program, *words[1:])
    match words:
        case ("npm" | "pnpm" | "yarn" as manager, "run", "test", *rest):
            return (manager, "test", *rest)
        case (
            ("uv" | "poetry" | "pdm" | "pipenv", "run", *rest)
            | ("python", "-m", *rest)
            | (
                "npx",
                *rest,
            )
            | ("pnpm" | "npm", "exec", *rest)
        ):
            inner = plainest(tuple(rest))
            return (
                inner if inner and (_TOOLS.fullmatch(inner[0]) or inner[0] == "python") else words
            )
    return words
