-- The agent that the chat shows, and the stream of its events.

local Transcript = require("agentls.chat.transcript")
local async = require("agentls.async")
local config = require("agentls.config")
local connection = require("agentls.daemon.connection")
local modes = require("agentls.chat.modes")
local state = require("agentls.daemon.state")

--- What the next agent is made with.
---@class agentls.Choices
---@field profile? string
---@field draft? boolean
---@field workspace? string

local M = {}

local TURNS_AT_A_TIME, MAX_TURNS = 50, 1000

---@type string?
M.agent_id = nil
M.transcript = Transcript.new()
M.earlier_turns = 0
---@type agentls.Options
M.options = {}
---@type agentls.Queued[]
M.queue = {}
---@type agentls.Choices
M.choices = {}

local seq, turns, loads = 0, TURNS_AT_A_TIME, 0
---@type table[]? While a snapshot is on its way, events wait here.
local held
---@type table<string, function> By agent, what waits for its turn to start.
local on_start = {}

---@return agentls.AgentInfo?
function M.agent()
  return state.agents[M.agent_id]
end

--- The agent that a command acts on.
---@return string
function M.required()
  local hint = "The chat has no agent yet. Send a message, or use :Agent open"
  return M.agent_id or async.fail(hint)
end

--- Calls a method on the chat's agent.
---@async
---@param method agentls.Method
---@param params? table
---@return any
function M.call(method, params)
  return connection.call(method, vim.tbl_extend("keep", params or {}, { agentId = M.required() }))
end

---@return string
function M.profile()
  local default = config.get().profile or vim.tbl_get(M.project() or {}, "profiles", "profile")
  return (M.agent() or M.choices).profile or default or "code"
end

---@return {profiles: agentls.Profiles, trust: agentls.TrustStatus}?
function M.project()
  return state.projects[(M.agent() or M.choices).workspace] or select(2, next(state.projects))
end

---@return agentls.ProfileInfo?
local function profile_info()
  return vim.iter(vim.tbl_get(M.project() or {}, "profiles", "profiles") or {}):find(function(each)
    return each.name == M.profile()
  end)
end

---@return string?
function M.model()
  local default = vim.tbl_get(M.project() or {}, "profiles", "model")
  return M.options.model or (profile_info() or {}).model or default or (M.agent() or {}).model
end

--- A read-only agent has none.
---@return agentls.Mode?
function M.mode()
  local known = M.agent() or profile_info() or { mode = "ask" }
  if known.policy == "read_only" then
    return nil
  end
  return not M.agent() and modes.remembered(M.choices.workspace) or known.mode
end

--- The options that carry over to the next agent.
---@return agentls.Options
function M.model_options()
  return { model = M.options.model, effort = M.options.effort }
end

---@type table? The last change to the queue.
local queue_change

--- An event holds only the start of a long queue.
---@param event table
local function take_queue(event)
  queue_change, M.queue = event, event.items
  if event.more then
    async.background(function()
      local items = M.call("queue/list").items
      if queue_change == event and event.agentId == M.agent_id then
        M.queue = items
        connection.emit("chat")
      end
    end)
  end
end

---@param event table
local function take(event)
  if held then
    return table.insert(held, event)
  elseif event.seq <= seq then
    return
  end
  seq = event.seq
  M.transcript:apply(event)
  if event.type == "queue.changed" then
    take_queue(event)
  elseif event.type == "agent.configured" then
    M.options = event.options
  elseif event.type == "history.moved" then
    async.background(M.reload)
  end
  connection.emit("chat")
end

---@param agent_id string?
local function switch(agent_id)
  if M.agent_id and connection.state == "ready" then
    async.run(pcall, connection.call, "agent/unsubscribe", { agentId = M.agent_id })
  end
  loads, held, seq, turns = loads + 1, nil, 0, TURNS_AT_A_TIME
  M.agent_id, M.transcript, M.queue, M.earlier_turns = agent_id, Transcript.new(), {}, 0
  connection.emit("chat switched")
  connection.emit("chat")
end

--- The agent itself is made by the first message.
---@param choices? agentls.Choices
function M.start_new(choices)
  local kept = { profile = M.choices.profile, workspace = M.choices.workspace }
  M.choices = vim.tbl_extend("force", kept, choices or {})
  M.options = M.agent_id and M.model_options() or M.options
  switch(nil)
end

