-- Numbers and others' text, made fit to show.

local M = {}

M.ENDINGS = { cancelled = "stopped", limited = "reached a limit", failed = "failed" }

--- Controls and direction marks could hide what a line says.
---@param text string
---@return string
function M.one_line(text)
  text = text:gsub("[%z\1-\32\127]+", " "):gsub("\226\128[\170-\174]", "?")
  return vim.trim((text:gsub("\226\129[\166-\169]", "?")))
end

---@param text string
---@param width integer In screen cells.
---@return string
function M.shorten(text, width)
  text = vim.fn.strcharpart(M.one_line(text), 0, width + 1)
  if vim.api.nvim_strwidth(text) <= width then
    return text
  end
  while text ~= "" and vim.api.nvim_strwidth(text) >= width do
    text = vim.fn.slice(text, 0, -1)
  end
  return text .. "…"
end

---@param text string
---@return string[]
function M.lines(text)
  return vim.split((text:gsub("\r\n", "\n"):gsub("\n$", "")), "\n", { plain = true })
end

--- Joins the parts that are present.
---@param ... string|false|nil
---@return string
function M.joined(...)
  local parts = {}
  for index = 1, select("#", ...) do
    local part = select(index, ...)
    if part and part ~= "" then
      table.insert(parts, part)
    end
  end
  return table.concat(parts, " · ")
end

---@param number integer
---@param noun string
---@return string
function M.count(number, noun)
  return ("%d %s%s"):format(number, noun, number == 1 and "" or "s")
end

---@param number number
---@return string
function M.amount(number)
  if number >= 1e6 then
    return ("%.1fM"):format(number / 1e6)
  end
  return number >= 1000 and ("%.1fk"):format(number / 1000) or tostring(number)
end

---@param part integer
---@param whole integer
---@return string
local function percent(part, whole)
  return ("%.0f%%"):format(100 * part / math.max(whole, 1))
end

---@param usage agentls.Usage
---@return string?
function M.cost(usage)
  local dollars, rest = usage.cost, usage.unpricedRequests
  local unpriced = rest and " + " .. M.count(rest, "unpriced request") or ""
  return dollars and (dollars < 0.1 and "$%.4f" or "$%.2f"):format(dollars) .. unpriced
end

---@param usage agentls.Usage
---@return string
function M.usage(usage)
  local tokens = usage.inputTokens + usage.outputTokens
  local cached = usage.cacheReadTokens > 0
    and percent(usage.cacheReadTokens, usage.inputTokens) .. " cached"
  return M.joined(tokens > 0 and M.amount(tokens) .. " tokens", cached, M.cost(usage))
end

---@param context agentls.Context
---@return string
function M.fullness(context)
  return "context "
    .. (context.window and percent(context.tokens, context.window) or M.amount(context.tokens))
end

---@param time number
---@return string
function M.ago(time)
  local seconds = os.time() - time
  for _, unit in ipairs({ { 86400, "d" }, { 3600, "h" }, { 60, "m" } }) do
    if seconds >= unit[1] then
      return ("%d%s ago"):format(seconds / unit[1], unit[2])
    end
  end
  return "just now"
end

---@param agent agentls.AgentInfo
---@return string
function M.title(agent)
  return agent.name ~= "" and agent.name or agent.profile
end

return M
