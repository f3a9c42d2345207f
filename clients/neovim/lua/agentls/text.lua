-- Buffers as text.

local M = {}

--- Where two lists of lines differ, as {old start, old count, new start, new count}, from 0.
---@param old string[]
---@param new string[]
---@return integer[][]
function M.differences(old, new)
  local function whole(lines)
    return #lines > 0 and table.concat(lines, "\n") .. "\n" or ""
  end
  ---@diagnostic disable-next-line: deprecated
  local diff = vim.text.diff or vim.diff -- Renamed in 0.12.
  local found = diff(whole(old), whole(new), { result_type = "indices" }) --[[@as integer[][] ]]
  for _, each in ipairs(found) do
    each[1], each[3] = each[1] - math.min(each[2], 1), each[3] - math.min(each[4], 1)
  end
  return found
end

---@param buf integer
---@return string[]
function M.lines(buf)
  return vim.api.nvim_buf_get_lines(buf, 0, -1, true)
end

--- Touches only the lines that differ, so marks and folds stay. It is one step for `u`.
---@param buf integer
---@param lines string[]
function M.replace(buf, lines)
  local function end_undo_step()
    vim.bo[buf].undolevels = vim.bo[buf].undolevels
  end
  vim.api.nvim_buf_call(buf, end_undo_step)
  lines = #lines > 0 and lines or { "" }
  for each in vim.iter(M.differences(M.lines(buf), lines)):rev() do
    local new = vim.list_slice(lines, each[3] + 1, each[3] + each[4])
    vim.api.nvim_buf_set_lines(buf, each[1], each[1] + each[2], true, new)
  end
  vim.api.nvim_buf_call(buf, end_undo_step)
end

--- Unlike `vim.uri_to_bufnr`, this makes no buffer.
---@param uri string
---@return integer?
function M.loaded_buffer(uri)
  local name = vim.uri_to_fname(uri)
  return vim.fn.bufloaded(name) == 1 and vim.fn.bufadd(name) or nil
end

---@param path string
---@param max_bytes integer
---@return string
function M.read_file(path, max_bytes)
  local fail, stat = require("agentls.async").fail, vim.uv.fs_stat(path)
  if not stat or stat.type ~= "file" then
    fail(path .. " is not a file.")
  elseif stat.size > max_bytes then
    fail(("%s is over the limit of %d MiB."):format(path, max_bytes / 2 ^ 20))
  end
  local file, problem = io.open(path, "rb")
  if not file then
    fail(problem --[[@as string]])
  end
  ---@cast file -nil
  local content = file:read("*a")
  file:close()
  return content
end

return M