--- Takes the conversation anew from a snapshot, and goes on from there.
---@async
function M.reload()
  if not M.agent_id then
    return
  end
  loads, held = loads + 1, held or {}
  local load = loads
  local ok, queue, snapshot = pcall(function()
    return M.call("queue/list"), M.call("agent/snapshot", { turns = turns })
  end)
  if load ~= loads then
    return
  end
  local meanwhile = held or {}
  held = nil
  if not ok then
    if queue.kind == "unknown_agent" then
      M.start_new()
    end
    error(queue)
  end
  state.agents[snapshot.agent.agentId] = snapshot.agent
  M.transcript, M.queue, M.options = Transcript.new(), queue.items, snapshot.options
  M.earlier_turns, seq = turns < MAX_TURNS and snapshot.earlierTurns or 0, snapshot.seq
  for _, event in ipairs(snapshot.events) do
    M.transcript:apply(event)
  end
  for _, event in ipairs(meanwhile) do
    if event.type == "queue.changed" then
      take_queue(event)
    end
    take(event)
  end
  connection.emit("chat")
  M.call("agent/subscribe", { after = seq })
end

---@async
---@param agent_id string
function M.open(agent_id)
  if agent_id ~= M.agent_id then
    switch(agent_id)
    M.reload()
  end
end

---@async
function M.load_earlier()
  turns = math.min(turns + TURNS_AT_A_TIME, MAX_TURNS)
  M.reload()
end

--- `vim.NIL` resets an option.
---@async
---@param options table
function M.configure(options)
  if M.agent_id then
    M.options = M.call("agent/configure", { options = options })
  else
    for name, value in pairs(options) do
      M.options[name] = value ~= vim.NIL and value or nil
    end
  end
  connection.emit("chat")
end

--- For the chat's agent, and for the next ones in this workspace.
---@async
---@param mode agentls.Mode
function M.set_mode(mode)
  modes.remember((M.agent() or {}).workspace or connection.workspace(), mode)
  if M.agent_id then
    M.configure({ mode = mode })
  end
  connection.emit("chat")
end

---@async
function M.cycle_mode()
  local hint = "This agent is read-only. To allow changes: :Agent mode"
  M.set_mode(modes.after(M.mode() or async.fail(hint)))
end

--- Makes the chat's agent if there is none.
---@async
---@return string
function M.ensure()
  if not M.agent_id then
    local workspace = connection.workspace()
    M.choices.workspace = workspace
    if not M.project() then
      state.load_projects() -- It may name the profile.
    end
    M.options.mode = M.mode() and modes.remembered(workspace)
    M.open(connection.call("agent/create", {
      workspace = workspace,
      profile = M.profile(),
      draft = M.choices.draft,
      options = next(M.options) and M.options or nil,
    }).agentId)
  end
  return M.required()
end

--- Returns once the turn has started, or with the reason why it did not.
---@async
---@param params agentls.PromptParams
---@return agentls.ErrorInfo?
local function start_turn(params)
  local problem = async.wait(function(done)
    on_start[params.agentId] = done
    async.run(function()
      local ok, result = pcall(connection.call, "agent/prompt", params)
      done(not ok and result or nil)
    end)
  end)
  on_start[params.agentId] = nil
  return problem
end

--- The chat keeps its choices, for the next try.
---@async
---@param agent_id string
local function drop_if_empty(agent_id)
  if #connection.call("agent/history", { agentId = agent_id, limit = 1 }).entries == 0 then
    if agent_id == M.agent_id then
      switch(nil)
    end
    connection.call("agent/delete", { agentId = agent_id })
  end
end

---@async
---@param content agentls.Content
---@param while_busy "agent/steer"|"agent/followUp"
local function deliver(content, while_busy)
  local is_first = not M.agent_id
  local params = { agentId = M.ensure(), content = content }
  -- Only the daemon knows whether the turn is still running when the message arrives.
  local problem = start_turn(params)
  if problem and problem.kind == "agent_busy" then
    connection.call(while_busy, params)
  elseif problem then
    if is_first then
      pcall(drop_if_empty, params.agentId)
    end
    error(problem)
  end
end

---@type function[] Messages go in order: the first is on its way, and each other waits its turn.
local senders = {}

--- Returns why the daemon did not take the message, if it did not.
---@async
---@param content agentls.Content
---@param while_busy "agent/steer"|"agent/followUp"
---@return agentls.ErrorInfo?
function M.send(content, while_busy)
  async.wait(function(done)
    table.insert(senders, done)
    senders[1]()
  end)
  local ok, problem = pcall(deliver, content, while_busy)
  table.remove(senders, 1)
  if senders[1] then
    vim.schedule(senders[1])
  end
  return not ok and problem or nil
end

connection.on("agent/event", function(event)
  if event.agentId == M.agent_id then
    take(event)
  end
  if event.type == "turn.started" and on_start[event.agentId] then
    on_start[event.agentId]()
  end
end)

connection.on("agent/changed", function(change)
  if change.deleted and change.agent.agentId == M.agent_id then
    M.start_new()
  end
end)

connection.on("ready", function()
  async.background(M.reload)
end)

return M
