"""Sub-agents, transfer, teams and the task board, all made of ordinary agents."""
