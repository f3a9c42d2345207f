"""Carrying a change of a whole file, of any kind, over to what that file has become."""

from agentls.workspace.disk.disk import Content
from agentls.workspace.edits.proposal import reviewable
from agentls.workspace.text.form import encode_like, same
from agentls.workspace.text.merge import merge


def carry(
    base: Content | None, current: Content | None, wanted: Content | None
) -> tuple[Content | None, str | None]:
    """As much of the change from `base` to `wanted` as fits `current`, and what kept the rest."""
    if current is None or base is None or wanted is None:
        if _equal(current, wanted):
            return current, None
        if _equal(current, base):
            return wanted, None
        if current is None:
            return None, "It has been deleted since."
        return current, "It has been changed since." if base else "Another file is in its place."
    if current.is_folder and wanted.is_folder:
        return wanted if base.is_folder and base != wanted else current, None
    # A mode that the change left alone stays as it is now.
    mode = wanted.mode if base.mode != wanted.mode and current.mode == base.mode else current.mode
    same_kind = current.is_file == base.is_file == wanted.is_file
    if same_kind and wanted.data in (current.data, base.data):
        return Content(current.data, mode), None
    if current.data == base.data and current.is_file == base.is_file:
        return Content(
            wanted.data, mode if current.is_file == wanted.is_file else wanted.mode
        ), None
    was, now, then = map(reviewable, (base, current, wanted))
    if was is None or now is None or then is None:
        return current, None if current == wanted else "It has been changed since, and is not text."
    text, conflicts = merge(was, now, then)
    restyled = (
        encode_like(base.data, then) != wanted.data and encode_like(base.data, now) == current.data
    )
    merged = Content(encode_like(wanted.data if restyled else current.data, text), mode)
    return merged, "The same lines have been changed since." if conflicts else None


def _equal(one: Content | None, other: Content | None) -> bool:
    if one is None or other is None:
        return one is other
    if one.is_file and other.is_file:
        text = reviewable(one)
        return one.data == other.data or (text is not None and same(text, reviewable(other)))
    return one == other or (one.is_folder and other.is_folder)
