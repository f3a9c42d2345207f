-- Each MCP server's state and error, and signing in to it.

local async = require("agentls.async")
local connection = require("agentls.daemon.connection")
local format = require("agentls.format")
local ui = require("agentls.ui")

local M = {}

---@param server agentls.McpServerInfo
---@return string
local function describe(server)
  local offered = format.joined(
    format.count(server.tools, "tool"),
    format.count(server.prompts, "prompt"),
    format.count(server.resources, "resource")
  )
  local state = server.state:gsub("_", " ")
  return format.joined(server.name, state, format.one_line(server.error or offered))
end

---@async
local function servers()
  local workspace = connection.workspace()
  local found = connection.call("mcp/list", { workspace = workspace }).servers
  if #found == 0 then
    return ui.info("No MCP server is set up. `agentls mcp add` adds one.")
  end
  local server = ui.select("Which server?", found, describe)
  local params = { workspace = workspace, name = server.name }
  if server.state ~= "needs_login" then
    if server.error then
      async.fail(describe(server))
    elseif not server.remote then
      return ui.info(describe(server))
    elseif ui.select(server.name, { "Sign in", "Sign out" }) == "Sign out" then
      connection.call("mcp/logout", params)
      return ui.info("Signed out of " .. server.name .. ".")
    end
  end
  local url = connection.call("mcp/login", params).url
  ui.info("To sign in, open " .. url)
  vim.ui.open(url)
  ui.info(describe(connection.call("mcp/awaitLogin", params)))
end

---@type table<string, agentls.Subcommand>
M.commands = { mcp = { run = servers } }

return M
