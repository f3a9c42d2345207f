"""Agents and their turns: the loop, the gate, approvals, queues, limits, hooks and compaction."""
