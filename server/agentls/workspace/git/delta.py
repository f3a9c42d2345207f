"""What a command did to a repository. Undo applies the same, the other way round."""

from typing import Self

from pydantic import BaseModel

Moves = dict[str, tuple[str | None, str | None]]
"""By name, the value before and after. None stands for absent."""


def moves(before: dict[str, str], after: dict[str, str]) -> Moves:
    names = sorted(before.keys() | after.keys())
    return {n: (before.get(n), after.get(n)) for n in names if before.get(n) != after.get(n)}


class CheckoutDelta(BaseModel):
    top: str
    folder: str
    head: tuple[str, str]
    index: Moves = {}
    files: Moves = {}
    """Those of an operation that is under way."""

    @property
    def is_empty(self) -> bool:
        return self.head[0] == self.head[1] and not self.index and not self.files

    def reversed(self) -> Self:
        turned = {"index": _reversed(self.index), "files": _reversed(self.files)}
        return self.model_copy(update={"head": self.head[::-1], **turned})

    def then(self, later: Self) -> Self:
        head = self.head[0], later.head[1]
        index, files = _joined(self.index, later.index), _joined(self.files, later.files)
        return self.model_copy(update={"head": head, "index": index, "files": files})


class Delta(BaseModel):
    folder: str
    checkouts: list[CheckoutDelta]
    refs: Moves = {}
    stashes: Moves = {}
    """By id, the message; oldest first."""
    made: list[str] = []
    """The new commits."""

    @property
    def is_empty(self) -> bool:
        return not self.refs and not self.stashes and all(c.is_empty for c in self.checkouts)

    @property
    def tips(self) -> list[str]:
        """The ids that it leads to."""
        heads = [
            c.head[1] for c in self.checkouts if c.head[1] != c.head[0] and "/" not in c.head[1]
        ]
        stashed = [id_ for id_, (_, message) in self.stashes.items() if message is not None]
        return list(
            dict.fromkeys([*(new for _, new in self.refs.values() if new), *heads, *stashed])
        )

    def reversed(self) -> Self:
        turned = {"refs": _reversed(self.refs), "stashes": _reversed(self.stashes)}
        checkouts = [checkout.reversed() for checkout in self.checkouts]
        return self.model_copy(update={"checkouts": checkouts, **turned})

    def leads_to(self, later: Self) -> bool:
        """False if somebody else moved one of their refs between the two."""
        heads = {checkout.folder: checkout.head[1] for checkout in self.checkouts}
        return all(heads.get(c.folder, c.head[0]) == c.head[0] for c in later.checkouts) and all(
            self.refs[name][1] == old for name, (old, _) in later.refs.items() if name in self.refs
        )

    def then(self, later: Self) -> Self:
        checkouts = {checkout.folder: checkout for checkout in self.checkouts}
        for one in later.checkouts:
            checkouts[one.folder] = first.then(one) if (first := checkouts.get(one.folder)) else one
        return type(self)(
            folder=self.folder,
            checkouts=list(checkouts.values()),
            refs=_joined(self.refs, later.refs),
            stashes=_joined(self.stashes, later.stashes),
            made=[*self.made, *later.made],
        )


def _reversed(moved: Moves) -> Moves:
    return {name: (new, old) for name, (old, new) in moved.items()}


def _joined(first: Moves, second: Moves) -> Moves:
    both = first | {n: (first.get(n, move)[0], move[1]) for n, move in second.items()}
    return {name: (old, new) for name, (old, new) in both.items() if old != new}
