-- Asks the daemon what the chat's agent has changed: for each turn's end, and all told.

local async = require("agentls.async")
local connection = require("agentls.daemon.connection")
local conversation = require("agentls.chat.conversation")
local net_change = require("agentls.ui.net_change")
local ui = require("agentls.ui")

local M = {}

---@async
---@param ending agentls.Item
local function load(ending)
  local where = { agentId = ending.event.agentId, turnId = ending.event.turnId, brief = true }
  ending.change, ending.stale = connection.call("agent/diff", where), true
  connection.emit("chat")
end

---@param turn_id? string
function M.reload(turn_id)
  conversation.transcript:outdate_change(turn_id)
  connection.emit("chat")
end

---@async
function M.show()
  local change = conversation.call("agent/diff", { brief = true })
  if net_change.is_empty(change) then
    return ui.info("None of this agent's changes are in your files.")
  end
  require("agentls.ui.float").open(net_change.label(change), net_change.rows(change, ""))
end

connection.on("chat", function()
  local transcript = conversation.transcript
  local outdated = transcript.outdated
  transcript.outdated = {}
  for ending in pairs(outdated) do
    async.run(pcall, load, ending)
  end
end)

return M
