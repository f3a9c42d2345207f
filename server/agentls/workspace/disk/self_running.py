"""Files that another program acts on unasked, outside any sandbox. A change needs a person."""

import re
from collections.abc import Iterable
from functools import cache, lru_cache

from agentls.system.paths import RULES
from agentls.workspace.disk.globs import compile_globs, compile_parents
from agentls.workspace.disk.ignore import ALWAYS_IGNORED

TABLE: dict[str, tuple[str, ...]] = {
    "direnv": (".envrc", ".envrc.{local,private}"),
    "mise": ("{.,}mise{,.*}.toml", ".mise/config.toml", ".config/mise/config.toml", ".rtx.toml"),
    "VS Code": (".vscode/{settings,tasks,launch,mcp}.json", "*.code-workspace"),
    "a dev container": (".devcontainer.json", ".devcontainer/{,*/}devcontainer.json"),
    "Vim or Neovim": (".{nvim,lazy}.lua", ".{nvimrc,exrc,vimrc,lvimrc}", ".neoconf.json"),
    "coc.nvim": (".vim/coc-settings.json",),
    "Emacs": (".dir-locals{,-2}.el",),
    "Zed": (".zed/{settings,tasks,debug}.json",),
    "Helix": (".helix/{config,languages}.toml",),
    "Sublime Text": ("*.sublime-project",),
    "a JetBrains IDE": (".idea/{workspace,watcherTasks,startup}.xml", ".idea/runConfigurations/"),
    "git": (".githooks/",),
    "Husky": (".husky/", ".huskyrc{,.*}", "husky.config.{js,cjs}"),
    "pre-commit": (".pre-commit-config.{yaml,yml}", "prek.toml"),
    "Lefthook": ("{.,}lefthook{,-local}.{yml,yaml,toml,json}", ".lefthook{,-local}/"),
    "lint-staged": (".lintstagedrc{,.*}", "lint-staged.config.*"),
    "simple-git-hooks": ("{.,}simple-git-hooks.{json,js,cjs,mjs}",),
    "Overcommit": (".overcommit.yml", ".git-hooks/"),
    "Claude Code": (
        *(".mcp.json", ".claude/settings{,.local}.json"),
        *(".claude/{hooks,agents,commands,skills}/",),
    ),
    "Codex": (".codex/{config.toml,hooks.json}", ".codex/{agents,rules}/"),
    "Cursor": (".cursor/{mcp,hooks,cli,environment}.json", ".cursor/hooks/"),
    "Gemini CLI": (".{gemini,qwen}/settings.json", ".gemini/{hooks,commands,extensions}/"),
    "Copilot": (".github/hooks/",),
    "OpenCode": ("opencode.json{,c}", ".opencode/{plugin,tool}{,s}/"),
    "another agent": (
        *(".aider.conf.yml", ".{windsurf,roo,kilocode,amazonq}/{mcp,hooks}.json"),
        *(".kiro/{hooks,settings}/", ".continue/mcpServers/", ".clinerules/hooks/"),
    ),
}
"""By the program that runs them. They count in any folder, apart from dependencies."""

_DEPENDENCIES = frozenset((*ALWAYS_IGNORED, "site-packages", "vendor", "Pods", ".terraform"))
# Only for speed: every name of a workspace is tried.
_LIKELY = re.compile(
    r"/\.|\.code-w|\.sublime-p|mise\.|lefthook|git-hooks|husky|prek\.|lint-st|opencode"
)


def runner_of(relative: str) -> str | None:
    """The program that would run this file, or what is in this folder."""
    name = RULES.fold(relative).casefold()
    if not _LIKELY.search(f"/{name}"):
        return None
    # Some file systems ignore case, and trailing dots and spaces.
    parts = [part.rstrip(". ") for part in name.split("/")]
    for depth, part in enumerate(parts):
        for runner, globs in _rows_starting_with(part) if _LIKELY.search(f"/{part}") else ():
            if globs.match("/".join(parts[depth:])) and not is_dependency(relative):
                return runner
    return None


def is_settings_folder(relative: str) -> bool:
    """Whether a link or a folder that took this name could bring such files with it."""
    last = RULES.fold(relative).rpartition("/")[2]
    named = last.startswith(".") and _folder_names().match(last.rstrip(". "))
    return bool(named) and not is_dependency(relative)


def leads_to_one(relative: str) -> bool:
    """Whether such a file could lie below a link of this name."""
    globs = tuple(f"**/{glob}" for row in TABLE.values() for glob in row)
    return not is_dependency(relative) and bool(compile_parents(globs).match(f"{relative}/x"))


def is_dependency(relative: str) -> bool:
    """Packages ship their authors' settings, and nobody opens an editor there."""
    return not _DEPENDENCIES.isdisjoint(relative.split("/"))


@lru_cache(maxsize=4096)
def _rows_starting_with(name: str) -> list[tuple[str, re.Pattern[str]]]:
    return [
        (runner, compile_globs(tuple(f"./{glob}" for glob in globs), True))
        for runner, globs in (TABLE.items() if _first_names(TABLE).match(name) else ())
        if _first_names([runner]).match(name)
    ]


def _first_names(runners: Iterable[str]) -> re.Pattern[str]:
    globs = (glob for runner in runners for glob in TABLE[runner])
    return compile_globs(tuple("./" + glob.partition("/")[0] for glob in globs), True)


@cache
def _folder_names() -> re.Pattern[str]:
    globs = (glob for row in TABLE.values() for glob in row if "/" in glob)
    return compile_globs(tuple("./" + glob.partition("/")[0] for glob in globs), True)
