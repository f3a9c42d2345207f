-- Reviewing a draft, merging it, and resolving its conflicts.

local conversation = require("agentls.chat.conversation")
local decisions = require("agentls.review.decisions")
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

local review_conflicts

---@param agent_id string
---@param message string
local function tell(agent_id, message)
  require("agentls.chat.window").show(agent_id)
  require("agentls.chat.prompt").send(message, "agent/steer")
end

---@param agent_id string
---@return string
local function conflicts_id(agent_id)
  return agent_id .. " conflicts"
end

--- A review that is out of date is opened anew, with the decisions that still apply.
---@async
---@param method "draft/merge"|"draft/resolve"
---@param agent_id string
---@param revision string?
---@param verdict agentls.Verdict
---@param reopen fun(agent_id: string)
local function merge(method, agent_id, revision, verdict, reopen)
  local params =
    { agentId = agent_id, revision = revision, hunks = verdict.hunks, amended = verdict.amended }
  local ok, result = pcall(conversation.call, method, params)
  if not ok and result.kind == "conflict" then
    ui.warn(result.message)
    review.close()
    return reopen(agent_id)
  elseif not ok then
    error(result)
  end
  review.close(agent_id)
  review.close(conflicts_id(agent_id))
  ui.info(("Merged %s."):format(format.count(#result.changed, "file")))
  if #result.conflicts > 0 and not review_conflicts(agent_id) then
    show_problems("Not merged", result.conflicts)
  end
end

---@async
---@param agent_id string
---@param comment string
local function hand_over(agent_id, comment)
  local result = conversation.call("draft/markConflicts", { agentId = agent_id })
  review.close(conflicts_id(agent_id))
  if result.prompt then
    tell(agent_id, vim.trim(result.prompt .. "\n\n" .. comment))
  end
  show_problems("Only you can choose for", result.conflicts)
end

--- Returns whether there are any.
---@async
---@param agent_id string
---@return boolean
function review_conflicts(agent_id)
  local shown = conversation.call("draft/conflicts", { agentId = agent_id })
  local function answer(verdict)
    if verdict.reason then
      hand_over(agent_id, verdict.reason)
    elseif verdict.decision == "allow" or verdict.hunks then
      merge("draft/resolve", agent_id, shown.revision, verdict, review_conflicts)
    end
  end
  if #shown.changes > 0 then
    local id = conflicts_id(agent_id)
    review.open({ id = id, changes = shown.changes, answer = answer, is_conflict = true })
  end
  return #shown.changes > 0
end

---@async
---@param agent_id string
local function review_draft(agent_id)
  local shown = conversation.call("draft/diff", { agentId = agent_id })
  if #shown.changes == 0 then
    return ui.info("The draft has no changes.")
  end
  local function answer(verdict)
    if verdict.decision == "allow" then
      merge("draft/merge", agent_id, shown.revision, verdict, review_draft)
    elseif verdict.reason then
      review.close(agent_id)
    end
    if verdict.reason then
      tell(agent_id, verdict.reason)
    end
  end
  review.open({ id = agent_id, changes = shown.changes, answer = answer })
end

--- All of it, but for what was refused in a review that is not finished.
---@async
---@param agent_id string
local function merge_unseen(agent_id)
  local draft = conversation.call("draft/diff", { agentId = agent_id, peek = true })
  local sides = decisions.recall(agent_id, draft.changes)
  local verdict = decisions.verdict(draft.changes, sides, "allow")
  merge("draft/merge", agent_id, draft.revision, verdict, review_draft)
end

---@type table<string, agentls.Subcommand>
M.commands = {
  merge = {
    run = function(call)
      (call.bang and merge_unseen or review_draft)(conversation.required())
    end,
  },
  discard = {
    run = function()
      local agent_id = conversation.required()
      ui.confirm("Discard the draft's changes for good?", "Discard")
      conversation.call("draft/discard", { agentId = agent_id })
      review.close(agent_id)
      review.close(conflicts_id(agent_id))
      ui.info("The draft is discarded.")
    end,
  },
}

return M
