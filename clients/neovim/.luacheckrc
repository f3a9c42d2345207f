std = "luajit"
globals = { "vim" }
max_line_length = false -- StyLua wraps lines.
exclude_files = { "lua/agentls/protocol.lua" }
