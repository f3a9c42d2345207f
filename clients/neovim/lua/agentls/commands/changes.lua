-- Undoing a turn's changes to files.

local conversation = require("agentls.chat.conversation")
local format = require("agentls.format")
local ui = require("agentls.ui")

local M = {}

---@param title string
---@param problems agentls.FileProblem[]
function M.show_problems(title, problems)
  if #problems > 0 then
    require("agentls.ui.float").open(
      title,
      vim.tbl_map(function(each)
        return { { each.path .. "  ", "Path" }, { each.reason } }
      end, problems)
    )
  end
end

---@param results agentls.UndoResult[]
function M.show_leftovers(results)
  local problems = {}
  for _, result in ipairs(results) do
    for _, kind in ipairs({ "conflicts", "unclear", "uncaptured" }) do
      vim.list_extend(problems, result[kind])
    end
  end
  M.show_problems("Left as they are", problems)
end

---@async
---@param action "undo"|"redo"
---@param turn_id? string
function M.revert(action, turn_id)
  local method = action == "undo" and "agent/undo" or "agent/redo"
  local result = conversation.call(method, { turnId = turn_id })
  if not result.turnId then
    return ui.info(("There is nothing to %s."):format(action))
  end
  ui.info(
    ("%s changes to %s."):format(
      action == "undo" and "Undid" or "Redid",
      format.count(#result.changed, "file")
    )
  )
  M.show_leftovers({ result })
end

---@type table<string, agentls.Subcommand>
M.commands = {
  undo = {
    run = function()
      M.revert("undo")
    end,
  },
  redo = {
    run = function()
      M.revert("redo")
    end,
  },
}

return M
