-- This runs at start-up, so it loads no module.

if vim.g.loaded_agentls then
  return
end
vim.g.loaded_agentls = true

if vim.fn.has("nvim-0.11") == 0 then
  vim.notify("agentls needs Neovim 0.11 or later.", vim.log.levels.ERROR)
  return
end

vim.api.nvim_create_user_command("Agent", function(call)
  require("agentls.commands").execute(call)
end, {
  nargs = "*",
  range = true,
  bang = true,
  desc = "Work with agentls agents",
  complete = function(lead, line, position)
    return require("agentls.commands").complete(lead, line:sub(1, position))
  end,
})

for name, modes in pairs({
  toggle = "n",
  chat = "nx",
  add = "nx",
  edit = "nx",
  next = "n",
  agents = "n",
  stop = "n",
  talk = "n",
}) do
  local keys = "<Plug>(agentls-" .. name .. ")"
  vim.api.nvim_set_keymap("n", keys, "<Cmd>Agent " .. name .. "<CR>", { noremap = true })
  if modes == "nx" then
    vim.api.nvim_set_keymap("x", keys, ":Agent " .. name .. "<CR>", { noremap = true })
  end
end

vim.api.nvim_create_autocmd({ "VimEnter", "BufReadPost", "BufNewFile" }, {
  group = vim.api.nvim_create_augroup("agentls.autostart", {}),
  callback = function(event)
    vim.schedule(function()
      require("agentls.project").autostart(event.buf)
    end)
  end,
})

if vim.v.vim_did_enter == 1 then -- A plugin manager loaded this late.
  vim.schedule(function()
    require("agentls.project").autostart(0)
  end)
end
