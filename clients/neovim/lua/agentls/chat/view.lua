-- The chat's buffer. Only the rows that changed are written, a batch of events at a time.

local async = require("agentls.async")
local connection = require("agentls.daemon.connection")
local conversation = require("agentls.chat.conversation")
local margins = require("agentls.chat.margins")
local render = require("agentls.chat.render")
local rows = require("agentls.ui.rows")
local state = require("agentls.daemon.state")

local M = {}

local DRAW_MS = 40
local MAX_MARKDOWN_LINE = 5000

local buf = -1
---@type agentls.Transcript?
local drawn
local header, footer = { rows = {} }, { rows = {} }

---@param block {rows?: agentls.Row[]}
---@param first integer Its first line, from 0.
---@param new agentls.Row[]
local function repaint(block, first, new)
  local old, same = block.rows or {}, 0
  while same < math.min(#old, #new) and vim.deep_equal(old[same + 1], new[same + 1]) do
    same = same + 1
  end
  if same < math.max(#old, #new) then
    rows.paint(buf, first + same, first + #old, vim.list_slice(new, same + 1))
  end
  block.rows = new
end

--- Each answer is parsed alone. So a fence left open colours nothing after it, and no character
--- of a command or a diff is taken for markup and hidden.
---@param answers Range4[][]
local function mark_answers(answers)
  local parser = vim.treesitter.highlighter.active[buf] and vim.treesitter.get_parser(buf)
  if parser then
    ---@diagnostic disable-next-line: invisible
    parser:set_included_regions(#answers > 0 and answers or { { { 0, 0, 0, 0 } } })
  end
end

--- Parsing a huge line again for each chunk would hold up typing.
---@param item agentls.Item
---@return boolean
local function is_markdown(item)
  return item.kind == "text"
    and #item.rows > 0
    and vim.iter(item.rows):all(function(line)
      return #line <= MAX_MARKDOWN_LINE
    end)
end

local function draw_rows()
  local tick = vim.b[buf].changedtick
  if drawn ~= conversation.transcript then
    drawn, header.rows, footer.rows = conversation.transcript, {}, { "" }
    rows.paint(buf, 0, -1, footer.rows)
    for _, item in ipairs(drawn.items) do
      item.rows, item.stale = nil, true
    end
  end
  repaint(header, 0, margins.header())
  local line, answers, previous = #header.rows, {}, nil
  for _, item in ipairs(conversation.transcript.items) do
    if item.stale then
      repaint(item, line, render.item(item, previous))
      item.stale, item.markdown = false, is_markdown(item)
    end
    if item.markdown then
      table.insert(answers, { { line, 0, line + #item.rows, 0 } })
    end
    line, previous = line + #item.rows, #item.rows > 0 and item or previous
  end
  repaint(footer, line, margins.footer())
  if tick ~= vim.b[buf].changedtick then
    mark_answers(answers)
  end
end

--- Does nothing while the chat is hidden.
function M.draw()
  local windows = vim.fn.win_findbuf(buf)
  if #windows == 0 then
    return
  end
  local last, tick = vim.api.nvim_buf_line_count(buf), vim.b[buf].changedtick
  local following = vim.tbl_filter(function(win)
    return drawn ~= conversation.transcript
      or vim.fn.line(".", win) == last
      or win ~= vim.api.nvim_get_current_win() and vim.fn.line("w$", win) == last
  end, windows)
  draw_rows()
  for _, win in ipairs(tick ~= vim.b[buf].changedtick and following or {}) do
    vim.api.nvim_win_set_cursor(win, { vim.api.nvim_buf_line_count(buf), 0 })
    if vim.api.nvim_buf_line_count(buf) < last then -- Leave no gap below.
      vim.fn.win_execute(win, "noautocmd normal! zb")
    end
  end
  for _, win in ipairs(windows) do
    rows.set_options(win, { winbar = margins.chat_bar(vim.api.nvim_win_get_width(win)) })
  end
  connection.emit("chat drawn")
end

--- The item and the row under the cursor.
---@return agentls.Item?, agentls.Row?
function M.at_cursor()
  local line = vim.fn.line(".")
  for _, block in
    ipairs(vim.list_extend(vim.list_extend({ header }, drawn and drawn.items or {}), { footer }))
  do
    local shown = block.rows or {}
    if line <= #shown then
      return block.kind and block or nil, shown[line]
    end
    line = line - #shown
  end
end

--- The requests as they are drawn, which is what the user has read.
---@return agentls.Approval[]
function M.requests()
  local found = {}
  for _, row in ipairs(footer.rows) do
    local approval = type(row) == "table" and (row.target or {}).approval
    if approval and approval ~= found[#found] then
      table.insert(found, approval)
    end
  end
  return found
end

--- Whether all of a request's card is on the screen.
---@param approval agentls.Approval
---@return boolean
function M.is_in_sight(approval)
  local win, above = vim.fn.bufwinid(buf), vim.api.nvim_buf_line_count(buf) - #footer.rows
  for index, row in ipairs(footer.rows) do
    local line = above + index
    local is_hidden = win == -1 or line < vim.fn.line("w0", win) or line > vim.fn.line("w$", win)
    if is_hidden and type(row) == "table" and (row.target or {}).approval == approval then
      return false
    end
  end
  return true
end

--- The line of each prompt's heading.
---@return integer[]
function M.prompt_lines()
  local found, line = {}, #header.rows
  for _, item in ipairs(drawn and drawn.items or {}) do
    if item.kind == "prompt" and item.rows then
      table.insert(found, line + (item.rows[1] == "" and 2 or 1))
    end
    line = line + #(item.rows or {})
  end
  return found
end

---@return integer
function M.buffer()
  if not vim.api.nvim_buf_is_loaded(buf) then
    buf, drawn = rows.scratch("chat"), nil
    vim.bo[buf].undolevels, vim.bo[buf].modifiable = -1, false
    vim.treesitter.language.register("markdown", "agentls")
    pcall(vim.treesitter.start, buf, "markdown") -- Some builds of Neovim leave out the parser.
    require("agentls.chat.actions").bind(buf)
    vim.bo[buf].filetype = "agentls"
  end
  return buf
end

--- Whether the user can see this agent's requests in the chat.
---@param agent_id string
---@return boolean
function M.shows(agent_id)
  return vim.fn.bufwinid(buf) ~= -1 and state.descends(agent_id, conversation.agent_id)
end

local draw_soon = async.batched(DRAW_MS, M.draw)
connection.on("changed", draw_soon)
connection.on("chat", draw_soon)
vim.api.nvim_create_autocmd({ "BufWinEnter", "WinResized" }, {
  group = vim.api.nvim_create_augroup("agentls.chat", {}),
  callback = function()
    draw_soon()
  end,
})

return M
