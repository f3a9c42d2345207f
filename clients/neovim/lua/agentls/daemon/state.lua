-- A mirror of what the daemon knows about the open workspaces.

local async = require("agentls.async")
local connection = require("agentls.daemon.connection")
local format = require("agentls.format")
local ui = require("agentls.ui")

local M = {}

---@type table<string, agentls.AgentInfo>
M.agents = {}
---@type agentls.Approval[] The oldest first.
M.approvals = {}
---@type table<string, {profiles: agentls.Profiles, trust: agentls.TrustStatus}> By folder URI.
M.projects = {}
---@type table<string, agentls.LeftBehind> By folder URI, what it had before it was renamed.
M.left_behind = {}

---@type table<string, true>
local trust_mentioned = {}

--- Whether the first agent is the second, or was started by it, directly or not.
---@param agent_id string?
---@param ancestor_id string?
---@return boolean
function M.descends(agent_id, ancestor_id)
  while agent_id and agent_id ~= ancestor_id do
    agent_id = (M.agents[agent_id] or {}).parentId
  end
  return agent_id ~= nil
end

---@param approval_id string
---@return agentls.Approval?
function M.approval(approval_id)
  return vim.iter(M.approvals):find(function(each)
    return each.approvalId == approval_id
  end)
end

---@param trust agentls.TrustStatus
---@return boolean
function M.wants_trust(trust)
  return trust.state == "untrusted" or trust.state == "changed"
end

---@return string
function M.summary()
  local running = vim.iter(M.agents):fold(0, function(sum, _, agent)
    return sum + (agent.status == "running" and 1 or 0)
  end)
  local text = format.joined(
    connection.state == "failed" and "stopped",
    running > 0 and running .. " running",
    #M.approvals > 0 and #M.approvals .. " waiting"
  )
  return text ~= "" and "agentls: " .. text or ""
end

---@async
function M.load_projects()
  for _, root in ipairs(connection.roots) do
    local where = { workspace = vim.uri_from_fname(root) }
    local trust = connection.call("trust/status", where)
    M.projects[where.workspace] =
      { trust = trust, profiles = connection.call("profile/list", where) }
    local listed = connection.call("agent/list", { workspace = where.workspace, limit = 1 })
    M.left_behind[where.workspace] = vim.iter(listed.leftBehind or {}):find(function(each)
      return each.sameFolder
    end)
    if M.wants_trust(trust) and not trust_mentioned[root .. trust.digest] then
      trust_mentioned[root .. trust.digest] = true
      ui.info("This project's configuration waits for :Agent trust")
    end
  end
  connection.emit("changed")
end

---@param change agentls.AgentChanged
local function note_agent(change)
  M.agents[change.agent.agentId] = not change.deleted and change.agent or nil
end

---@param change agentls.ApprovalChanged
local function note_approval(change)
  M.approvals = vim.tbl_filter(function(each)
    return each.approvalId ~= change.approval.approvalId
  end, M.approvals)
  if change.pending and change.approval.kind ~= "deferred" then
    table.insert(M.approvals, change.approval)
  end
end

---@type table<function[], true> What arrives while lists are fetched is newer than they are.
local recordings = {}

---@async
function M.load_lists()
  local meanwhile = {}
  recordings[meanwhile] = true
  local ok, agents, approvals = pcall(function()
    return connection.call("agent/list").agents, connection.call("approval/list").approvals
  end)
  recordings[meanwhile] = nil
  if not ok then
    error(agents)
  end
  M.agents, M.approvals = {}, {}
  for _, agent in ipairs(agents) do
    M.agents[agent.agentId] = agent
  end
  for _, approval in ipairs(approvals) do
    note_approval({ approval = approval, pending = true })
  end
  for _, note_again in ipairs(meanwhile) do
    note_again()
  end
  connection.emit("changed")
end

local NOTES = { ["agent/changed"] = note_agent, ["approval/changed"] = note_approval }
for method, note in pairs(NOTES) do
  connection.on(method, function(change)
    note(change)
    for recording in pairs(recordings) do
      table.insert(recording, function()
        note(change)
      end)
    end
    connection.emit("changed")
  end)
end

connection.on("lost", function()
  M.agents, M.approvals = {}, {}
end)

connection.on("ready", function()
  async.background(M.load_lists)
  async.background(M.load_projects)
end)

connection.on("profile/changed", async.batched(50, M.load_projects))

connection.on("approval/changed", function(change)
  local approval = M.approval(change.approval.approvalId)
  local chat = package.loaded["agentls.chat.view"]
  if approval and not (chat and chat.shows(approval.agentId)) then
    ui.info("Waiting for :Agent next · " .. approval.title)
  end
end)

-- A trigger's turn has no chat open, yet its trouble must not go unseen.
local last_trouble
connection.on("agent/event", function(event)
  local trigger = event.type == "turn.ended" and (M.agents[event.agentId] or {}).trigger
  if trigger and event.error and event.error.message ~= last_trouble then
    last_trouble = event.error.message
    ui.warn(trigger .. ": " .. last_trouble)
  end
end)

local last_summary = ""
connection.on(
  "changed",
  async.batched(30, function()
    if M.summary() ~= last_summary then
      last_summary = M.summary()
      vim.api.nvim_exec_autocmds("User", { pattern = "AgentlsStatus", modeline = false })
      vim.cmd.redrawstatus({ bang = true })
    end
  end)
)

return M
