-- Scratch buffers, and the highlighted rows that fill them.

local format = require("agentls.format")
require("agentls.ui.highlights")

--- Text, and the name of a highlight group without its "Agentls".
---@alias agentls.Chunk [string, string?]

---@class agentls.RichRow
---@field [integer] agentls.Chunk
---@field background? string
---@field bar? string Draws a bar over its first cell, also where it wraps.
---@field target? table What keys act on while the cursor is in this row.

---@alias agentls.Row string|agentls.RichRow

local M = {}

local PANEL = {
  number = false,
  relativenumber = false,
  signcolumn = "no",
  foldcolumn = "0",
  foldenable = false,
  statuscolumn = " ",
  colorcolumn = "",
  cursorline = false,
  list = false,
  spell = false,
  wrap = true,
  linebreak = true,
  breakindent = true,
  smoothscroll = true,
  scrolloff = 0,
  scrollbind = false,
  cursorbind = false,
  diff = false,
  fillchars = "eob: ",
  winfixbuf = true,
}

local namespace = vim.api.nvim_create_namespace("agentls.rows")

---@param name? string
---@return integer
function M.scratch(name)
  local buf = vim.api.nvim_create_buf(false, true)
  vim.bo[buf].modeline = false
  if name then
    name = "agentls://" .. name
    if vim.fn.bufexists(name) == 1 then -- After :bdelete, or from a session file.
      vim.api.nvim_buf_delete(vim.fn.bufadd(name), { force = true })
    end
    vim.api.nvim_buf_set_name(buf, name)
  end
  return buf
end

--- As with :setlocal, so that they do not outlast the buffer.
---@param win integer
---@param options table<string, any>
function M.set_options(win, options)
  for name, value in pairs(options) do
    vim.api.nvim_set_option_value(name, value, { win = win, scope = "local" })
  end
end

--- Takes away what a window inherited for editing files.
---@param win integer
---@param options table<string, any>
function M.make_panel(win, options)
  M.set_options(win, vim.tbl_extend("force", PANEL, options))
end

--- Replaces the lines from `first` up to `last`, counted from 0, of a read-only buffer.
---@param buf integer
---@param first integer
---@param last integer
---@param rows agentls.Row[]
function M.paint(buf, first, last, rows)
  local lines, marks = {}, {}
  for index, row in ipairs(rows) do
    local line, number = type(row) == "string" and row or "", first + index - 1
    if type(row) == "table" then
      for _, chunk in ipairs(row) do
        local start = #line
        line = line .. chunk[1]:gsub("\n", " ")
        if chunk[2] then
          table.insert(
            marks,
            { number, start, { end_col = #line, hl_group = "Agentls" .. chunk[2] } }
          )
        end
      end
      if row.bar then
        local bar = { { "┃", "Agentls" .. row.bar } }
        local mark = { virt_text = bar, virt_text_win_col = 0, virt_text_repeat_linebreak = true }
        table.insert(marks, { number, 0, mark })
      end
      if row.background then
        table.insert(marks, { number, 0, { line_hl_group = "Agentls" .. row.background } })
      end
    end
    lines[index] = line
  end
  if last ~= first then
    vim.api.nvim_buf_clear_namespace(buf, namespace, first, last)
  end
  vim.bo[buf].modifiable = true
  vim.api.nvim_buf_set_lines(buf, first, last, true, lines)
  vim.bo[buf].modifiable = false
  for _, mark in ipairs(marks) do
    vim.api.nvim_buf_set_extmark(buf, namespace, mark[1], mark[2], mark[3])
  end
end

--- A value for 'winbar' in which every chunk stays text.
---@param left agentls.Chunk[] Cut short when the window is narrow.
---@param right? agentls.Chunk[]
---@return string
function M.bar(left, right)
  local function escaped(chunks)
    return table.concat(vim.tbl_map(function(chunk)
      local text = chunk[1]:gsub("[%z\1-\31]", " "):gsub("%%", "%%%%")
      return (chunk[2] and "%#Agentls" .. chunk[2] .. "#" or "") .. text .. "%*"
    end, chunks))
  end
  return " " .. escaped(left) .. "%<%= " .. escaped(right or {}) .. " "
end

--- Adds a row for each line of `text`.
---@param rows agentls.Row[]
---@param indent string
---@param text string
---@param group? string
---@return agentls.Row[]
function M.add_text(rows, indent, text, group)
  for _, line in ipairs(format.lines(text)) do
    table.insert(rows, { { indent }, { line, group } })
  end
  return rows
end

return M
