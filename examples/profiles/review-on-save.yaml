# Findings appear as diagnostics a few seconds after a save.
extends: review
description: Reviews what you have just saved.
limits:
  turn: {requests: 10}
triggers:
  - name: save
    files: ["*.{py,js,jsx,ts,tsx,go,rs,java,kt,rb,c,h,cc,cpp,cs,swift,lua,sh}"]
    exclude: ["*.min.js", "vendor/", "dist/"]
    changes: [created, modified]
    debounce: 3s
    caps: {runs_per_hour: 30, cost_per_day: 2}
    prompt: >-
      Review these changes. The work may be unfinished, so report what is wrong, not what is
      missing.
