-- The sidebar: the transcript, and under it the prompt.

local config = require("agentls.config")
local connection = require("agentls.daemon.connection")
local conversation = require("agentls.chat.conversation")
local prompt = require("agentls.chat.prompt")
local rows = require("agentls.ui.rows")
local view = require("agentls.chat.view")

local M = {}

local MIN_WIDTH = 40

--- Closes one window, and so the other.
---@param win integer
local function close(win)
  if vim.api.nvim_win_is_valid(win) and not pcall(vim.api.nvim_win_close, win, true) then
    vim.wo[win].winfixbuf = false -- It is the last window.
    vim.api.nvim_win_set_buf(win, vim.api.nvim_create_buf(true, false))
  end
end

function M.close()
  close(vim.fn.bufwinid(prompt.buffer()))
  close(vim.fn.bufwinid(view.buffer()))
end

--- Shows the chat in this tab page, and leaves the cursor where it is.
function M.open()
  conversation.choices.workspace = connection.workspace()
  if vim.fn.bufwinid(view.buffer()) ~= -1 and vim.fn.bufwinid(prompt.buffer()) ~= -1 then
    return
  end
  M.close()
  local settings = config.get()
  local wanted = assert(settings.width)
  local share = math.max(wanted * vim.o.columns, MIN_WIDTH)
  local width = math.floor(wanted < 1 and share or wanted)
  local chat = vim.api.nvim_open_win(
    view.buffer(),
    false,
    { split = settings.position, win = -1, width = width }
  )
  local input = vim.api.nvim_open_win(prompt.buffer(), false, { split = "below", win = chat })
  rows.make_panel(chat, { winfixwidth = true, conceallevel = 2, concealcursor = "nc" })
  rows.make_panel(input, { winfixwidth = true, winfixheight = true })
  for win, other in pairs({ [chat] = input, [input] = chat }) do
    vim.api.nvim_create_autocmd("WinClosed", {
      pattern = tostring(win),
      once = true,
      callback = vim.schedule_wrap(function()
        close(other)
      end),
    })
  end
  vim.api.nvim_win_set_cursor(chat, { vim.api.nvim_buf_line_count(view.buffer()), 0 })
  view.draw()
end

--- Puts the cursor in the prompt, ready to type.
function M.write()
  M.open()
  vim.api.nvim_set_current_win(vim.fn.bufwinid(prompt.buffer()))
  vim.api.nvim_win_set_cursor(0, { vim.fn.line("$"), 0 })
  vim.cmd.startinsert({ bang = true })
end

function M.toggle()
  if vim.fn.bufwinid(view.buffer()) == -1 then
    M.write()
  else
    M.close()
  end
end

--- Opens an agent in the chat.
---@async
---@param agent_id string
function M.show(agent_id)
  M.open()
  conversation.open(agent_id)
end

return M
