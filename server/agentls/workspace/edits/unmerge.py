"""Undo across a merge, which leaves a draft's work in two places. Blocking."""

import stat
from collections.abc import Sequence
from contextlib import suppress

from agentls.workspace.disk.disk import Content
from agentls.workspace.edits.carry import carry
from agentls.workspace.edits.trail import Carried, trails
from agentls.workspace.store.drafts import Drafted
from agentls.workspace.store.journal import Journal
from agentls.workspace.store.reverts import Record, Reverts
from agentls.workspace.store.undo_store import Expired
from agentls.workspace.views.draft import Draft


def landed(journal: Journal, records: Sequence[Record], *, preview: bool) -> list[Record]:
    """The share of these changes that other turns have merged out of a draft.

    It is recorded as a change of their own turn, so a redo lands no more than was accepted.
    """
    turn_ids = {record.author.turn_id for record in records}
    drafts = {record.author.draft for record in records}
    merges = {draft: Reverts(journal.store).merges(draft) for draft in drafts if draft}
    shares = []
    for trail in trails([record for record in records if record.author.draft]):
        merge = merges[trail.author.draft or ""].get(trail.path)
        if not merge or merge.id < trail.records[-1].id or merge.author.turn_id in turn_ids:
            continue
        with suppress(Expired):  # The draft's own trail reports it.
            merged = journal.fetch(merge.change.new)
            without = trail.follow(journal, merged)[-1].after
            if without != merged:
                change = merge.change._replace(old=journal.keep(trail.path, without, None).old)
                author = trail.author._replace(draft=merge.author.draft)
                [id_] = [0] if preview else journal.add(author, [change])
                shares.append(Record(id_, "applied", author, change))
    return shares


def tell_draft(draft: Draft, step: Carried, now: Content | None, *, redo: bool) -> None:
    """What an undo takes out of the merged file is the draft's again, until a redo."""
    path = step.leg.records[0].change.path
    if drafted := draft.find(path):
        base = carry(step.before, drafted.old, step.after)[0]
        if base and drafted.new and not stat.S_IMODE(base.mode):  # A new file has no mode yet.
            base = base._replace(mode=drafted.new.mode)
        draft.rebase(path, base)
    elif not redo:
        draft.put([Drafted(path, now, carry(step.after, now, step.before)[0])])
