-- What differs between operating systems. No other module asks which one this is.

local is_windows = vim.fn.has("win32") == 1

local M = {
  path_separator = is_windows and ";" or ":",
  program_suffix = is_windows and ".exe" or "",
  python = is_windows and "python" or "python3",
  --- Where a virtual environment keeps its programs.
  scripts = is_windows and "Scripts" or "bin",
}

---@param path string
---@return boolean
function M.is_absolute(path)
  if is_windows then
    return (path:match("^%a:[/\\]") or path:match("^[/\\][/\\]")) ~= nil
  end
  return vim.startswith(path, "/")
end

--- However the slashes lean, and in whatever case the system ignores.
---@param path string?
---@return boolean
function M.is_home(path)
  local home = vim.uv.os_homedir()
  if is_windows and path and home then
    return vim.fs.normalize(path):lower() == vim.fs.normalize(home):lower()
  end
  return path == home
end

return M
