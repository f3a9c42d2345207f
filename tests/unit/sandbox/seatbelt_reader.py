"""Reads sandbox-exec's options and decides as we understand Seatbelt to. It is not Seatbelt."""

import re
from fnmatch import fnmatchcase
from pathlib import Path

TOKEN = re.compile(r'#?"[^"]*"|;.*|[()]|[^\s()]+')


class Reader:
    def __init__(self, options):
        flag, self.text, *defined = options
        assert flag == "-p" and all(word.startswith("-D") for word in defined)
        self.parameters = dict(word[2:].split("=", 1) for word in defined)
        stack = [[]]
        for token in TOKEN.findall(self.text):
            if token == "(":
                stack.append([])
            elif token == ")":
                stack[-2].append(stack.pop())
            elif not token.startswith(";"):
                stack[-1].append(token)
        [self.rules] = stack

    def allows(self, operation, subject):
        for action, *rest in reversed(self.rules):
            names = [word for word in rest if isinstance(word, str)]
            filters = [word for word in rest if isinstance(word, list)]
            named = any(name == "default" or fnmatchcase(operation, name) for name in names)
            if named and (not filters or any(self._holds(f, str(subject)) for f in filters)):
                return action == "allow"
        raise AssertionError("there is no default")

    def _holds(self, condition, subject):
        kind, *words = condition
        if kind == "require-all":
            return all(self._holds(word, subject) for word in words)
        values = [
            self.parameters[word[1].strip('"')] if isinstance(word, list) else word.strip('#"')
            for word in words
        ]
        tests = {
            "literal": lambda value: subject == value,
            "subpath": lambda value: Path(subject).is_relative_to(value),
            "regex": lambda value: re.search(value, subject),
            "remote": lambda value: fnmatchcase(subject, value),
            "local": lambda value: fnmatchcase(subject, value),
        }
        return kind in tests and any(map(tests[kind], values))
