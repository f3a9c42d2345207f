-- What may follow a slash at the start of a message.

local connection = require("agentls.daemon.connection")
local conversation = require("agentls.chat.conversation")

local M = {}

--- The subcommands that a message such as `/model NAME` runs. The daemon gets any other text.
M.SUBCOMMANDS = vim.split(
  "changes compact continue draft effort export fork grants limit mcp mode model new open "
    .. "profile redo rename retry rewind undo usage",
  " "
)

---@async
---@return agentls.CommandInfo[]
local function listed()
  local params = { agentId = conversation.agent_id }
  if not params.agentId then
    params.workspace = conversation.choices.workspace or connection.workspace()
  end
  local ok, result = pcall(connection.call, "command/list", params)
  return ok and result.commands or {}
end

---@async
---@param lead string
---@return {word: string, menu: string}[]
function M.matches(lead)
  local items = vim.tbl_map(function(name)
    return { word = name, menu = ":Agent " .. name }
  end, M.SUBCOMMANDS)
  for _, each in ipairs(listed()) do
    if not vim.list_contains(M.SUBCOMMANDS, each.name:lower()) then
      local about = (each.argumentHint or "") .. " " .. each.description
      table.insert(items, { word = each.name, menu = vim.fn.strcharpart(vim.trim(about), 0, 60) })
    end
  end
  return vim.tbl_filter(function(item)
    return vim.startswith(item.word:lower(), lead:lower())
  end, items)
end

return M
