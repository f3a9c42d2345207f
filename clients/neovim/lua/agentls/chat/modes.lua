-- The modes, and the one that the user last chose in each workspace.

local M = {}

---@type agentls.Mode[] In the order of the key that cycles them.
M.ALL = { "ask", "auto", "plan" }
M.DESCRIPTIONS = {
  ask = "asks before edits and commands",
  auto = "edits and runs sandboxed commands without asking",
  plan = "changes nothing until you accept its plan",
}

---@type table<string, agentls.Mode|false>
local known = {}

---@param workspace string
---@return string
local function file_of(workspace)
  return vim.fs.joinpath(vim.fn.stdpath("state"), "agentls/modes", vim.fn.sha256(workspace))
end

---@param workspace? string
---@return agentls.Mode?
function M.remembered(workspace)
  if workspace and known[workspace] == nil then
    local ok, lines = pcall(vim.fn.readfile, file_of(workspace))
    known[workspace] = ok and M.DESCRIPTIONS[lines[1]] and lines[1] or false
  end
  return known[workspace] or nil
end

---@param workspace string
---@param mode agentls.Mode
function M.remember(workspace, mode)
  known[workspace] = mode
  vim.fn.mkdir(vim.fs.dirname(file_of(workspace)), "p")
  vim.fn.writefile({ mode }, file_of(workspace))
end

---@param mode agentls.Mode
---@return agentls.Mode
function M.after(mode)
  return M.ALL[(vim.fn.index(M.ALL, mode) + 1) % #M.ALL + 1]
end

return M
