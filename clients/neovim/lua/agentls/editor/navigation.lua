-- Answers the daemon's requests for definitions and references from the other language servers.

local async = require("agentls.async")
local text = require("agentls.text")

local M = {}

local MAX_PLACES = 1000
local ATTACH_MS, POLL_MS, ANSWER_MS = 3000, 50, 10000

--- The user did not open this file, so its modelines do not run.
---@param uri string
---@return integer
local function load(uri)
  local buf, modelines = vim.uri_to_bufnr(uri), vim.o.modelines
  vim.o.modelines = 0
  pcall(vim.fn.bufload, buf)
  vim.o.modelines = modelines
  return buf
end

---@async
---@param uri string
---@param method vim.lsp.protocol.Method.ClientToServer.Request
---@return integer, vim.lsp.Client[]
local function servers_for(uri, method)
  local open = text.loaded_buffer(uri)
  local filter = { bufnr = open or load(uri), method = method }
  for _ = 1, open and 0 or ATTACH_MS / POLL_MS do
    if #vim.lsp.get_clients(filter) > 0 then
      break
    end
    async.wait(function(done)
      vim.defer_fn(done, POLL_MS)
    end)
  end
  return filter.bufnr, vim.lsp.get_clients(filter)
end

---@async
---@param method vim.lsp.protocol.Method.ClientToServer.Request
---@param place agentls.Place
---@return agentls.Places
local function find(method, place)
  local buf, clients = servers_for(place.uri, method)
  local line = vim.api.nvim_buf_get_lines(buf, place.line - 1, place.line, false)[1] or ""
  local byte, places = vim.str_byteindex(line, "utf-32", place.column - 1, false), {}
  for _, client in ipairs(clients) do
    local encoding = client.offset_encoding
    local _, found = async.wait(function(done)
      vim.defer_fn(done, ANSWER_MS)
      client:request(method, {
        textDocument = { uri = vim.uri_from_bufnr(buf) },
        position = { line = place.line - 1, character = vim.str_utfindex(line, encoding, byte) },
        context = method == "textDocument/references" and { includeDeclaration = true } or nil,
      }, done, buf)
    end)
    found = found and (vim.islist(found) and found or { found }) or {}
    found = vim.list_slice(found, 1, MAX_PLACES - #places)
    for _, item in ipairs(vim.lsp.util.locations_to_items(found, encoding)) do
      table.insert(places, {
        uri = vim.uri_from_fname(item.filename),
        line = item.lnum,
        column = vim.str_utfindex(item.text, "utf-32", item.col - 1, false) + 1,
      })
    end
  end
  return { places = places }
end

---@async
---@param place agentls.Place
---@return agentls.Places
function M.definition(_, place)
  return find("textDocument/definition", place)
end

---@async
---@param place agentls.Place
---@return agentls.Places
function M.references(_, place)
  return find("textDocument/references", place)
end

return M
