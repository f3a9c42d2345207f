-- What keys do in the transcript.

local async = require("agentls.async")
local attachments = require("agentls.chat.attachments")
local conversation = require("agentls.chat.conversation")
local files = require("agentls.ui.files")
local history = require("agentls.commands.history")
local keys = require("agentls.ui.keys")
local render = require("agentls.chat.render")
local request = require("agentls.review.request")
local ui = require("agentls.ui")
local view = require("agentls.chat.view")
local window = require("agentls.chat.window")

local M = {}

---@return table
local function target()
  local _, row = view.at_cursor()
  return type(row) == "table" and row.target or {}
end

--- Opens the `path`, `path:line` or web address under the cursor.
---@return boolean
local function follow_link()
  local line, column = vim.api.nvim_get_current_line(), vim.fn.col(".")
  for _, pattern in ipairs({ "()%b[]%(([^%s)]+)%)()", "()([^%s`'\"()<>%[%]*,;]+)()" }) do
    for first, word, after in line:gmatch(pattern) do
      if first <= column and column < after then
        word = word:gsub("[.:!?]+$", "")
        if word:find("^https?://") then
          ui.confirm("Open " .. word, "Open")
          return vim.ui.open(word) ~= nil
        end
        local name, number = word:match("^(.-)[:#]L?(%d+)")
        local path = attachments.find(name or word) or attachments.find((word:gsub("#.*", "")))
        return path ~= nil and files.open(path, tonumber(number))
      end
    end
  end
  return false
end

local function fold()
  local item = view.at_cursor()
  if item then
    item.flipped, item.stale = not item.flipped, true
    view.draw()
  end
end

--- What was being read stays in its place.
---@async
local function load_earlier()
  local win, from_end = vim.api.nvim_get_current_win(), vim.fn.line("$") - vim.fn.line(".")
  conversation.load_earlier()
  view.draw()
  vim.fn.win_execute(win, ("call cursor(max([line('$') - %d + 1, 1]), 1)"):format(from_end))
end

---@async
local function open()
  local item, at = view.at_cursor(), target()
  if at.answer then
    request.choose(at.approval, at.answer)
  elseif at.approval then
    request.open(at.approval)
  elseif at.command then
    vim.cmd.Agent(at.command)
  elseif at.earlier then
    load_earlier()
  elseif at.queued then
    require("agentls.commands.turn").edit_queued(at.queued)
  elseif at.uri then
    files.open(vim.uri_to_fname(at.uri), at.line)
  elseif item and item.event.childId then
    window.show(item.event.childId)
  elseif item and render.wants_reply(item) then
    require("agentls.commands.team").reply(item.event.mail)
  elseif not follow_link() then
    fold()
  end
end

--- For a key that acts on the request under the cursor, or else on the only one in the chat.
---@param action fun(approval: agentls.Approval)
---@return function
local function on_request(action)
  return function()
    local shown = view.requests()
    local approval = target().approval or #shown == 1 and shown[1]
    if not approval then
      async.fail(#shown > 1 and "Put the cursor on one of the requests." or "Nothing waits here.")
    end
    action(approval --[[@as agentls.Approval]])
  end
end

--- For a key that acts on the turn under the cursor, or below the transcript on the last one.
---@param action fun(turn: table)
---@return function
local function on_turn(action)
  return function()
    action(
      (view.at_cursor() or conversation.transcript).turn or async.fail("There is no turn here.")
    )
  end
end

---@param step 1|-1
---@return function
local function jump(step)
  return function()
    local lines = vim.iter(view.prompt_lines())
    local found = (step < 0 and lines:rev() or lines):find(function(line)
      return (line - vim.fn.line(".")) * step > 0
    end)
    vim.cmd("normal! " .. (found or step < 0 and 1 or vim.fn.line("$")) .. "G")
  end
end

---@param buf integer
function M.bind(buf)
  local changes = require("agentls.commands.undo")
  local function remove()
    conversation.call("queue/remove", { itemId = (target().queued or async.abort()).itemId })
  end
  local function stop()
    require("agentls.chat.prompt").stop(conversation.required())
  end
  local function undo(turn)
    changes.revert("undo", turn.turnId)
  end
  local function redo(turn)
    changes.revert("redo", turn.turnId)
  end
  keys.bind(buf, {
    { "open", "Open the path, request or agent under the cursor", open },
    { "fold", "Fold or unfold", fold },
    { "write", "Write a message", window.write },
    { "accept", "Allow the request", on_request(request.accept) },
    { "always", "Allow it, and calls like it from now on", on_request(request.always) },
    { "auto", "Allow it, and go on in the mode auto", on_request(request.auto) },
    { "cycle_mode", "Next mode: ask, auto, plan", conversation.cycle_mode },
    { "refuse", "Refuse it", on_request(request.refuse) },
    { "comment", "Refuse it with a comment", on_request(request.comment) },
    { "next_turn", "Next turn", jump(1) },
    { "previous_turn", "Previous turn", jump(-1) },
    { "undo", "Undo this turn's changes to files", on_turn(undo) },
    { "redo", "Redo them", on_turn(redo) },
    { "rewind", "Go back to before this turn", on_turn(history.rewind_before) },
    { "fork", "Branch into a new agent before this turn", on_turn(history.fork_before) },
    { "remove", "Drop the queued message", remove },
    { "stop", "Stop the turn", stop },
    { "close", "Hide the chat", window.close },
  })
end

return M
