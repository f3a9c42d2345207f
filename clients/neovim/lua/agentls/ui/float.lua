-- A read-only floating window, for something that the user asked to see.

local keys = require("agentls.ui.keys")
local rows = require("agentls.ui.rows")

local M = {}

local MAX_WIDTH = 100

---@param title string
---@param content agentls.Row[]
---@param bindings? agentls.Binding[]
---@param footer? agentls.Chunk[]
---@return function close
---@return integer buf
function M.open(title, content, bindings, footer)
  local buf = rows.scratch()
  vim.bo[buf].bufhidden = "wipe"
  rows.paint(buf, 0, -1, content)

  local border_text, footer_width = { { " " } }, 2
  for _, chunk in ipairs(footer or keys.hints({ { "close", "close" } })) do
    table.insert(border_text, { chunk[1], "Agentls" .. chunk[2] })
    footer_width = footer_width + vim.api.nvim_strwidth(chunk[1])
  end
  table.insert(border_text, { " " })
  local width = math.max(30, footer_width, vim.api.nvim_strwidth(title) + 2)
  for _, line in ipairs(require("agentls.text").lines(buf)) do
    width = math.max(width, vim.api.nvim_strwidth(line) + 3)
  end
  width = math.min(width, MAX_WIDTH, vim.o.columns - 4)

  local place = { relative = "editor", row = 0, col = (vim.o.columns - width) / 2 - 1 }
  local win = vim.api.nvim_open_win(
    buf,
    true,
    vim.tbl_extend("force", place, {
      width = width,
      height = 1,
      style = "minimal",
      border = vim.o.winborder == "" and "rounded" or nil,
      title = " " .. title .. " ",
      footer = border_text,
      footer_pos = "right",
    })
  )
  rows.set_options(win, { wrap = true, breakindent = true, statuscolumn = " ", winbar = "" })
  place.height = math.min(vim.api.nvim_win_text_height(win, {}).all, math.max(vim.o.lines - 6, 1))
  place.row = (vim.o.lines - place.height) / 2 - 2
  vim.api.nvim_win_set_config(win, place)

  local function close()
    if vim.api.nvim_win_is_valid(win) then
      vim.api.nvim_win_close(win, true)
    end
  end
  keys.bind(buf, { { "close", "Close", close }, unpack(bindings or {}) })
  vim.keymap.set("n", "<Esc>", close, { buffer = buf, desc = "Close" })
  return close, buf
end

return M
