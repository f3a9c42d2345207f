"""`agentls completion`."""

from argparse import ArgumentParser, Namespace

from agentls.cli.main import COMMANDS, build_parser


def configure(parser: ArgumentParser) -> None:
    parser.epilog = """\
examples:
  agentls completion bash > ~/.local/share/bash-completion/completions/agentls
  agentls completion zsh > ~/.zfunc/_agentls      # a folder in $fpath"""
    parser.add_argument("shell", choices=["bash", "zsh"])


def run(args: Namespace) -> int:
    import shtab

    print(shtab.complete(build_parser(COMMANDS), shell=args.shell))
    return 0
