std = "luajit"
globals = { "vim" }
max_line_length = 100
exclude_files = { "lua/agentls/protocol.lua" }
