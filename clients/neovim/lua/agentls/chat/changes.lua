-- Asks the daemon what the chat's agent has changed, for each turn's end.

local async = require("agentls.async")
local connection = require("agentls.daemon.connection")
local conversation = require("agentls.chat.conversation")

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

connection.on("chat", function()
  local transcript = conversation.transcript
  local outdated = transcript.outdated
  transcript.outdated = {}
  for ending in pairs(outdated) do
    async.run(pcall, load, ending)
  end
end)

return M
