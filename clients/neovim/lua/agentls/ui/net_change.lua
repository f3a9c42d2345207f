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

return M
