-- What was decided about a proposal so far. It outlasts the review's window, and Neovim.

local async = require("agentls.async")
local hunks = require("agentls.review.hunks")

--- The left text holds what was accepted, and the right one all that was not refused.
---@class agentls.Sides
---@field left string
---@field right string

local M = {}

local KEEP_SECONDS = 30 * 86400

local folder = vim.fs.joinpath(vim.fn.stdpath("state") --[[@as string]], "agentls", "reviews")

---@param id string
---@return string
local function file_of(id)
  return vim.fs.joinpath(folder, vim.fn.sha256(id):sub(1, 16) .. ".json")
end

---@param change agentls.FileChange
---@return string
local function key_of(change)
  local parts = { change.path, change.oldText or false, change.newText or false, change.note }
  return vim.fn.sha256(vim.json.encode(parts))
end

--- A change that no lines show gets one line that says it, to accept or refuse like any other.
---@param change agentls.FileChange
---@return agentls.FileChange
function M.with_lines(change)
  if not change.opaque then
    return change
  end
  local lines = { oldText = "", newText = (change.note or "Changes it") .. "\n" }
  local hunk = vim.tbl_extend("force", change.hunks[1], lines)
  return vim.tbl_extend("force", change, lines, { hunks = { hunk } })
end

---@param id string
---@param changes agentls.FileChange[]
---@param sides agentls.Sides[]
function M.keep(id, changes, sides)
  local kept = {}
  for index, change in ipairs(changes) do
    kept[key_of(change)] = sides[index]
  end
  vim.fn.mkdir(folder, "p", "0o700")
  vim.fn.writefile({ vim.json.encode(kept) }, file_of(id), "S")
end

--- What was decided about a file holds for as long as its change is the same.
---@param id string
---@param changes agentls.FileChange[]
---@return agentls.Sides[] sides
---@return boolean was_reviewed
function M.recall(id, changes)
  local found, kept = pcall(function()
    return vim.json.decode(vim.fn.readfile(file_of(id))[1])
  end)
  local sides = vim.tbl_map(function(change)
    local shown = M.with_lines(change)
    return found and kept[key_of(change)]
      or { left = shown.oldText or "", right = shown.newText or "" }
  end, changes)
  return sides, found
end

--- Also drops what was answered elsewhere, or abandoned, long ago.
---@param id string
function M.drop(id)
  vim.fn.delete(file_of(id))
  for name in vim.fs.dir(folder) do
    local path = vim.fs.joinpath(folder, name)
    if vim.fn.getftime(path) < os.time() - KEEP_SECONDS then
      vim.fn.delete(path)
    end
  end
end

--- What was decided so far, with every other hunk accepted or refused.
---@param changes agentls.FileChange[]
---@param sides agentls.Sides[]
---@param rest agentls.Decision
---@return agentls.Verdict
function M.verdict(changes, sides, rest)
  local ids, amended, total = {}, {}, 0
  for index, change in ipairs(vim.tbl_map(M.with_lines, changes)) do
    local now = rest == "allow" and sides[index].right or sides[index].left
    local is_whole = now == (change.newText or "")
    local chosen = not is_whole and hunks.chosen(change, now)
    if not (is_whole or chosen) then
      amended[change.path] = change.opaque
          and async.fail(change.path .. " has no text to amend. Undo your typing, or refuse it.")
        or now
    end
    for _, hunk in ipairs(change.hunks) do
      ids[#ids + 1] = (not chosen or chosen[hunk.id]) and hunk.id or nil
    end
    total = total + #change.hunks
  end
  return {
    decision = #ids > 0 and "allow" or "deny",
    hunks = #ids < total and ids or nil,
    amended = next(amended) and amended,
  }
end

return M
