local M = {}

local TIMEOUT_MS = 30000

local function check_daemon()
  local connection = require("agentls.daemon.connection")
  local outcome
  require("agentls.async").run(function()
    outcome = {
      pcall(function()
        local where = { workspace = connection.workspace() }
        return connection.call("daemon/status"), connection.call("daemon/doctor", where).checks
      end),
    }
  end)
  vim.wait(TIMEOUT_MS, function()
    return outcome ~= nil
  end)
  if not (outcome and outcome[1]) then
    local problem = outcome and (outcome[2].message or outcome[2]) or "It does not answer."
    local log = "Its errors are in " .. vim.lsp.log.get_filename()
    return vim.health.error(problem, { log, "Try `agentls daemon status` in a shell." })
  end
  vim.health.ok(("Version %s, process %d"):format(outcome[2].version, outcome[2].pid))
  local report = { ok = vim.health.ok, warning = vim.health.warn, problem = vim.health.error }
  for _, check in ipairs(outcome[3]) do
    report[check.status](check.name .. ": " .. check.detail, check.fix)
  end
end

function M.check()
  vim.health.start("Plugin")
  local _, problems = require("agentls.config").get()
  for _, problem in ipairs(problems) do
    vim.health.error(problem, "See :help agentls-settings")
  end
  if #problems == 0 then
    vim.health.ok("The settings are valid")
  end
  local cmd, why_not = require("agentls.setup.server").command()
  if not cmd then
    return vim.health.error(why_not --[[@as string]])
  end
  vim.health.ok("The server is " .. cmd[1])
  vim.health.start("Daemon")
  check_daemon()
end

return M
