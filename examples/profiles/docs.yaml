# Edits under docs/ and to the README go ahead; any other edit waits for you.
description: Keeps the docs true to the code.
policy: workspace_only
instructions: >-
  Keep the documentation true to the code. Search the docs for the names, options and behaviour
  that a change touches, and correct only what has become false. Keep the author's style. Most
  changes need nothing: then say so in one sentence.
disable: [run_command, read_url]
rules:
  - {allow: edit_file, path: "docs/**"}
  - {allow: edit_file, path: "/README.md"}
limits:
  turn: {requests: 20}
triggers:
  - name: sync
    files: ["src/**"]
    debounce: 2m
    caps: {runs_per_hour: 4, cost_per_day: 1}
    prompt: Update the docs for these changes.
