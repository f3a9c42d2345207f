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

---@type table<string, fun(approval: agentls.Approval)> By agent, the edits under way.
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
  local tick, proposed = vim.b[buf].changedtick, false

  local options = conversation.model_options()
  options.tools, options.extraInstructions = TOOLS, INSTRUCTIONS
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
  running[agent_id] = function(approval)
    unmark()
    -- A user who has moved on, or has typed meanwhile, gets only the usual indicator.
    local is_waiting = vim.api.nvim_get_current_win() == win
      and vim.api.nvim_get_current_buf() == buf
      and vim.b[buf].changedtick == tick
      and vim.fn.mode(true) == "n"
    if is_waiting and not proposed and vim.tbl_get(approval, "changes", 1, "kind") == "edit" then
      local is_here = require("agentls.text").loaded_buffer(approval.changes[1].uri) == buf
      if is_here then
        async.run(request.open, approval, win)
      end
    end
    proposed = true
  end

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
  elseif not proposed and result.status == "completed" then
    ui.info(result.text ~= "" and result.text or "Nothing was changed.")
  end
end

connection.on("approval/changed", function(change)
  local on_proposal = change.pending and running[change.approval.agentId]
  if on_proposal then
    on_proposal(change.approval)
  end
end)

return M
