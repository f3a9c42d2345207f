-- Keys in the plugin's own buffers. Each belongs to a named action, which the settings can rebind.

local async = require("agentls.async")
local config = require("agentls.config")

local M = {}

local DEFAULTS = {
  help = "g?",
  close = "q",
  open = "<CR>",
  send = "<CR>",
  send_insert = "<C-s>",
  follow_up = "g<CR>",
  older_prompt = "<Up>",
  newer_prompt = "<Down>",
  stop = "<C-c>",
  cycle_mode = "<S-Tab>",
  cycle_mode_insert = "<S-Tab>",
  write = "i",
  fold = "za",
  next_turn = "]]",
  previous_turn = "[[",
  undo = "u",
  redo = "<C-r>",
  skip = "gs",
  rewind = "gb",
  fork = "gB",
  accept = "ga",
  always = "gA",
  auto = "gm",
  refuse = "gr",
  comment = "gR",
  amend = "ge",
  accept_hunk = "dp",
  refuse_hunk = "do",
  keep_file = "dP",
  revert_file = "dO",
  keep_both = "d+",
  hand_over = "gH",
  next_hunk = "]c",
  previous_hunk = "[c",
  next_file = "]f",
  previous_file = "[f",
  remove = "dd",
  steer = "s",
  fire = "f",
  pause = "p",
  add_task = "a",
}

--- An action's name, its description, and what it does.
---@alias agentls.Binding [string, string, function]

---@param action string
---@return string|false
function M.of(action)
  local chosen = config.get().keys[action]
  return chosen == nil and DEFAULTS[action] or chosen or false
end

--- Keys with a word each, for a winbar or a row.
---@param hints ([string, string]|false)[] Actions and their words.
---@return agentls.Chunk[]
function M.hints(hints)
  local chunks = {}
  for _, hint in ipairs(hints) do
    local key = hint and M.of(hint[1])
    if hint and key then
      table.insert(chunks, { (#chunks > 0 and "  " or "") .. key, "Key" })
      table.insert(chunks, { " " .. hint[2], "Muted" })
    end
  end
  return chunks
end

---@param bindings agentls.Binding[]
local function show_help(bindings)
  local rows = {}
  for _, binding in ipairs(bindings) do
    local key = M.of(binding[1])
    if key then
      table.insert(rows, { { ("%-7s"):format(key), "Key" }, { binding[2] } })
    end
  end
  require("agentls.ui.float").open("Keys", rows)
end

--- Each action runs as a task. One whose name ends in "_insert" is for Insert mode.
---@param buf integer
---@param bindings agentls.Binding[]
function M.bind(buf, bindings)
  local help = {
    "help",
    "Show the keys",
    function()
      show_help(bindings)
    end,
  }
  for _, binding in ipairs({ help, unpack(bindings) }) do
    local key = M.of(binding[1])
    if key then
      vim.keymap.set(vim.endswith(binding[1], "_insert") and "i" or "n", key, function()
        async.run(binding[3])
      end, { buffer = buf, nowait = true, desc = binding[2] })
    end
  end
end

return M
