"""The machine, as people and models are told."""

import platform


def description() -> str:
    return f"{platform.system().replace('Darwin', 'macOS')} {platform.machine()}"
