-- A plan that waits for an answer, in a buffer in which the user may edit it.

local keys = require("agentls.ui.keys")
local rows = require("agentls.ui.rows")
local text = require("agentls.text")

local M = {}

---@type table<string, integer> By approval.
local buffers = {}

--- With the user's edits, if there are any.
---@param approval agentls.Approval
---@return string
function M.text(approval)
  local buf = buffers[approval.approvalId]
  local is_open = buf and vim.api.nvim_buf_is_loaded(buf)
  return is_open and table.concat(text.lines(buf), "\n") or approval.args.plan
end

---@param approval agentls.Approval
---@param bindings agentls.Binding[]
---@param hints agentls.Chunk[]
---@return function close
function M.open(approval, bindings, hints)
  local id = approval.approvalId
  local buf = buffers[id]
  if not (buf and vim.api.nvim_buf_is_loaded(buf)) then
    buf = rows.scratch("plan/" .. id)
    buffers[id] = buf
    text.replace(buf, vim.split(approval.args.plan, "\n"))
    vim.bo[buf].filetype = "markdown"
    keys.bind(buf, bindings)
  end
  local win = vim.fn.bufwinid(buf)
  if win == -1 then
    win = vim.api.nvim_open_win(buf, false, { split = "above", win = -1 })
    rows.set_options(win, { wrap = true, winbar = rows.bar({ { "Plan", "Title" } }, hints) })
  end
  vim.api.nvim_set_current_win(win)
  return function()
    buffers[id] = nil
    if vim.api.nvim_buf_is_valid(buf) then
      vim.api.nvim_buf_delete(buf, { force = true })
    end
  end
end

return M
