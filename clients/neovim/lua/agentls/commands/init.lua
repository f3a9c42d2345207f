-- The :Agent command.

local async = require("agentls.async")

---@class agentls.Call
---@field text string What follows the subcommand, as it was typed.
---@field words string[] The same, split as Ex does.
---@field bang boolean
---@field first? integer With `last`, the range if one was given.
---@field last? integer

---@class agentls.Subcommand
---@field run fun(call: agentls.Call)
---@field complete? string[]|fun(lead: string, before: string[]): string[]

local M = {}

---@return table<string, agentls.Subcommand>
local function subcommands()
  local all = {}
  for _, group in ipairs({
    "chat",
    "turn",
    "undo",
    "drafts",
    "history",
    "options",
    "team",
    "findings",
    "jobs",
    "talk",
    "mcp",
    "project",
  }) do
    all = vim.tbl_extend("error", all, require("agentls.commands." .. group).commands)
  end
  return all
end

---@param command vim.api.keyset.create_user_command.command_args
function M.execute(command)
  local name, text = vim.trim(command.args):match("^(%S*)%s*(.*)$")
  if name == "" then
    name = command.range > 0 and "chat" or "toggle"
  end
  async.run(function()
    local subcommand = subcommands()[name:lower():gsub("!$", "")]
      or async.fail(("There is no subcommand `%s`. See :help :Agent"):format(name))
    subcommand.run({
      text = text,
      words = vim.list_slice(command.fargs, 2),
      bang = command.bang or vim.endswith(name, "!"),
      first = command.range > 0 and command.line1 or nil,
      last = command.range > 0 and command.line2 or nil,
    })
  end)
end

---@param lead string
---@param line string Up to the cursor.
---@return string[]
function M.complete(lead, line)
  local typed = line:sub(1, #line - #lead):match("%f[%a]A%a*!?%s+(.*)$") or ""
  local name, before = typed:match("^(%S*)%s*(.*)$")
  local offered = name == "" and vim.fn.sort(vim.tbl_keys(subcommands()))
    or (subcommands()[name] or {}).complete
    or {}
  if type(offered) == "function" then
    offered = offered(lead, vim.split(before, "%s+", { trimempty = true }))
  end
  return vim.tbl_filter(function(each)
    return vim.startswith(each, lead)
  end, offered)
end

return M
