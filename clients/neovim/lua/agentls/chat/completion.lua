-- Completes a path or a resource after "@", and a command after a first "/".

local async = require("agentls.async")
local attachments = require("agentls.chat.attachments")
local slash = require("agentls.chat.slash")

local M = {}

local NOTHING_YET = -3

---@async
---@param lead string
---@return string[]
local function mentions(lead)
  return vim.list_extend(attachments.paths(lead), attachments.resources(lead))
end

---@return table
local function place()
  local cursor = vim.api.nvim_win_get_cursor(0)
  return { vim.api.nvim_get_current_buf(), vim.api.nvim_get_current_line(), cursor }
end

--- Offers the matches when they arrive. Waiting here would run the daemon's other messages while
--- Neovim forbids every change to a buffer.
---@return integer
function M.omnifunc()
  local before = vim.api.nvim_get_current_line():sub(1, vim.fn.col(".") - 1)
  local command = vim.fn.line(".") == 1 and before:match("^/([^%s/]*)$")
  local lead = command or (" " .. before):match("%s@(%S*)$")
  if not lead then
    return NOTHING_YET
  end
  local asked_at = place()
  vim.schedule(function()
    async.background(function()
      local matches = (command and slash.matches or mentions)(lead)
      if vim.fn.mode() == "i" and vim.deep_equal(place(), asked_at) then
        vim.fn.complete(#before - #lead + 1, matches)
      end
    end)
  end)
  return NOTHING_YET
end

return M
