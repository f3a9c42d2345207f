-- One live list of what waits, the tree of agents, the task board and the triggers.

local async = require("agentls.async")
local connection = require("agentls.daemon.connection")
local conversation = require("agentls.chat.conversation")
local format = require("agentls.format")
local keys = require("agentls.ui.keys")
local rows = require("agentls.ui.rows")
local state = require("agentls.daemon.state")
local ui = require("agentls.ui")

local M = {}

local HEIGHT, IDLE_AGENTS, RUNS, NAME_WIDTH = 14, 10, 3, 36
local SIGNS = {
  running = { "● ", "Busy" },
  in_progress = { "● ", "Busy" },
  waiting = { "◆ ", "Warning" },
  interrupted = { "◆ ", "Warning" },
  limited = { "✗ ", "Warning" },
  failed = { "✗ ", "Error" },
  completed = { "✓ ", "Ok" },
  cancelled = { "✗ ", "Muted" },
}

local buf = -1
---@type agentls.RichRow[]
local shown = {}
---@type agentls.TriggerInfo[], agentls.Task[]
local triggers, tasks = {}, {}

---@param depth integer
---@param status string
---@param name string
---@param detail string
---@param target table Its `id` keeps the cursor on the row when the list changes.
---@return agentls.RichRow
local function row(depth, status, name, detail, target)
  local indent = ("  "):rep(depth)
  name = format.shorten(name, math.max(NAME_WIDTH - #indent, 8))
  local gap = (" "):rep(math.max(NAME_WIDTH - #indent - vim.api.nvim_strwidth(name), 0) + 2)
  local group = target.id == conversation.agent_id and "User" or nil
  local sign = SIGNS[status] or { "○ ", "Muted" }
  return {
    { indent },
    sign,
    { name, group },
    { gap .. format.one_line(detail), "Muted" },
    target = target,
  }
end

---@return agentls.RichRow[]
local function approval_rows()
  return vim.tbl_map(function(each)
    return row(1, "waiting", each.title, each.agentName, { id = each.approvalId, approval = each })
  end, state.approvals)
end

--- The busy ones and the latest others, each above its descendants.
---@return agentls.RichRow[]
local function agent_rows()
  local children, result = vim.defaulttable(function()
    return {}
  end), {}
  for _, agent in pairs(state.agents) do
    if not agent.archived and not (agent.trigger and agent.status == "idle") then
      table.insert(children[state.agents[agent.parentId] and agent.parentId or ""], agent)
    end
  end
  local function add(parent_id, depth)
    table.sort(children[parent_id], function(a, b)
      if depth == 1 then
        return a.updatedAt > b.updatedAt
      end
      return a.createdAt < b.createdAt
    end)
    for index, agent in ipairs(children[parent_id]) do
      if depth > 1 or index <= IDLE_AGENTS or agent.status ~= "idle" then
        local doing = agent.status == "idle" and format.ago(agent.updatedAt)
          or agent.step
          or agent.status
        local outcome = agent.status == "idle" and agent.outcome or nil
        local spent, ending = format.usage(agent.usage), format.ENDINGS[outcome]
        local detail = format.joined(ending, agent.profile, agent.draft and "draft", spent, doing)
        local target = { id = agent.agentId, agent_id = agent.agentId }
        table.insert(
          result,
          row(depth, outcome or agent.status, format.title(agent), detail, target)
        )
        add(agent.agentId, depth + 1)
      end
    end
  end
  add("", 1)
  return result
end

---@return agentls.RichRow[]
local function task_rows()
  return vim.tbl_map(function(task)
    local blocked = task.blocked and "after " .. table.concat(task.dependsOn, ", ")
    local detail = format.joined(task.taskId, task.status:gsub("_", " "), task.owner, blocked)
    return row(1, task.status, task.title, detail, { id = "task " .. task.taskId, task = task })
  end, tasks)
end

---@return agentls.RichRow[]
local function trigger_rows()
  local result = {}
  for _, trigger in ipairs(triggers) do
    local spent = format.usage(trigger.usageToday)
    local held = trigger.paused and "paused" or trigger.blocked
    local detail = format.joined(held, spent ~= "" and spent .. " today", trigger.description)
    local target = { id = trigger.workspace .. trigger.triggerId, trigger = trigger }
    table.insert(result, row(1, held and "waiting" or "idle", trigger.triggerId, detail, target))
    for _, run in ipairs(vim.list_slice(trigger.lastRuns, 1, RUNS)) do
      local about = format.joined(run.status, format.ago(run.startedAt))
      local at = { id = run.agentId .. run.startedAt, agent_id = run.agentId, trigger = trigger }
      table.insert(result, row(2, run.status, run.cause, about, at))
    end
  end
  return result
end

local function draw()
  local windows, before = vim.fn.win_findbuf(buf), shown
  if #windows == 0 then
    return
  end
  shown = {}
  for _, section in ipairs({
    { "Waiting for you", approval_rows() },
    { "Agents", agent_rows() },
    { "Tasks", task_rows() },
    { "Triggers", trigger_rows() },
  }) do
    if #section[2] > 0 then
      vim.list_extend(shown, { { { section[1], "Title" } }, unpack(section[2]) })
    end
  end
  shown = #shown > 0 and shown or { { { "No agents yet. :Agent opens the chat.", "Muted" } } }
  local lines = vim.tbl_map(function(win)
    return vim.fn.line(".", win)
  end, windows)
  rows.paint(buf, 0, -1, shown)
  for number, win in ipairs(windows) do
    local line = math.min(lines[number], #shown)
    local id = vim.tbl_get(before, lines[number], "target", "id")
    for index, each in ipairs(shown) do
      line = id and (each.target or {}).id == id and index or line
    end
    vim.api.nvim_win_set_cursor(win, { line, 0 })
  end
end

local fetch_soon = async.batched(50, function()
  if #vim.fn.win_findbuf(buf) > 0 and connection.state == "ready" then
    triggers = connection.call("trigger/list").triggers
    tasks = conversation.agent_id and conversation.call("task/list").tasks or {}
    draw()
  end
end)

--- For a key that acts on a field of the row under the cursor.
---@param field string
---@param action fun(value: any)
---@return function
local function on(field, action)
  return function()
    action(vim.tbl_get(shown, vim.fn.line("."), "target", field) or async.abort())
  end
end

---@async
local function open()
  local at = shown[vim.fn.line(".")].target or {}
  if at.approval then
    require("agentls.review.request").open(at.approval)
  elseif at.agent_id then
    require("agentls.chat.window").show(at.agent_id)
  elseif at.task then
    require("agentls.commands.team").change_task(at.task)
  end
end

local function bind()
  local control = require("agentls.commands.project").control_trigger
  local function stop(agent_id)
    require("agentls.chat.prompt").stop(agent_id)
  end
  local function steer(agent_id)
    connection.call("agent/steer", { agentId = agent_id, content = ui.input("Steer") })
  end
  local function archive(agent_id)
    connection.call("agent/archive", { agentId = agent_id })
  end
  local function fire(trigger)
    control("fire", trigger)
  end
  local function pause(trigger)
    control(trigger.paused and "resume" or "pause", trigger)
  end
  local function add_task()
    vim.cmd.Agent("task")
  end
  keys.bind(buf, {
    { "open", "Open the agent or request, or set the task's status", open },
    { "steer", "Steer the agent", on("agent_id", steer) },
    { "stop", "Stop the agent and its descendants", on("agent_id", stop) },
    { "remove", "Archive the agent", on("agent_id", archive) },
    { "add_task", "Add a task to the board of the chat's agent", add_task },
    { "fire", "Fire the trigger", on("trigger", fire) },
    { "pause", "Pause or resume the trigger", on("trigger", pause) },
    { "close", "Close", vim.cmd.close },
  })
end

function M.open()
  connection.workspace()
  if not vim.api.nvim_buf_is_loaded(buf) then
    buf = rows.scratch("agents")
    vim.bo[buf].undolevels = -1
    bind()
    vim.bo[buf].filetype = "agentls_agents"
  end
  if vim.fn.win_gotoid(vim.fn.bufwinid(buf)) == 0 then
    local place = { split = "below", win = require("agentls.ui.files").window(), height = HEIGHT }
    local win = vim.api.nvim_open_win(buf, true, place)
    local hints =
      { { "open", "open" }, { "steer", "steer" }, { "stop", "stop" }, { "help", "keys" } }
    rows.make_panel(win, {
      wrap = false,
      cursorline = true,
      winfixheight = true,
      winbar = rows.bar({ { "agentls", "Title" } }, keys.hints(hints)),
    })
  end
  draw()
  fetch_soon()
end

connection.on("changed", async.batched(100, draw))
connection.on("ready", fetch_soon)
connection.on("trigger/changed", fetch_soon)
connection.on("chat switched", fetch_soon)
connection.on("agent/event", function(event)
  if event.type == "task.changed" then
    fetch_soon()
  end
end)

return M
