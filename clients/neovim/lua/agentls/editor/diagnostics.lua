-- Tells the daemon what other language servers and linters report.

local async = require("agentls.async")
local config = require("agentls.config")
local connection = require("agentls.daemon.connection")
local project = require("agentls.project")

local M = {}

local MAX_PER_FILE = 1000
local SEVERITIES = { "error", "warning", "information", "hint" }

--- The gravest first.
---@param buf integer
---@param except? integer A namespace.
---@return agentls.EditorDiagnostic[]
function M.of(buf, except)
  local found = vim.tbl_filter(function(each)
    return each.namespace ~= except
  end, vim.diagnostic.get(buf))
  table.sort(found, function(a, b)
    return a.severity < b.severity or a.severity == b.severity and a.lnum < b.lnum
  end)
  return vim.tbl_map(function(each)
    local line = vim.api.nvim_buf_get_lines(buf, each.lnum, each.lnum + 1, false)[1]
    return {
      line = each.lnum + 1,
      column = (line and vim.str_utfindex(line, "utf-32", each.col, false) or each.col) + 1,
      severity = SEVERITIES[each.severity],
      message = each.message,
      source = each.source,
    }
  end, vim.list_slice(found, 1, MAX_PER_FILE))
end

---@type table<integer, true>
local changed = {}

local function send()
  local id, buffers = connection.client_id(), changed
  changed = {}
  for buf in pairs(id and config.get().diagnostics and buffers or {}) do
    local file = project.file_of(buf)
    if id and file and connection.root_of(file) then
      local diagnostics = M.of(buf, vim.lsp.diagnostic.get_namespace(id))
      local params = { uri = vim.uri_from_fname(file), diagnostics = diagnostics }
      connection.notify("editor/diagnostics", params)
    end
  end
end

local send_soon = async.batched(100, send)

vim.api.nvim_create_autocmd("DiagnosticChanged", {
  group = vim.api.nvim_create_augroup("agentls.diagnostics", {}),
  callback = function(event)
    changed[event.buf] = true
    send_soon()
  end,
})

connection.on("ready", function()
  for _, each in ipairs(vim.diagnostic.get()) do
    changed[each.bufnr] = true
  end
  send()
end)

return M
