-- Commands run as coroutines, so that requests and prompts read as plain calls.

local M = {}

local ABORTED = {}
--- By kind of error, where the daemon's own words speak of flags.
local WORDING = { no_model = "No model is set. Choose one with :Agent setup" }

--- Ends the running task with a message for the user.
---@param message string
---@return any # Never, so that `value or fail()` has the type of the value.
function M.fail(message)
  error({ kind = "usage", message = message })
end

--- Ends the running task in silence.
---@return any
function M.abort()
  error(ABORTED)
end

---@param thread thread
local function step(thread, ...)
  local ok, problem = coroutine.resume(thread, ...)
  if ok or problem == ABORTED then
    return
  elseif type(problem) == "table" then
    require("agentls.ui").error(WORDING[problem.kind] or problem.message)
  else
    vim.notify(debug.traceback(thread, problem), vim.log.levels.ERROR)
  end
end

--- Starts a task. Its failure is shown to the user.
---@param task function
function M.run(task, ...)
  step(coroutine.create(task), ...)
end

--- Starts a task that the user did not ask for. Its failure is only mentioned, and not even that
--- for a lost connection, after which all is fetched anew.
---@param task function
function M.background(task)
  M.run(function()
    local ok, problem = pcall(task)
    if not ok and type(problem) ~= "table" then
      error(problem, 0)
    elseif not ok and problem.kind ~= "disconnected" then
      require("agentls.ui").warn(problem.message)
    end
  end)
end

--- Returns what `start` first passes to its callback, which it may call at once.
---@param start fun(done: fun(...))
---@return any ...
function M.wait(start)
  local thread, results, suspended = coroutine.running(), nil, false
  start(function(...)
    if not results then
      results = vim.F.pack_len(...)
      if suspended then
        step(thread)
      end
    end
  end)
  if not results then
    suspended = true
    coroutine.yield()
  end
  return vim.F.unpack_len(results)
end

--- However often the result is called, `work` runs once, `ms` after the first call.
---@param ms integer
---@param work function
---@return function
function M.batched(ms, work)
  local due = false
  return function()
    if not due then
      due = true
      vim.defer_fn(function()
        due = false
        M.background(work)
      end, ms)
    end
  end
end

return M
