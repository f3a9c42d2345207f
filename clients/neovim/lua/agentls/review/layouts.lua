-- Two ways to show a file under review.

local rows = require("agentls.ui.rows")

---@class agentls.Layout
---@field win integer Holds the right side.
---@field show fun(file: agentls.ReviewedFile)
---@field decorate fun(file: agentls.ReviewedFile, blocks: integer[][])
---@field close function

local M = {}

local namespace = vim.api.nvim_create_namespace("agentls.review")

--- Neovim's diff mode, in a tab page of its own.
---@return agentls.Layout
function M.side_by_side()
  local origin = vim.api.nvim_get_current_win()
  vim.cmd("tab sbuffer " .. rows.scratch())
  vim.bo.bufhidden = "wipe"
  local right = vim.api.nvim_get_current_win()
  local left = vim.api.nvim_open_win(0, false, { split = "left" })
  return {
    win = right,
    show = function(file)
      vim.cmd.diffoff({ bang = true })
      for win, buf in pairs({ [left] = file.left, [right] = file.right }) do
        if vim.api.nvim_win_is_valid(win) then
          vim.api.nvim_win_set_buf(win, buf)
          vim.fn.win_execute(win, "diffthis")
          rows.set_options(
            win,
            { conceallevel = 0, foldcolumn = "0", fillchars = "diff:╱,fold: " }
          )
        end
      end
    end,
    decorate = function(file, blocks)
      local count = require("agentls.format").count(#blocks, "hunk") .. " left"
      if vim.api.nvim_win_is_valid(left) then
        local bar = rows.bar({ { file.title, "Title" } }, { { count, "Muted" } })
        rows.set_options(left, { winbar = bar })
      end
    end,
    close = function()
      local was_inside = vim.list_contains({ left, right }, vim.api.nvim_get_current_win())
      pcall(vim.api.nvim_win_close, left, true)
      pcall(vim.api.nvim_win_close, right, true)
      if was_inside then
        vim.fn.win_gotoid(origin)
      end
    end,
  }
end

--- The right side takes the file's place in its window, with the old lines drawn between.
---@param win integer
---@return agentls.Layout
function M.in_place(win)
  local original, shown = vim.api.nvim_win_get_buf(win), nil
  local function switch(buf)
    vim.api.nvim_win_call(win, function()
      local view = vim.fn.winsaveview()
      vim.cmd("keepalt keepjumps hide buffer " .. buf)
      vim.fn.winrestview(view)
    end)
  end
  return {
    win = win,
    show = function(file)
      shown = file.right
      switch(shown)
      rows.set_options(win, { conceallevel = 0 })
    end,
    decorate = function(file, blocks)
      vim.api.nvim_buf_clear_namespace(file.right, namespace, 0, -1)
      local count = vim.api.nvim_buf_line_count(file.right)
      for _, block in ipairs(blocks) do
        local old = vim.api.nvim_buf_get_lines(file.left, block[1], block[1] + block[2], false)
        vim.api.nvim_buf_set_extmark(file.right, namespace, math.min(block[3], count - 1), 0, {
          virt_lines_above = block[3] < count,
          virt_lines = vim.tbl_map(function(line)
            return { { line .. (" "):rep(vim.o.columns), "AgentlsRemovedLine" } }
          end, old),
        })
        for line = block[3], math.min(block[3] + block[4], count) - 1 do
          local mark = { line_hl_group = "AgentlsAddedLine" }
          vim.api.nvim_buf_set_extmark(file.right, namespace, line, 0, mark)
        end
        if block[3] == 0 and vim.fn.line("w0", win) == 1 then -- Lines above the first need room.
          vim.fn.win_execute(win, ("call winrestview({'topfill': %d})"):format(#old))
        end
      end
    end,
    close = function()
      local is_shown = vim.api.nvim_win_is_valid(win) and vim.api.nvim_win_get_buf(win) == shown
      if is_shown and vim.api.nvim_buf_is_valid(original) then
        switch(original)
      end
    end,
  }
end

return M
