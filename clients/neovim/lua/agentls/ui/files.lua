-- Opens the files that agents name. A name never passes through an Ex command.

local M = {}

--- A window for ordinary files: the one last used, or else any, or else a new one.
---@return integer
function M.window()
  local previous = vim.fn.win_getid(vim.fn.winnr("#"))
  local all = vim.api.nvim_tabpage_list_wins(0)
  return vim.iter({ vim.api.nvim_get_current_win(), previous, unpack(all) }):find(function(win)
    return win ~= 0
      and vim.fn.win_gettype(win) == ""
      and not vim.wo[win].winfixbuf
      and vim.bo[vim.api.nvim_win_get_buf(win)].buftype ~= "terminal"
  end) or vim.api.nvim_open_win(vim.api.nvim_create_buf(true, false), false, {
    split = "left",
    win = -1,
  })
end

--- Returns false if there is no such file.
---@param path string Absolute.
---@param line? integer
---@return boolean
function M.open(path, line)
  if vim.fn.filereadable(path) == 0 and vim.fn.bufloaded(path) == 0 then
    return false
  end
  local buf = vim.fn.bufadd(path)
  vim.api.nvim_set_current_win(vim.fn.win_findbuf(buf)[1] or M.window())
  vim.cmd("normal! m'")
  vim.bo[buf].buflisted = true
  vim.api.nvim_win_set_buf(0, buf)
  if line then
    vim.fn.cursor(math.max(line, 1), 1)
    vim.cmd("normal! ^zv")
  end
  return true
end

return M
