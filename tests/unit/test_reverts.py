"""What the released version undid stays undone, and can be redone."""

from contextlib import closing

from agentls.workspace.store.journal import Author, Change, Journal
from agentls.workspace.store.reverts import Mark, Reverts
from agentls.workspace.store.undo_store import UndoStore


def test_a_turn_that_was_undone_as_a_whole_keeps_its_place(tmp_path):
    with closing(UndoStore(tmp_path)) as store:
        changes = [Change(tmp_path / "a"), Change(tmp_path / "b", state="unclear")]
        own, _ = Journal(store).add(Author("agent", "turn"), changes)
        reverts = Reverts(store)

        def next_steps():
            reverts.take_over({"turn": 1.0})
            progress = reverts.progress(["turn"])["turn"]
            return progress.to_undo, progress.to_redo

        assert next_steps() == (False, True)
        reverts.mark([Mark(own, "applied")])
        assert next_steps() == (True, False)
