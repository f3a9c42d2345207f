local M = {}

--- Optional: `vim.g.agentls` takes the same table.
---@param options? agentls.Settings
function M.setup(options)
  vim.g.agentls = options
end

--- For a statusline. It is empty while nothing happens, and never holds a model's text.
---@return string
function M.status()
  local state = package.loaded["agentls.daemon.state"]
  return state and state.summary() or ""
end

return M
