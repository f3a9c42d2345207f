-- One file under review: the text before on the left, and what will be written on the right.

local hunks = require("agentls.review.hunks")
local rows = require("agentls.ui.rows")
local text = require("agentls.text")

---@class agentls.ReviewedFile
---@field change agentls.FileChange
---@field title string
---@field left integer
---@field right integer
---@field ending string The final line end that the buffers leave out, as Neovim does for files.
---@field blank table<integer, boolean> By buffer: when empty, it stands for one blank line.
local File = {}
File.__index = File

local KINDS = { create = "Create ", edit = "Edit ", delete = "Delete ", move = "Move " }

---@param change agentls.FileChange
---@param sides agentls.Sides
---@return agentls.ReviewedFile
function File.new(change, sides)
  local note = change.note and not change.opaque and " · " .. change.note or ""
  change = require("agentls.review.decisions").with_lines(change)
  local self = setmetatable({ change = change, ending = "\n", blank = {} }, File)
  local texts = { original = sides.left, proposed = sides.right }
  for _, whole in ipairs({ change.oldText or "", change.newText or "" }) do
    if whole:find("[^\n]$") then
      self.ending = ""
    end
  end
  local name = change.newPath or change.path
  self.title = KINDS[change.kind]
    .. change.path
    .. (change.newPath and " → " .. name or "")
    .. note
  local open = text.loaded_buffer(change.uri)
  local filetype = open and vim.bo[open].filetype or vim.filetype.match({ filename = name }) or ""
  local function side(label)
    local buf = rows.scratch(label .. "/" .. require("agentls.format").one_line(name))
    local levels, whole = vim.bo[buf].undolevels, texts[label]
    vim.bo[buf].undolevels = -1
    vim.api.nvim_buf_set_lines(
      buf,
      0,
      -1,
      true,
      vim.split(whole:sub(1, #whole - #self.ending), "\n")
    )
    vim.bo[buf].undolevels, vim.bo[buf].filetype = levels, filetype
    for _, option in ipairs(open and { "expandtab", "shiftwidth", "tabstop" } or {}) do
      vim.bo[buf][option] = vim.bo[open][option]
    end
    self.blank[buf] = whole == "\n"
    return buf
  end
  self.left, self.right = side("original"), side("proposed")
  vim.bo[self.left].modifiable = false
  return self
end

---@param buf integer
---@return string
function File:text(buf)
  local whole = table.concat(text.lines(buf), "\n")
  return (whole ~= "" or self.blank[buf]) and whole .. self.ending or ""
end

--- The hunks that are neither accepted nor refused.
---@return integer[][]
function File:blocks()
  return hunks.blocks(self.change, self:text(self.left), self:text(self.right))
end

---@param buf integer The side that `line` is in.
---@param line integer
---@return integer[]?
function File:block_at(buf, line)
  local at = buf == self.left and 1 or 3
  local function distance(block)
    local first, last = block[at] + 1, block[at] + block[at + 1]
    if first > last then -- It lies between two lines, and both reach it.
      return (line == first or line == last) and 1 or math.huge
    end
    return first <= line and line <= last and 0 or math.huge
  end
  return vim.iter(self:blocks()):fold(nil, function(best, block)
    return distance(block) < (best and distance(best) or math.huge) and block or best
  end)
end

--- Puts the left side's lines above the right one's, and accepts that.
---@param block integer[]
function File:keep_both(block)
  local mine = vim.list_slice(text.lines(self.left), block[1] + 1, block[1] + block[2])
  vim.api.nvim_buf_set_lines(self.right, block[3], block[3], false, mine)
  self:settle({ block[1], block[2], block[3], block[4] + #mine }, true)
end

--- Makes both sides agree: on the right one's lines to accept, and on the left one's to refuse.
---@param block integer[]
---@param accept boolean
function File:settle(block, accept)
  local from, to, source, goal = self.left, self.right, 1, 3
  if accept then
    from, to, source, goal = to, from, goal, source
  end
  local function lines(buf)
    return vim.split(self:text(buf), "\n")
  end
  local old = lines(to)
  local new = vim.list_slice(old, 1, block[goal])
  vim.list_extend(new, lines(from), block[source] + 1, block[source] + block[source + 1])
  vim.list_extend(new, old, block[goal] + block[goal + 1] + 1)
  self.blank[to] = table.concat(new, "\n") == "\n"
  if self.ending ~= "" and new[#new] == "" then
    table.remove(new)
  end
  vim.bo[to].modifiable = true
  text.replace(to, new)
  vim.bo[self.left].modifiable = false
end

return File
