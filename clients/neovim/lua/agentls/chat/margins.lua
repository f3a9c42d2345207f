-- What the chat shows around the transcript: its bars, and below it all that waits for the user.

local connection = require("agentls.daemon.connection")
local conversation = require("agentls.chat.conversation")
local format = require("agentls.format")
local keys = require("agentls.ui.keys")
local request = require("agentls.review.request")
local rows = require("agentls.ui.rows")
local state = require("agentls.daemon.state")

local M = {}

local DIFF_LINES = 20
local QUEUE_KINDS = { steer = "Steer", follow_up = "Follow-up" }

--- A row whose `open` key runs a subcommand.
---@param text string
---@param group string
---@param command string
---@return agentls.Row
local function offer(text, group, command)
  return { { text .. " ", group }, { ":Agent " .. command, "Key" }, target = { command = command } }
end

---@return agentls.Row[]
local function set_up()
  local project = conversation.project()
  if connection.state == "missing" and not require("agentls.config").get().cmd then
    return { offer("The server is not installed.", "Warning", "install") }
  elseif connection.problem then
    return { offer(connection.problem, "Error", "restart") }
  elseif not project then
    return { { { "Connecting…", "Muted" } } }
  end
  local result = {}
  if not conversation.model() then
    table.insert(result, offer("No model is set.", "Warning", "setup"))
  end
  if state.wants_trust(project.trust) then
    table.insert(result, offer("The project's configuration is not trusted.", "Warning", "trust"))
  end
  for _, left in pairs(state.left_behind) do
    local old, agents = vim.uri_to_fname(left.workspace), format.count(left.agents, "agent")
    local text = ("This folder seems to have been %s, where it had %s."):format(old, agents)
    table.insert(result, offer(text, "Warning", "adopt"))
  end
  for _, problem in ipairs(project.profiles.problems) do
    table.insert(result, {
      { ("%s:%d "):format(vim.fs.basename(vim.uri_to_fname(problem.uri)), problem.line), "Path" },
      { problem.message, problem.severity == "error" and "Error" or "Warning" },
      target = { uri = problem.uri, line = problem.line },
    })
  end
  return result
end

---@return agentls.Row[]
local function welcome()
  local result = { { { "What shall we work on?", "Title" } }, "" }
  for _, tip in ipairs({
    { "@file", "attach a file" },
    { ":Agent add", "attach the selection" },
    { ":Agent edit", "change the selection in place" },
    { ":Agent open", "go back to an earlier agent" },
    { ":Agent agents", "agents, triggers and tasks" },
    { keys.of("help") or ":help agentls", "show the keys" },
  }) do
    table.insert(result, { { ("%-15s"):format(tip[1]), "Key" }, { tip[2], "Muted" } })
  end
  return result
end

---@param approval agentls.Approval
---@return agentls.Row[]
local function waiting(approval)
  local result = request.describe(approval, DIFF_LINES)
  table.insert(result, keys.hints(request.hints(approval, true)))
  for _, row in ipairs(result) do
    ---@cast row agentls.RichRow
    table.insert(row, 1, { "  " })
    row.bar, row.target = "Warning", { approval = approval, answer = (row.target or {}).answer }
  end
  return result
end

---@param agent agentls.AgentInfo
---@return agentls.Row[]
local function progress(agent)
  local ending = conversation.transcript.ending
  if agent.status == "running" then
    local in_call = vim.iter(conversation.transcript.items):rev():any(function(item)
      return item.kind == "call" and not item.result and item.event.title == agent.step
    end)
    local step = format.shorten(agent.step or "Working", 60)
    return in_call and {} or { { { "● ", "Busy" }, { step, "Muted" } } }
  elseif agent.status == "interrupted" then
    return { offer("The turn was interrupted.", "Warning", "continue") }
  elseif agent.status == "idle" and ending and ending.event.status ~= "completed" then
    return { offer("To go on:", "Muted", "continue") }
  elseif agent.status == "idle" and ending and agent.draft then
    return { offer("Changes stay in the draft until", "Muted", "merge") }
  end
  return {}
end

--- Ends with an empty row, on which the cursor follows the output.
---@return agentls.Row[]
function M.footer()
  local agent, is_empty = conversation.agent(), #conversation.transcript.items == 0
  local sections = { is_empty and welcome() or {}, set_up(), agent and progress(agent) or {} }
  for _, approval in ipairs(state.approvals) do
    if state.descends(approval.agentId, conversation.agent_id) then
      table.insert(sections, waiting(approval))
    end
  end
  table.insert(
    sections,
    vim.tbl_map(function(item)
      return {
        { QUEUE_KINDS[item.kind] .. ", queued: ", "Muted" },
        { format.shorten(item.text, 200) },
        { item.attachments and " + " .. table.concat(item.attachments, ", ") or "", "Path" },
        target = { queued = item },
      }
    end, conversation.queue)
  )
  local result = {}
  for _, section in ipairs(sections) do
    if #section > 0 then
      vim.list_extend(vim.list_extend(result, { "" }), section)
    end
  end
  return vim.list_extend(result, { "" })
end

---@return agentls.Row[]
function M.header()
  local earlier = conversation.earlier_turns
  local text = "▸ " .. format.count(earlier, "earlier turn")
  return earlier > 0 and { { { text, "Muted" }, target = { earlier = true } }, "" } or {}
end

---@param width integer
---@return string
function M.chat_bar(width)
  local agent = conversation.agent()
  local fullness = agent and agent.context and format.fullness(agent.context)
  local spent = agent and (format.cost(agent.usage) or format.usage(agent.usage))
  local usage = format.joined(fullness, spent)
  local title =
    format.shorten(agent and format.title(agent) or "New agent", math.max(width - #usage - 4, 8))
  return rows.bar({ { title, "Title" } }, { { usage, "Muted" } })
end

---@return string
function M.prompt_bar()
  local agent = conversation.agent()
  local is_busy = agent ~= nil and (agent.status == "running" or agent.status == "waiting")
  local model = (conversation.model() or ""):gsub("^[^:]*:", "")
  local about = format.joined(
    conversation.profile(),
    (agent or conversation.choices).draft and "draft",
    model,
    conversation.options.effort
  )
  local hints = { { "send_insert", is_busy and "steer" or "send" }, is_busy and { "stop", "stop" } }
  local first = vim.iter(state.approvals):find(function(approval)
    return state.descends(approval.agentId, conversation.agent_id)
  end)
  local right = keys.hints(hints)
  if first then -- The card's keys are for Normal mode.
    local word = first.kind == "question" and "type" or "allow"
    right = { { "<Esc> ", "Key" }, unpack(keys.hints({ { "accept", word } })) }
  end
  local mode = conversation.mode()
  local shown = { mode or "read-only", mode == "auto" and "Warning" or "Key" }
  return rows.bar({ shown, { " · " .. about, "Muted" } }, right)
end

return M
