-- Teammates, their mail and the task board.

local conversation = require("agentls.chat.conversation")
local ui = require("agentls.ui")

local M = {}

local STATUSES = { "pending", "in_progress", "completed", "cancelled" }

---@async
---@param task agentls.Task
function M.change_task(task)
  local status = ui.select(task.title, STATUSES, function(each)
    return (each:gsub("_", " "))
  end)
  conversation.call("task/update", { taskId = task.taskId, status = status })
end

---@async
---@param mail agentls.Mail
function M.reply(mail)
  local params = { agentId = conversation.required(), mailId = mail.mailId }
  if mail.kind ~= "request" then
    params.approve = ui.select("Reply to " .. mail.sender, { "Refuse", "Approve" }) == "Approve"
  end
  params.text = not params.approve and ui.input("Reply") or nil
  conversation.call("mail/reply", params)
end

---@return string[]
local function addressees()
  local names = { "*", "lead" }
  for _, agent in pairs(require("agentls.daemon.state").agents) do
    if agent.parentId and agent.parentId == conversation.agent_id then
      table.insert(names, agent.name)
    end
  end
  return names
end

---@type table<string, agentls.Subcommand>
M.commands = {
  task = {
    run = function(call)
      local title = ui.given_or_input(call.text, "New task")
      conversation.call("task/create", { agentId = conversation.ensure(), title = title })
    end,
  },
  teammate = {
    run = function(call)
      local name, profile, first = call.text:match("^(%S*)%s*(%S*)%s*(.*)$")
      conversation.call("team/spawn", {
        agentId = conversation.ensure(),
        name = ui.given_or_input(name, "Teammate's name"),
        profile = require("agentls.commands.chat").choose_profile(profile ~= "" and profile or nil),
        prompt = first ~= "" and first or nil,
        autoClaim = first == "",
      })
    end,
    complete = function(_, before)
      return #before == 1 and require("agentls.commands.chat").profile_names() or {}
    end,
  },
  mail = {
    run = function(call)
      local to, text = call.text:match("^(%S*)%s*(.*)$")
      conversation.call("mail/send", {
        agentId = conversation.required(),
        to = to ~= "" and to or ui.select("Mail to", addressees()),
        text = ui.given_or_input(text, "Message"),
      })
    end,
    complete = function(_, before)
      return #before == 0 and addressees() or {}
    end,
  },
}

return M
