-- Which folder agents work in.

local system = require("agentls.system")

local M = {}

--- The file that a buffer edits, if it is an ordinary one.
---@param buf integer
---@return string?
function M.file_of(buf)
  if vim.api.nvim_buf_is_valid(buf) and vim.bo[buf].buftype == "" then
    local name = vim.api.nvim_buf_get_name(buf)
    return system.is_absolute(name) and vim.fn.isdirectory(name) == 0 and name or nil
  end
end

--- As the daemon does, this never takes the home folder for a project.
---@param path string
---@return string?
local function marked_root(path)
  local root = vim.fs.root(path, function(name)
    return name == ".agentls" or name == ".git"
  end)
  return not system.is_home(root) and root or nil
end

---@param file string
---@return string
function M.root_of(file)
  local cwd = vim.fn.getcwd()
  local is_narrow = vim.fs.dirname(cwd) ~= vim.fs.normalize(cwd, { expand_env = false })
    and not system.is_home(cwd)
  return marked_root(file)
    or is_narrow and vim.fs.relpath(cwd, file) and cwd
    or vim.fs.dirname(file)
end

--- The project of the working directory, or else of a file in view.
---@return string
function M.root()
  local cwd = vim.fn.getcwd()
  local root = marked_root(cwd)
  if root then
    return root
  end
  local file = M.file_of(0) or vim.iter(vim.fn.tabpagebuflist()):map(M.file_of):next()
  return file and M.root_of(file) or cwd
end

--- Connects unasked where triggers may be waiting for an editor.
---@param buf integer
function M.autostart(buf)
  local when, file = require("agentls.config").get().autostart, M.file_of(buf)
  local root = when and marked_root(file or vim.fn.getcwd())
  if root and (when == true or vim.uv.fs_stat(root .. "/.agentls")) then
    require("agentls.daemon.connection").autostart(root)
  end
end

return M
