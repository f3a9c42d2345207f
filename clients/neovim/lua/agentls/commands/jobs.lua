-- The commands that agents keep running, such as a development server.

local async = require("agentls.async")
local connection = require("agentls.daemon.connection")
local format = require("agentls.format")
local state = require("agentls.daemon.state")
local ui = require("agentls.ui")

local M = {}

---@param job agentls.Job
---@return string
local function describe(job)
  local agent = state.agents[job.agentId]
  local owner = agent and format.shorten(format.title(agent), 30)
  return format.joined(format.shorten(format.one_line(job.command), 40), job.urls[1], owner)
end

---@async
local function jobs()
  connection.workspace()
  local running = connection.call("job/list").jobs
  if #running == 0 then
    return ui.info("No job is running.")
  end
  local job = ui.select("Which job?", running, describe)
  local actions = vim.list_extend(vim.list_slice(job.urls), { "Stop" })
  local chosen = ui.select(job.command, actions, function(action)
    return action == "Stop" and action or "Open " .. action
  end)
  if chosen == "Stop" then
    connection.call("job/stop", { agentId = job.agentId, job = job.job })
    return ui.info("The job is stopped.")
  end
  local _, problem = vim.ui.open(chosen)
  if problem then
    async.fail(problem)
  end
end

---@type table<string, agentls.Subcommand>
M.commands = { jobs = { run = jobs } }

return M
