-- Undoing a turn's changes to files, and dealing with what that had to leave.

local afterwards = require("agentls.review.afterwards")
local async = require("agentls.async")
local changes = require("agentls.chat.changes")
local connection = require("agentls.daemon.connection")
local conversation = require("agentls.chat.conversation")
local keys = require("agentls.ui.keys")
local ui = require("agentls.ui")

local M = {}

local VERDICTS = { keep = "agent/keep", revert = "agent/revert" }
local KINDS = { { "conflicts", "conflict" }, { "unclear", "unclear" }, { "uncaptured", "no copy" } }

---@async
---@param action "undo"|"redo"
---@param params agentls.UndoParams
local function revert(action, params)
  local result = connection.call(action == "undo" and "agent/undo" or "agent/redo", params)
  if params.skip then
    ui.info(result.summary)
  else
    M.report({ result }, action, params.agentId)
  end
  if #result.changed == 0 then -- No event tells of an undo that found the files as they should be.
    changes.reload(result.turnId or params.turnId)
  end
end

--- Lists what was left, with keys that act on the row under the cursor.
---@param results agentls.UndoResult[]
---@param action "undo"|"redo"
---@param agent_id string
function M.report(results, action, agent_id)
  local rows, targets, has = {}, {}, {}
  for _, result in ipairs(results) do
    for _, kind in ipairs(KINDS) do
      for _, each in ipairs(result[kind[1]]) do
        local row =
          { { kind[2] .. "  ", "Warning" }, { each.path .. "  ", "Path" }, { each.reason } }
        table.insert(rows, row)
        table.insert(targets, { turn_id = result.turnId, path = each.path, kind = kind[1] })
        has[kind[1]] = true
      end
    end
    ui[next(has) and "warn" or "info"](result.summary)
  end
  if #rows == 0 then
    return
  end

  local close
  ---@param kind string
  ---@param more fun(path: string): table
  local function on_row(kind, more)
    return function()
      local target = targets[vim.fn.line(".")]
      if target.kind ~= kind then
        async.fail("That key is not for this kind of file.")
      end
      close()
      local params = { agentId = agent_id, turnId = target.turn_id }
      revert(action, vim.tbl_extend("error", params, more(target.path)))
    end
  end
  local function include(path)
    return { include = { path } }
  end
  local function skip()
    return { skip = true }
  end
  close = require("agentls.ui.float").open(
    "Left as they are",
    rows,
    {
      { "undo", "Revert this unclear file too", on_row("unclear", include) },
      {
        "skip",
        "Leave this turn's conflicts, and go on to other turns",
        on_row("conflicts", skip),
      },
    },
    keys.hints({
      has.unclear and { "undo", "revert it too" } or false,
      has.conflicts and { "skip", "skip the conflicts" } or false,
      { "close", has.conflicts and ("close, mend, %s again"):format(action) or "close" },
    })
  )
end

---@async
---@param action "undo"|"redo"
---@param turn_id? string
---@param skip? boolean
function M.revert(action, turn_id, skip)
  revert(action, { agentId = conversation.required(), turnId = turn_id, skip = skip })
end

---@type table<string, agentls.Subcommand>
M.commands = {
  undo = {
    run = function(call)
      M.revert("undo", nil, call.bang)
    end,
  },
  redo = {
    run = function(call)
      M.revert("redo", nil, call.bang)
    end,
  },
  changes = {
    run = function(call)
      local agent_id, word = conversation.required(), call.text:lower()
      if word == "" then
        afterwards.open(agent_id)
      elseif word == "take-back" then
        afterwards.take_back(agent_id)
      else
        local method = VERDICTS[word] or async.fail("Give nothing, keep, revert or take-back.")
        afterwards.decide_all(method, agent_id)
      end
    end,
    complete = { "keep", "revert", "take-back" },
  },
}

return M
