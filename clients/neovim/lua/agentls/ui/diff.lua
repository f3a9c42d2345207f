-- A unified diff, cut down to fit a narrow window.

local format = require("agentls.format")

local M = {}

local GROUPS = { ["+"] = "Added", ["-"] = "Removed" }

--- The changed lines with one line of context, and the files' names if there are several.
---@param diff string
---@return agentls.Chunk[]
local function essentials(diff)
  local lines, kept, names, left = format.lines(diff), {}, 0, 0
  for index, line in ipairs(lines) do
    local sign = line:sub(1, 1)
    local function is_change(at)
      return GROUPS[(lines[at] or ""):sub(1, 1)] ~= nil
    end
    if sign == "@" then
      local old, new = line:match("^@@ %-%d+,?(%d*) %+%d+,?(%d*)")
      left = (tonumber(old) or 1) + (tonumber(new) or 1)
    elseif left > 0 and sign ~= "\\" then
      left = left - (GROUPS[sign] and 1 or 2)
      if GROUPS[sign] or line:find("%S") and (is_change(index - 1) or is_change(index + 1)) then
        table.insert(kept, { line, GROUPS[sign] or "Muted" })
      end
    elseif vim.startswith(line, "+++ ") then
      local name = line == "+++ /dev/null" and lines[index - 1] or line
      names = names + 1
      table.insert(kept, { (name:sub(5):gsub("^[ab]/", "")), "Path" })
    end
  end
  return names == 1 and vim.list_slice(kept, 2) or kept
end

--- Adds up to `limit` rows, without the indentation that they all share.
---@param rows agentls.Row[]
---@param indent string
---@param diff string
---@param limit integer
function M.add(rows, indent, diff, limit)
  local lines = essentials(diff)
  local shown = vim.list_slice(lines, 1, limit)
  local shared = vim.iter(shown):fold(math.huge, function(least, line)
    local blanks = line[2] ~= "Path" and line[1]:match("^.(%s*)%S")
    return blanks and math.min(least, #blanks) or least
  end)
  for _, line in ipairs(shown) do
    local text = line[1]:sub(1, 1) .. " " .. line[1]:sub(2 + math.min(shared, #line[1]))
    table.insert(rows, { { indent }, line[2] == "Path" and line or { text, line[2] } })
  end
  if #lines > limit then
    table.insert(
      rows,
      { { indent .. "… " .. format.count(#lines - limit, "more line"), "Muted" } }
    )
  end
end

return M
