-- Relates a text under review to the daemon's hunks.

local text = require("agentls.text")

local M = {}

--- With their line ends.
---@param whole string
---@return string[]
local function lines_of(whole)
  local lines = {}
  for line in whole:gmatch("[^\n]*\n?") do
    lines[#lines + 1] = line ~= "" and line or nil
  end
  return lines
end

--- Which hunks turn the old text into `wanted`, by id. Nil if no choice of them does.
---@param change agentls.FileChange
---@param wanted string
---@return table<integer, true>?
function M.chosen(change, wanted)
  local old, next_line = lines_of(change.oldText or ""), 1
  -- By the length of `wanted` that is explained so far, a linked list of the hunks that do it.
  local ways = { [0] = {} }
  for _, hunk in ipairs(change.hunks) do
    local gap, further = table.concat(old, "", next_line, hunk.oldStart - 1), {}
    for length, way in pairs(ways) do
      for part, taken in pairs({
        [hunk.oldText] = way,
        [hunk.newText] = { id = hunk.id, rest = way },
      }) do
        local reach = length + #gap + #part
        if wanted:sub(length + 1, reach) == gap .. part then
          further[reach] = taken
        end
      end
    end
    ways, next_line = further, hunk.oldStart + #lines_of(hunk.oldText)
  end
  local tail = table.concat(old, "", next_line)
  local way, ids = vim.endswith(wanted, tail) and ways[#wanted - #tail], {}
  if not way then
    return nil
  end
  while way.id do
    ids[way.id], way = true, way.rest
  end
  return ids
end

--- Where the two sides differ, as in `text.differences`. While neither side is amended, these
--- are the daemon's own hunks, so that refusing one never reads as an amendment.
---@param change agentls.FileChange
---@param left string
---@param right string
---@return integer[][]
function M.blocks(change, left, right)
  local in_left, in_right = M.chosen(change, left), M.chosen(change, right)
  if not (in_left and in_right) then
    return text.differences(vim.split(left, "\n"), vim.split(right, "\n"))
  end
  local blocks, left_shift, right_shift = {}, 0, 0
  for _, hunk in ipairs(change.hunks) do
    local old, new = #lines_of(hunk.oldText), #lines_of(hunk.newText)
    if hunk.oldText:find("[^\n]$") or hunk.newText:find("[^\n]$") then
      -- At the end of a file without a final newline. On the other side, that shows as a line.
      old, new = #vim.split(hunk.oldText, "\n"), #vim.split(hunk.newText, "\n")
    end
    local on_left, on_right = in_left[hunk.id] and new or old, in_right[hunk.id] and new or old
    if in_left[hunk.id] ~= in_right[hunk.id] then
      local start = hunk.oldStart - 1
      table.insert(blocks, { start + left_shift, on_left, start + right_shift, on_right })
    end
    left_shift, right_shift = left_shift + on_left - old, right_shift + on_right - old
  end
  return blocks
end

return M
