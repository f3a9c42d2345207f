# Put your own test command in both places. It runs unasked, in the sandbox; each edit waits for you.
description: Runs the tests after a change, and proposes a fix when they fail.
policy: workspace_only
instructions: >-
  Run `pytest -x -q`. If it passes, say so and stop. If it fails, find the cause and make the
  smallest fix. Never weaken, skip or delete a test to make it pass. If the work is plainly
  unfinished, say what fails and change nothing.
rules:
  - {allow: run_command, command: pytest}
limits:
  turn: {requests: 25, seconds: 10m}
triggers:
  - name: save
    files: ["*.py"]
    debounce: 20s
    caps: {runs_per_hour: 6, cost_per_day: 2}
    prompt: Check that the tests still pass after these changes.
