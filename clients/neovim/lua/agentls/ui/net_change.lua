-- An agent's or a turn's net change, as a label and as rows.

local diff = require("agentls.ui.diff")
local format = require("agentls.format")

local M = {}

local MAX_LINES, MAX_FILES = 2000, 200
local SIGNS = { create = "+ ", edit = "~ ", delete = "- ", move = "~ " }

---@param change agentls.NetChange
---@return boolean
function M.is_empty(change)
  return #change.changes + #change.unclear + #change.uncaptured == 0
end

---@param change agentls.NetChange
---@return string
function M.label(change)
  local paths = {}
  for _, list in ipairs({ change.changes, change.uncaptured }) do
    for _, each in ipairs(list) do
      paths[each.path] = true
    end
  end
  local total, undone = vim.tbl_count(paths), #change.reverted
  if total == 0 then
    return format.count(#change.unclear, "file") .. " may have changed"
  end
  return format.joined(
    format.count(total, "file") .. " changed",
    undone == total and "undone"
      or #change.partlyReverted > 0 and "partly undone"
      or undone > 0 and undone .. " undone"
  )
end

--- Every file's name, since some have no lines to show, and then the diff.
---@param change agentls.NetChange
---@param indent string
---@return agentls.Row[]
function M.rows(change, indent)
  local rows = {}
  for _, each in ipairs(change.changes) do
    table.insert(rows, { { indent .. SIGNS[each.kind], "Muted" }, { each.path, "Path" } })
  end
  for _, each in ipairs(vim.list_extend(vim.list_slice(change.unclear), change.uncaptured)) do
    table.insert(
      rows,
      { { indent .. "? ", "Warning" }, { each.path, "Path" }, { "  " .. each.reason } }
    )
  end
  if #rows > MAX_FILES then
    local rest = format.count(#rows - MAX_FILES, "more file")
    rows = vim.list_extend(
      vim.list_slice(rows, 1, MAX_FILES),
      { { { indent .. "… " .. rest, "Muted" } } }
    )
  end
  table.insert(rows, {})
  diff.add(rows, indent, change.diff, MAX_LINES)
  return rows
end

--- With a line of context on each side. Every row names its hunk.
---@param rows agentls.RichRow[]
---@param file agentls.FileChange
---@param hunk agentls.Hunk
---@param whole string[] The file's lines now.
local function add_hunk(rows, file, hunk, whole)
  local at = { path = file.path, uri = file.uri, line = hunk.newStart }
  at.first, at.hunks = hunk.id, { hunk.id }
  local start = vim.tbl_extend("error", at, { starts = true })
  table.insert(rows, { { "  line " .. hunk.newStart, "Muted" }, target = start })
  local function add(sign, lines, group)
    for _, line in ipairs(vim.list_slice(lines, 1, MAX_LINES)) do
      table.insert(rows, { { "  " }, { sign .. line, group }, target = at })
    end
    if #lines > MAX_LINES then
      local rest = format.count(#lines - MAX_LINES, "more line")
      table.insert(rows, { { "  … " .. rest, "Muted" }, target = at })
    end
  end
  local old, new = unpack(vim.tbl_map(function(text)
    return text == "" and {} or format.lines(text)
  end, { hunk.oldText, hunk.newText }))
  add("  ", { whole[hunk.newStart - 1] }, "Muted")
  add("- ", old, "Removed")
  add("+ ", new, "Added")
  add("  ", { whole[hunk.newStart + #new] }, "Muted")
end

--- Each file with its hunks. A row's target has the number of its `first` hunk.
---@param change agentls.NetChange
---@return agentls.RichRow[]
function M.review_rows(change)
  local rows = {}
  for _, file in ipairs(change.changes) do
    local note = #file.hunks == 0 and "Too large to show here" or file.note
    table.insert(rows, {
      { SIGNS[file.kind], "Title" },
      { file.path, "Path" },
      { note and "  " .. note or "", "Muted" },
      target = { path = file.path, uri = file.uri, first = (file.hunks[1] or {}).id },
    })
    local whole = (file.newText or "") == "" and {} or format.lines(file.newText)
    for _, hunk in ipairs(file.opaque and {} or file.hunks) do
      add_hunk(rows, file, hunk, whole)
    end
    table.insert(rows, {})
  end
  for _, each in ipairs(vim.list_extend(vim.list_slice(change.unclear), change.uncaptured)) do
    table.insert(rows, {
      { "? ", "Warning" },
      { each.path, "Path" },
      { "  " .. each.reason },
      target = { path = each.path },
    })
  end
  return #rows > 0 and rows or { { { "No changes wait for review.", "Muted" } } }
end

return M
