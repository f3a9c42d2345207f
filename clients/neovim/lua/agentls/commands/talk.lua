-- Talking with the chat's agent. `agentls talk --remote` holds the microphone and the speakers.

local async = require("agentls.async")
local config = require("agentls.config")
local connection = require("agentls.daemon.connection")
local conversation = require("agentls.chat.conversation")
local microphone = require("agentls.ui.microphone")
local server = require("agentls.setup.server")
local state = require("agentls.daemon.state")
local ui = require("agentls.ui")

local M = {}

---@type vim.SystemObj?
local child
local wanted = false

---@param on boolean
local function switch(on)
  wanted = on
  if child and not child:is_closing() then
    child:write(on and "on\n" or "off\n")
  end
end

--- The setting `cmd`, with `talk` in the place of `serve` and its flags.
---@param agent_id string
---@return string[]
local function command_for(agent_id)
  local cmd, why_not = server.command()
  if not cmd then
    return async.fail(why_not or "")
  end
  local serve = vim.fn.index(cmd, "serve")
  local program = vim.list_slice(cmd, 1, serve > 0 and serve or 1)
  return vim.list_extend(program, { "talk", "--remote", "--resume=" .. agent_id })
end

---@param result vim.SystemCompleted
local function ended(result)
  child = nil
  microphone.report(nil)
  if result.code ~= 0 and result.signal == 0 then
    local complaint = vim.trim(result.stderr or "")
    ui.error(complaint:match("agentls: (.*)$") or complaint)
  end
end

---@async
local function start()
  conversation.ensure()
  local agent_id = conversation.required()
  local workspace = (state.agents[agent_id] or {}).workspace or connection.workspace()
  if child then
    return
  end
  local heard = ""
  child = vim.system(command_for(agent_id), {
    cwd = vim.uri_to_fname(workspace),
    env = config.get().env,
    stdin = true,
    stdout = vim.schedule_wrap(function(_, text)
      heard = (heard .. (text or "")):sub(-10)
      if text and child then
        microphone.report(heard:match("on%s*$") and "on" or "off")
      end
    end),
  }, vim.schedule_wrap(ended))
  microphone.report("connecting")
  switch(true)
end

--- Also those that another client began.
---@async
local function stop()
  if child then
    return child:kill("sigterm")
  end
  for agent_id, agent in pairs(state.agents) do
    if agent.microphone ~= nil then
      connection.call("talk/stop", { agentId = agent_id })
    end
  end
end

---@async
---@param call agentls.Call
local function talk(call)
  if call.text == "end" then
    stop()
  elseif call.text ~= "" then
    async.fail("Use :Agent talk to switch the microphone, or :Agent talk end")
  elseif child then
    switch(not wanted)
  else
    start()
  end
end

---@type table<string, agentls.Subcommand>
M.commands = { talk = { run = talk, complete = { "end" } } }

return M
