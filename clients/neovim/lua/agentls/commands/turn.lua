-- Steering, stopping and continuing a turn.

local attachments = require("agentls.chat.attachments")
local conversation = require("agentls.chat.conversation")
local format = require("agentls.format")
local ui = require("agentls.ui")

local M = {}

local MAX_INPUT_BYTES = 1000

--- No turn takes it meanwhile. One that is too much for an input line moves to the prompt.
---@async
---@param item agentls.Queued
function M.edit_queued(item)
  local ref = { agentId = conversation.required(), itemId = item.itemId }
  local message = conversation.call("queue/hold", ref)
  if #message.text > MAX_INPUT_BYTES or message.text:find("\n") then
    require("agentls.chat.prompt").take_back(message)
    conversation.call("queue/remove", ref)
    return require("agentls.chat.window").write()
  end
  local ok, problem = pcall(function()
    local content = attachments.content(ui.input("Message", message.text), attachments.of(message))
    conversation.call("queue/edit", vim.tbl_extend("error", ref, { content = content }))
  end)
  if not ok then
    pcall(conversation.call, "queue/release", ref)
    error(problem)
  end
end

---@param method "agent/steer"|"agent/followUp"
---@param prompt string
---@return agentls.Subcommand
local function enqueue(method, prompt)
  return {
    run = function(call)
      local agent_id = conversation.required()
      conversation.call(
        method,
        { agentId = agent_id, content = ui.given_or_input(call.text, prompt) }
      )
    end,
  }
end

---@async
local function go_on()
  local is_interrupted = (conversation.agent() or {}).status ~= "idle"
  local ok, problem = pcall(conversation.call, is_interrupted and "agent/resume" or "agent/retry")
  -- The reply comes at the turn's end, and the turn does not need this connection.
  if not ok and problem.kind ~= "disconnected" then
    error(problem)
  end
end

---@type table<string, agentls.Subcommand>
M.commands = {
  steer = enqueue("agent/steer", "Steer"),
  followup = enqueue("agent/followUp", "Follow-up"),
  queue = {
    run = function()
      local items = conversation.call("queue/list").items
      if #items == 0 then
        return ui.info("No message is queued.")
      end
      local item = ui.select("Queued message", items, function(each)
        return format.joined(each.kind:gsub("_", "-"), each.text)
      end)
      if ui.select("With it", { "Edit", "Drop" }) == "Edit" then
        return M.edit_queued(item)
      end
      conversation.call("queue/remove", { itemId = item.itemId })
    end,
  },
  stop = {
    run = function(call)
      if not require("agentls.inline").stop() then
        require("agentls.chat.prompt").stop(conversation.required(), call.text == "gently")
      end
    end,
    complete = { "gently" },
  },
  continue = { run = go_on },
  retry = { run = go_on },
}

return M
