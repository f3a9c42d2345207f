-- Opening the chat, writing to it, and finding agents.

local async = require("agentls.async")
local attachments = require("agentls.chat.attachments")
local connection = require("agentls.daemon.connection")
local conversation = require("agentls.chat.conversation")
local format = require("agentls.format")
local prompt = require("agentls.chat.prompt")
local state = require("agentls.daemon.state")
local ui = require("agentls.ui")
local window = require("agentls.chat.window")

local M = {}

local MAX_LISTED = 1000

---@return string[]
function M.profile_names()
  local project = conversation.project()
  return vim.tbl_map(function(each)
    return each.name
  end, project and project.profiles.profiles or {})
end

--- The named profile, or else the one that the user picks.
---@async
---@param name? string
---@return string
function M.choose_profile(name)
  local profiles = connection.call("profile/list", { workspace = connection.workspace() }).profiles
  if not name then
    return ui.select("Profile", profiles, function(each)
      return format.joined(each.name, each.policy, each.description)
    end).name
  end
  local found = vim.iter(profiles):find(function(each)
    return each.name:lower() == name:lower()
  end)
  return (found or async.fail(("There is no profile `%s`, or it is not trusted."):format(name))).name
end

--- The buffer that the user works in, also while the cursor is in the chat.
---@return integer
local function working_buffer()
  local is_ours = vim.startswith(vim.fn.bufname(), "agentls://")
  return vim.api.nvim_win_get_buf(is_ours and require("agentls.ui.files").window() or 0)
end

---@param call agentls.Call
---@return agentls.Attachment
local function attachment(call)
  if call.first then
    return attachments.buffer(vim.api.nvim_get_current_buf(), call.first, call.last)
  elseif call.text == "" or call.text == "%" then
    return attachments.buffer(working_buffer())
  elseif call.text == "diagnostics" then
    return attachments.diagnostics(working_buffer())
  elseif call.text:find("^https?://") then
    return { label = call.text, block = { type = "url", url = call.text } }
  end
  local name = table.concat(call.words, " ")
  return attachments.file(attachments.find(name) or async.fail(name .. " is not a file."))
end

---@param choices agentls.Choices
local function start(choices)
  conversation.start_new(choices)
  window.write()
end

---@type table<string, agentls.Subcommand>
M.commands = {
  toggle = { run = window.toggle },
  chat = {
    run = function(call)
      connection.workspace()
      if call.first then
        prompt.attach(attachment(call))
      end
      if call.text == "" then
        return window.write()
      end
      window.open()
      prompt.send(call.text, "agent/steer")
    end,
  },
  add = {
    run = function(call)
      connection.workspace()
      prompt.attach(attachment(call))
      window.open()
    end,
    complete = function(lead)
      local files = vim.tbl_map(function(name)
        return vim.fn.escape(name, " \\")
      end, vim.fn.getcompletion(lead, "file"))
      return vim.list_extend({ "diagnostics" }, files)
    end,
  },
  detach = { run = prompt.detach },
  new = {
    run = function(call)
      start({ profile = call.words[1] and M.choose_profile(call.words[1]) })
    end,
    complete = M.profile_names,
  },
  draft = {
    run = function(call)
      start({ profile = call.words[1] and M.choose_profile(call.words[1]), draft = true })
    end,
    complete = M.profile_names,
  },
  profile = {
    run = function(call)
      start({ profile = M.choose_profile(call.words[1]) })
    end,
    complete = M.profile_names,
  },
  open = {
    run = function(call)
      connection.workspace()
      local query = call.text ~= "" and call.text or nil
      local params = { query = query, archived = call.bang, limit = MAX_LISTED }
      local agents = connection.call("agent/list", params).agents
      if #agents == 0 then
        return ui.info("No agent was found.")
      end
      local agent = query and #agents == 1 and agents[1]
        or ui.select("Agent", agents, function(each)
          local status = each.status ~= "idle" and each.status
          local title = format.shorten(format.title(each), 60)
          return format.joined(title, each.profile, status, format.ago(each.updatedAt))
        end)
      window.show(agent.agentId)
    end,
  },
  adopt = {
    run = function()
      connection.workspace()
      state.load_projects()
      local adopted = 0
      for workspace, left in pairs(vim.deepcopy(state.left_behind)) do
        local params = { workspace = workspace, source = left.workspace }
        adopted = adopted + connection.call("workspace/adopt", params).agents
      end
      state.load_projects()
      state.load_lists()
      ui.info(("Brought %s here."):format(format.count(adopted, "agent")))
    end,
  },
  edit = {
    run = function(call)
      require("agentls.inline").edit(call)
    end,
  },
  next = { run = require("agentls.review.request").next },
  agents = {
    run = function()
      require("agentls.dashboard").open()
    end,
  },
}

return M
