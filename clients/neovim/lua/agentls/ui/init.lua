-- Messages and questions. A question that is cancelled ends its task.

local async = require("agentls.async")
local format = require("agentls.format")

local M = {}

local GAP_MS, MAX_UNSHOWN = 150, 5

---@type [string, integer][] The first is being shown.
local messages = {}

local function show_next()
  if vim.fn.mode():find("^[cr]") then -- It would write over what the user types or reads.
    return vim.defer_fn(show_next, GAP_MS)
  end
  vim.notify(format.shorten("agentls: " .. messages[1][1], vim.v.echospace), messages[1][2])
  vim.defer_fn(function()
    table.remove(messages, 1)
    if messages[1] then
      show_next()
    end
  end, GAP_MS)
end

--- These come unasked. A second line, or a second message before the screen is drawn, would
--- bring the hit-enter prompt, which takes the keyboard.
---@param message string
---@param level integer
local function briefly(message, level)
  messages[math.min(#messages + 1, MAX_UNSHOWN)] = { message, level }
  if #messages == 1 then
    vim.schedule(show_next)
  end
end

---@param message string
function M.info(message)
  briefly(message, vim.log.levels.INFO)
end

---@param message string
function M.warn(message)
  briefly(message, vim.log.levels.WARN)
end

--- In full, and on the next tick, where Neovim does not take it for a fault of the command.
---@param message string
function M.error(message)
  vim.schedule(function()
    vim.notify("agentls: " .. format.one_line(message), vim.log.levels.ERROR)
  end)
end

--- A picker may still be closing when it answers, so the task goes on a tick later.
---@async
---@param show fun(done: function)
---@return any
local function ask(show)
  local answer = async.wait(function(done)
    show(vim.schedule_wrap(done))
  end)
  if answer == nil then
    async.abort()
  end
  return answer
end

---@async
---@generic T
---@param prompt string
---@param items T[]
---@param describe? fun(item: T): string
---@return T
function M.select(prompt, items, describe)
  return ask(function(done)
    vim.ui.select(items, {
      prompt = format.one_line(prompt),
      kind = "agentls",
      format_item = function(item)
        return format.shorten((describe or tostring)(item), vim.o.columns - 8)
      end,
    }, done)
  end)
end

--- Never empty.
---@async
---@param prompt string
---@param default? string
---@param completion? string
---@return string
function M.input(prompt, default, completion)
  local answer = vim.trim(ask(function(done)
    vim.ui.input({ prompt = prompt .. ": ", default = default, completion = completion }, done)
  end))
  if answer == "" then
    async.abort()
  end
  return answer
end

--- What was typed after the command, or else what the user types now.
---@async
---@param given string
---@param prompt string
---@return string
function M.given_or_input(given, prompt)
  return given ~= "" and given or M.input(prompt)
end

---@async
---@param question string
---@param action string
function M.confirm(question, action)
  if M.select(question, { "Cancel", action }) ~= action then
    async.abort()
  end
end

return M
