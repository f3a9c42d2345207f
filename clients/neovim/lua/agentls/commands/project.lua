-- Trust, triggers, grants, spending and the set-up.

local async = require("agentls.async")
local connection = require("agentls.daemon.connection")
local float = require("agentls.ui.float")
local format = require("agentls.format")
local keys = require("agentls.ui.keys")
local rows = require("agentls.ui.rows")
local state = require("agentls.daemon.state")
local ui = require("agentls.ui")

local M = {}

local GROUPINGS = { "day", "agent", "model", "trigger", "turn" }
local TRIGGER_ACTIONS = { "fire", "pause", "resume", "explain" }

---@async
---@param method agentls.Method
---@param params? table
---@return any
local function call_here(method, params)
  return connection.call(
    method,
    vim.tbl_extend("keep", params or {}, { workspace = connection.workspace() })
  )
end

---@async
---@param call agentls.Call
local function trust(call)
  local status, close = call_here("trust/status"), nil
  local function set(trusted)
    call_here(
      "trust/set",
      { workspace = status.workspace, trusted = trusted, digest = status.digest }
    )
    if close then
      close()
    end
    state.load_projects()
    ui.info(trusted and "The project is trusted." or "The project is no longer trusted.")
  end
  if status.state == "no_config" then
    return ui.info("This project has no configuration.")
  elseif call.text == "withdraw" then
    return set(false)
  elseif status.state == "trusted" then
    return ui.info("The project is trusted. To end that: :Agent trust withdraw")
  end
  local content = { { { vim.fn.fnamemodify(vim.uri_to_fname(status.workspace), ":~"), "Path" } } }
  for _, ask in ipairs(status.asks) do
    rows.add_text(content, "• ", ask)
  end
  local function agree()
    set(true)
  end
  local hints = keys.hints({ { "accept", "trust" }, { "close", "not now" } })
  close = float.open("Trust this configuration?", content, { { "accept", "Trust", agree } }, hints)
end

---@async
---@param action string "fire", "pause" or "resume".
---@param trigger {workspace: string, triggerId: string}
function M.control_trigger(action, trigger)
  local method = "trigger/" .. action --[[@as agentls.Method]]
  connection.call(method, { workspace = trigger.workspace, triggerId = trigger.triggerId })
end

---@async
local function explain_triggers()
  local path = require("agentls.project").file_of(0) or async.fail("This buffer has no file.")
  local content = {}
  for _, each in ipairs(call_here("trigger/explain", { path = path }).explanations) do
    table.insert(
      content,
      { { each.triggerId .. " ", each.fires and "Ok" or "Muted" }, { each.reason } }
    )
    if each.last then
      rows.add_text(content, "  ", each.last, "Muted")
    end
  end
  float.open("Triggers for this file", #content > 0 and content or { "There are no triggers." })
end

---@async
---@param call agentls.Call
local function trigger(call)
  local action, id = call.words[1] or ui.select("Trigger", TRIGGER_ACTIONS), call.words[2]
  if action == "explain" then
    return explain_triggers()
  elseif not vim.list_contains(TRIGGER_ACTIONS, action) then
    async.fail("Use :Agent trigger " .. table.concat(TRIGGER_ACTIONS, "|"))
  elseif id then
    return M.control_trigger(action, { workspace = connection.workspace(), triggerId = id })
  end
  local triggers = call_here("trigger/list").triggers
  if #triggers == 0 then
    return ui.info("There are no triggers.")
  end
  local chosen = ui.select("Trigger", triggers, function(each)
    return format.joined(each.triggerId, each.paused and "paused", each.description)
  end)
  M.control_trigger(action, chosen)
end

---@async
local function grants()
  local all = call_here("grant/list").grants
  if #all == 0 then
    return ui.info("No answer is remembered.")
  end
  local chosen = ui.select("Forget which answer?", all, function(grant)
    local agent = state.agents[grant.agentId]
    local scope = agent and format.shorten(format.title(agent), 30) or grant.scope
    return format.joined(grant.tool, grant.path, grant.command, grant.host, scope)
  end)
  connection.call("grant/revoke", { grantId = chosen.grantId })
  ui.info("It will be asked again.")
end

---@async
---@param call agentls.Call
local function usage(call)
  local by = call.text ~= "" and call.text:lower() or "day"
  local report = call_here("usage/report", { by = by })
  local function line(label, ...)
    label = format.shorten(label, 30)
    return label .. (" "):rep(30 - vim.api.nvim_strwidth(label)) .. ("%9s%9s%9s%9s %9s"):format(...)
  end
  local function spent(label, used)
    local tokens =
      vim.tbl_map(format.amount, { used.inputTokens, used.cacheReadTokens, used.outputTokens })
    return line(label, used.requests, tokens[1], tokens[2], tokens[3], format.cost(used) or "–")
  end
  local content = { { { line(by, "requests", "input", "cached", "output", "cost"), "Muted" } } }
  for _, each in ipairs(report.rows) do
    local agent = by == "agent" and state.agents[each.key]
    table.insert(content, spent(agent and format.title(agent) or each.key, each.usage))
  end
  table.insert(content, { { spent("Total", report.total), "Title" } })
  float.open("Usage", content)
end

---@type table<string, agentls.Subcommand>
M.commands = {
  trust = { run = trust, complete = { "withdraw" } },
  trigger = {
    run = trigger,
    complete = function(_, before)
      return #before == 0 and TRIGGER_ACTIONS or {}
    end,
  },
  grants = { run = grants },
  usage = { run = usage, complete = GROUPINGS },
  setup = { run = require("agentls.setup.model").choose },
  install = {
    run = function()
      require("agentls.setup.server").install()
      connection.restart()
      ui.info("The server is installed.")
    end,
  },
  restart = { run = connection.restart },
}

return M
