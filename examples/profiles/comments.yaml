# End a comment with the word AI and an exclamation mark, then save. `agentls undo` takes it back.
description: Does what a comment in the code asks for.
policy: workspace_only
instructions: >-
  The user calls you with a comment that ends in "AI!". Do what it asks, in the code around it, and
  then remove that comment. Change nothing else.
rules:
  - {allow: edit_file}
triggers:
  - name: call
    contains: '(#|//|--|;|/\*|<!--).*\bAI!\s*(\*/|-->)?\s*$'
    exclude: [".agentls/"]
    debounce: 0.3s
    caps: {runs_per_hour: 60, cost_per_day: 5}
    prompt: Act on the comments that call for you.
