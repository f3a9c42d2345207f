-- Select, say what to change, and review the result in place.

local async = require("agentls.async")
local attachments = require("agentls.chat.attachments")
local connection = require("agentls.daemon.connection")
local conversation = require("agentls.chat.conversation")
local format = require("agentls.format")
local project = require("agentls.project")
local request = require("agentls.review.request")
local ui = require("agentls.ui")

local M = {}

local TOOLS = { "view_file", "search_dir", "edit_file" }
local INSTRUCTIONS =
  "Change the attached lines as asked, with one edit_file call if you can. Change nothing else."

local namespace = vim.api.nvim_create_namespace("agentls.inline")

---@type table<string, { offer: fun(approval: agentls.Approval), follow: fun(event: table) }> By agent, the edits under way.
local running = {}

--- Returns whether there was an edit to stop.
---@async
---@return boolean
function M.stop()
  local agents = vim.tbl_keys(running)
  for _, agent_id in ipairs(agents) do
    connection.call("agent/cancel", { agentId = agent_id })
  end
  return #agents > 0
end

---@async
---@param call agentls.Call
function M.edit(call)
  local buf, win = vim.api.nvim_get_current_buf(), vim.api.nvim_get_current_win()
  local file = project.file_of(buf) or async.fail("Agents edit only buffers that have a file name.")
  local first = call.first or vim.fn.line(".")
  local last = call.last or first
  local workspace = connection.workspace(project.root_of(file))
  local lines = attachments.buffer(buf, first, last)
  local wish = ui.given_or_input(call.text, "Edit " .. lines.label)
  local tick, is_answered, was_commented = vim.b[buf].changedtick, false, false
  -- The latest proposal landed and the user said nothing, so the agent's reply is no news.
  local is_settled = false

  local options = conversation.model_options()
  options.tools, options.extraInstructions = TOOLS, INSTRUCTIONS
  options.mode = "ask" -- Its edit is reviewed in place, whatever the default mode.
  local agent_id = connection.call("agent/create", {
    workspace = workspace,
    profile = "code",
    name = format.shorten("Edit: " .. wish, 60),
    options = options,
  }).agentId
  local mark = vim.api.nvim_buf_set_extmark(buf, namespace, first - 1, 0, {
    end_row = last,
    strict = false,
    hl_group = "AgentlsEditing",
    virt_text = { { " ● editing…", "AgentlsBusy" } },
  })
  local function unmark()
    pcall(vim.api.nvim_buf_del_extmark, buf, namespace, mark)
  end
  local function offer(approval)
    unmark()
    local change = vim.tbl_get(approval, "changes", 1) or {}
    local shown = vim.api.nvim_get_current_buf()
    -- A review must not open under the fingers of a user who has moved on or is typing.
    local is_waiting = vim.api.nvim_get_current_win() == win
      and shown == buf
      and vim.b[buf].changedtick == tick
      and vim.fn.mode(true) == "n"
    local is_here = change.kind == "edit"
      and require("agentls.text").loaded_buffer(change.uri) == buf
    if is_waiting and is_here then
      async.run(request.open, approval, win)
    else
      ui.info(("The edit of %s waits for you: :Agent next"):format(lines.label))
    end
  end
  local function follow(event)
    if event.type == "approval.resolved" then
      is_answered, was_commented = true, event.reason ~= nil
    elseif event.type == "tool.ended" and event.tool == "edit_file" then
      is_settled = event.status == "ok" and not was_commented
      tick = is_answered and vim.api.nvim_buf_is_valid(buf) and vim.b[buf].changedtick or tick
      if event.status == "error" then
        ui.warn("The edit did not land. " .. event.output)
      end
    end
  end
  running[agent_id] = { offer = offer, follow = follow }

  local content = { { type = "text", text = wish }, lines.block }
  local ok, result =
    pcall(connection.call, "agent/prompt", { agentId = agent_id, content = content })
  running[agent_id] = nil
  unmark()
  if not ok and result.kind == "no_model" then
    require("agentls.setup.model").choose()
  elseif not ok then
    error(result)
  elseif result.error then
    ui.warn("The edit failed; :Agent open has more. " .. result.error.message)
  elseif not is_settled and result.status == "completed" then
    ui.info(result.text ~= "" and result.text or "Nothing was changed.")
  end
end

connection.on("approval/changed", function(change)
  local edit = change.pending and running[change.approval.agentId]
  if edit then
    edit.offer(change.approval)
  end
end)

connection.on("agent/event", function(event)
  if running[event.agentId] then
    running[event.agentId].follow(event)
  end
end)

return M
