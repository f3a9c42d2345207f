-- A badge for as long as anybody talks with an agent. It needs no statusline, and cannot be closed.

local connection = require("agentls.daemon.connection")
local state = require("agentls.daemon.state")
require("agentls.ui.highlights")

local M = {}

---@alias agentls.Microphone "on"|"off"|"connecting"

local LABELS =
  { on = " ● Microphone on ", off = " ○ Microphone off ", connecting = " ○ Connecting… " }

---@type agentls.Microphone?
local own
---@type integer?
local win

---@return agentls.Microphone?
local function current()
  local found = own
  for _, agent in pairs(state.agents) do
    if agent.microphone then
      return "on"
    elseif agent.microphone == false then
      found = found or "off"
    end
  end
  return found
end

local function draw()
  local now = current()
  local open = win and vim.api.nvim_win_is_valid(win) and win or nil
  if
    open and not (now and vim.api.nvim_win_get_tabpage(open) == vim.api.nvim_get_current_tabpage())
  then
    pcall(vim.api.nvim_win_close, open, true)
    open = nil
  end
  if not now then
    return
  end
  local width = vim.fn.strdisplaywidth(LABELS[now])
  local place =
    { relative = "editor", row = 0, col = vim.o.columns - width, width = width, height = 1 }
  if open then
    vim.api.nvim_win_set_config(open, place)
  else
    local buf = vim.api.nvim_create_buf(false, true)
    vim.bo[buf].bufhidden = "wipe"
    local look =
      { style = "minimal", border = "none", focusable = false, zindex = 250, noautocmd = true }
    open = vim.api.nvim_open_win(buf, false, vim.tbl_extend("error", place, look))
  end
  win = open
  vim.api.nvim_buf_set_lines(vim.api.nvim_win_get_buf(open), 0, -1, false, { LABELS[now] })
  vim.wo[open].winhighlight = "Normal:" .. (now == "on" and "AgentlsError" or "AgentlsMuted")
end

--- The state of this editor's own microphone, which holds even while the daemon is lost.
---@param microphone agentls.Microphone?
function M.report(microphone)
  own = microphone
  draw()
end

local redraw = vim.schedule_wrap(draw)
connection.on("changed", redraw)
vim.api.nvim_create_autocmd({ "TabEnter", "VimResized", "WinClosed" }, {
  group = vim.api.nvim_create_augroup("agentls.microphone", {}),
  callback = function()
    redraw()
  end,
})

return M
