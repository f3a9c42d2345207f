-- The buffer in which the next message is written.

local async = require("agentls.async")
local attachments = require("agentls.chat.attachments")
local connection = require("agentls.daemon.connection")
local conversation = require("agentls.chat.conversation")
local keys = require("agentls.ui.keys")
local margins = require("agentls.chat.margins")
local request = require("agentls.review.request")
local rows = require("agentls.ui.rows")
local slash = require("agentls.chat.slash")
local text = require("agentls.text")

local M = {}

local MIN_HEIGHT, MAX_HEIGHT, MAX_RECALLED = 4, 15, 100

local namespace = vim.api.nvim_create_namespace("agentls.prompt")
local buf = -1
---@type agentls.Attachment[]
local attached = {}
---@type string[]
local sent = {}
local recalled = 1

--- Shows the attachments, and fits the window to the text.
local function draw()
  if not vim.api.nvim_buf_is_loaded(buf) then
    return
  end
  vim.api.nvim_buf_clear_namespace(buf, namespace, 0, -1)
  vim.api.nvim_buf_set_extmark(buf, namespace, vim.api.nvim_buf_line_count(buf) - 1, 0, {
    virt_lines = vim.tbl_map(function(each)
      return { { "+ ", "AgentlsMuted" }, { each.label, "AgentlsPath" } }
    end, attached),
  })
  for _, win in ipairs(vim.fn.win_findbuf(buf)) do
    rows.set_options(win, { winbar = margins.prompt_bar() })
    local height = vim.api.nvim_win_text_height(win, {}).all + 1
    height = math.max(MIN_HEIGHT, math.min(height, MAX_HEIGHT))
    if vim.w[win].agentls_height ~= height then -- A size that the user chose stays until then.
      vim.w[win].agentls_height = height
      vim.api.nvim_win_set_height(win, height)
    end
  end
end

---@return string
local function written()
  return vim.trim(table.concat(text.lines(M.buffer()), "\n"))
end

--- Puts text in front of what is already written.
---@param message string
function M.restore(message)
  text.replace(M.buffer(), vim.split(vim.trim(message .. "\n" .. written()), "\n"))
  draw()
end

---@param attachment agentls.Attachment
function M.attach(attachment)
  attached = vim.tbl_filter(function(each)
    return each.label ~= attachment.label
  end, attached)
  table.insert(attached, attachment)
  draw()
end

--- Puts back a message that the daemon has kept, with what was attached.
---@param message agentls.Composed
function M.take_back(message)
  vim.list_extend(attached, attachments.of(message))
  M.restore(message.text)
end

--- What was queued for the turn returns here, or it would run after the next prompt.
---@async
---@param agent_id string
---@param graceful? boolean
function M.stop(agent_id, graceful)
  connection.call("agent/cancel", { agentId = agent_id, graceful = graceful })
  local messages = connection.call("queue/take", { agentId = agent_id }).messages
  vim.iter(messages):rev():each(M.take_back)
  if #messages > 0 then
    conversation.open(agent_id)
    require("agentls.ui").info("The queued messages are back in the prompt.")
  end
end

function M.detach()
  attached = {}
  draw()
end

--- A message that the daemon does not take returns to the prompt.
---@async
---@param message string
---@param while_busy "agent/steer"|"agent/followUp"
function M.send(message, while_busy)
  local chosen = attached
  if message == "" and #chosen == 0 then
    return
  end
  M.detach()
  table.insert(sent, message)
  sent = vim.list_slice(sent, math.max(#sent - MAX_RECALLED + 1, 1))
  recalled = #sent + 1
  for _, win in ipairs(vim.fn.win_findbuf(require("agentls.chat.view").buffer())) do
    vim.fn.win_execute(win, "normal! G")
  end
  local ok, content = pcall(attachments.content, message, chosen, attachments.cursor())
  local problem = not ok and content or ok and conversation.send(content, while_busy)
  if not problem then
    return
  end
  vim.list_extend(attached, chosen)
  M.restore(message)
  if problem.kind ~= "no_model" then
    error(problem)
  end
  require("agentls.setup.model").choose()
end

---@return agentls.Approval
local function first_request()
  return require("agentls.chat.view").requests()[1]
end

--- The keys on a request's card work from here too. One that is out of sight opens instead.
---@param action fun(approval: agentls.Approval)
---@return function
local function on_request(action)
  return function()
    local approval = first_request() or async.fail("Nothing waits here.")
    if not require("agentls.chat.view").is_in_sight(approval) then
      return request.open(approval)
    end
    action(approval)
  end
end

---@param while_busy "agent/steer"|"agent/followUp"
---@return function
local function submit(while_busy)
  return function()
    local message = written()
    if message == "" and #attached == 0 and first_request() then
      vim.cmd.stopinsert()
      return request.open(first_request())
    end
    text.replace(buf, {})
    local name = not message:find("\n") and (message .. " "):match("^/(%a+)%s")
    if name and vim.list_contains(slash.SUBCOMMANDS, name:lower()) then
      vim.cmd.stopinsert()
      return vim.cmd.Agent(message:sub(2))
    end
    M.send(message, while_busy)
  end
end

--- Never over text that the user wrote.
---@param step integer
---@param motion string What the key does otherwise.
---@return function
local function recall(step, motion)
  return function()
    local is_untouched = written() == (sent[recalled] or "") or written() == ""
    if not is_untouched or vim.fn.line(".") ~= (step < 0 and 1 or vim.fn.line("$")) then
      return vim.cmd("silent! normal! " .. motion)
    end
    recalled = math.max(1, math.min(recalled + step, #sent + 1))
    text.replace(buf, vim.split(sent[recalled] or "", "\n"))
  end
end

---@return integer
function M.buffer()
  if vim.api.nvim_buf_is_loaded(buf) then
    return buf
  end
  buf = rows.scratch("prompt")
  local function stop()
    M.stop(conversation.required())
  end
  keys.bind(buf, {
    { "send", "Send; while the agent works, steer it", submit("agent/steer") },
    { "send_insert", "The same, from Insert mode", submit("agent/steer") },
    { "follow_up", "Send; while the agent works, queue a follow-up", submit("agent/followUp") },
    { "cycle_mode", "Next mode: ask, auto, plan", conversation.cycle_mode },
    { "cycle_mode_insert", "The same, from Insert mode", conversation.cycle_mode },
    { "older_prompt", "Recall an older prompt", recall(-1, "k") },
    { "newer_prompt", "Recall a newer prompt", recall(1, "j") },
    { "accept", "Allow the first request", on_request(request.accept) },
    { "always", "Allow it, and calls like it from now on", on_request(request.always) },
    { "refuse", "Refuse it", on_request(request.refuse) },
    { "comment", "Refuse it with a comment", on_request(request.comment) },
    { "stop", "Stop the turn", stop },
    { "close", "Hide the chat", require("agentls.chat.window").close },
  })
  vim.bo[buf].omnifunc = "v:lua.require'agentls.chat.completion'.omnifunc"
  vim.bo[buf].textwidth = 0
  vim.api.nvim_create_autocmd({ "TextChanged", "TextChangedI" }, {
    buffer = buf,
    callback = async.batched(30, draw),
  })
  vim.bo[buf].filetype = "agentls_prompt"
  return buf
end

connection.on("chat drawn", draw)

return M
