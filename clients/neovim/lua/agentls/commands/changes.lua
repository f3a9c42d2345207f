-- Undoing a turn's changes to files, and merging a draft's.

local async = require("agentls.async")
local conversation = require("agentls.chat.conversation")
local format = require("agentls.format")
local review = require("agentls.review")
local ui = require("agentls.ui")

local M = {}

---@param title string
---@param problems agentls.FileProblem[]
local function show_problems(title, problems)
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
  show_problems("Left as they are", problems)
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

---@async
---@param agent_id string
---@param hunks? integer[]
local function merge(agent_id, hunks)
  local result = conversation.call("draft/merge", { agentId = agent_id, hunks = hunks })
  review.close(agent_id)
  ui.info(("Merged %s."):format(format.count(#result.changed, "file")))
  show_problems("Not merged", result.conflicts)
end

---@async
local function review_draft()
  local where = { agentId = conversation.required() }
  local changes = conversation.call("draft/diff", where).changes
  if #changes == 0 then
    return ui.info("The draft has no changes.")
  end
  local function answer(verdict)
    if verdict.reason then
      require("agentls.chat.window").show(where.agentId)
      require("agentls.chat.prompt").send(verdict.reason, "agent/steer")
    elseif verdict.amended then
      async.fail("A draft merges by whole hunks. Undo your typing, and edit after the merge.")
    elseif verdict.decision == "allow" then
      -- Hunks go by number, so they must still be the ones that were read.
      if not vim.deep_equal(conversation.call("draft/diff", where).changes, changes) then
        review.close(where.agentId)
        async.fail("The draft changed during the review. Review it again.")
      end
      merge(where.agentId, verdict.hunks)
    end
  end
  review.open({ id = where.agentId, changes = changes, answer = answer })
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
  merge = {
    run = function(call)
      if call.bang then
        return merge(conversation.required())
      end
      review_draft()
    end,
  },
  discard = {
    run = function()
      local agent_id = conversation.required()
      ui.confirm("Discard the draft's changes for good?", "Discard")
      conversation.call("draft/discard", { agentId = agent_id })
      review.close(agent_id)
      ui.info("The draft is discarded.")
    end,
  },
}

return M
