-- Where the `agentls` program is, and how to get it.

local async = require("agentls.async")
local config = require("agentls.config")
local system = require("agentls.system")

local M = {}

---@return string
local function venv()
  return vim.fs.joinpath(vim.fn.stdpath("data") --[[@as string]], "agentls", "venv")
end

--- Never from a relative folder of PATH, where a project could put its own.
---@param name string
---@param ... string Further folders.
---@return string?
local function find(name, ...)
  local folders = vim.split(vim.env.PATH or "", system.path_separator)
  for _, folder in ipairs(vim.list_extend(folders, { vim.fs.normalize("~/.local/bin"), ... })) do
    local path = folder .. "/" .. name .. system.program_suffix
    if system.is_absolute(folder) and vim.fn.executable(path) == 1 then
      return path
    end
  end
end

--- The command that serves, or else why there is none.
---@return string[]?, string?
function M.command()
  local cmd = config.get().cmd
  if not cmd then
    local program = find("agentls", vim.fs.joinpath(venv(), system.scripts))
    return program and { program, "serve" }, "The server is not installed. Run :Agent install"
  end
  cmd[1] = cmd[1]:gsub("^~/", function()
    return vim.fs.normalize("~") .. "/"
  end)
  return vim.fn.executable(cmd[1]) == 1 and cmd or nil,
    ("The setting `cmd` names %s, which is not a program."):format(cmd[1])
end

--- In a terminal, so that progress and errors can be read. It closes if all goes well.
---@async
---@param command string[]
local function run(command)
  local buf = vim.api.nvim_create_buf(false, true)
  vim.api.nvim_open_win(buf, true, { split = "below", win = -1, height = 12 })
  local _, code = async.wait(function(done)
    vim.fn.jobstart(command, { term = true, cwd = vim.uv.os_homedir(), on_exit = done })
    vim.cmd("normal! G")
  end)
  if code ~= 0 then
    async.fail("The installation failed. The terminal shows why.")
  elseif vim.api.nvim_buf_is_valid(buf) then
    vim.api.nvim_buf_delete(buf, { force = true })
  end
end

--- The plugin comes with the server's source, so the two have the same version.
---@async
function M.install()
  local here = assert(vim.uv.fs_realpath(debug.getinfo(1, "S").source:sub(2)))
  local source = here:match("^(.*)[/\\]clients[/\\]neovim[/\\]")
  if not source or not vim.uv.fs_stat(source .. "/pyproject.toml") then
    async.fail("This copy of the plugin does not hold the server's source.")
  end
  local uv, python = find("uv"), find(system.python)
  if uv then
    run({ uv, "venv", "--clear", "--python", ">=3.11,<3.15", venv() })
    run({ uv, "pip", "install", "--python", venv(), source .. "[voice]" })
  elseif python then
    run({ python, "-m", "venv", "--clear", venv() })
    run({
      vim.fs.joinpath(venv(), system.scripts, "pip" .. system.program_suffix),
      "install",
      source .. "[voice]",
    })
  else
    async.fail("Installing the server needs uv, or Python 3.11 to 3.14.")
  end
end

return M
