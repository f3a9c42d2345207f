-- Findings arrive as diagnostics with code actions. This adds the quickfix list, and explaining.

local async = require("agentls.async")
local connection = require("agentls.daemon.connection")
local conversation = require("agentls.chat.conversation")
local format = require("agentls.format")
local ui = require("agentls.ui")

local M = {}

local TYPES = { error = "E", warning = "W", information = "I", hint = "N" }

---@type integer? Our quickfix list, which is kept up to date.
local list_id

---@async
---@return vim.quickfix.entry[]
local function entries()
  return vim.tbl_map(function(finding)
    return {
      filename = vim.uri_to_fname(finding.uri),
      lnum = finding.line,
      type = TYPES[finding.severity],
      text = format.one_line(finding.message),
    }
  end, connection.call("finding/list").findings)
end

--- Asks about a finding in the chat.
---@async
---@param finding_id string
function M.explain(finding_id)
  local finding = vim.iter(connection.call("finding/list").findings):find(function(each)
    return each.findingId == finding_id
  end) or async.fail("That finding is gone.")
  local prompt = require("agentls.chat.prompt")
  conversation.start_new()
  require("agentls.chat.window").open()
  prompt.attach(require("agentls.chat.attachments").file(vim.uri_to_fname(finding.uri)))
  local question = "Explain this finding on line %d, and change nothing: %s"
  prompt.send(question:format(finding.line, finding.message), "agent/steer")
end

---@type table<string, agentls.Subcommand>
M.commands = {
  findings = {
    run = function()
      connection.workspace()
      local items = entries()
      if #items == 0 then
        return ui.info("There are no findings.")
      end
      local is_shown = vim.fn.getqflist({ id = 0 }).id == list_id
      vim.fn.setqflist({}, is_shown and "r" or " ", { title = "agentls findings", items = items })
      list_id = vim.fn.getqflist({ id = 0 }).id
      vim.cmd("botright copen " .. math.min(#items + 1, 10))
    end,
  },
}

connection.on(
  "finding/changed",
  async.batched(100, function()
    if list_id then
      vim.fn.setqflist({}, "u", { id = list_id, items = entries() })
    end
  end)
)

return M
