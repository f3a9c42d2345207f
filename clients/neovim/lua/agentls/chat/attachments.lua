-- Files, selections, images, pages and diagnostics, as blocks of a prompt.

local async = require("agentls.async")
local connection = require("agentls.daemon.connection")
local project = require("agentls.project")
local system = require("agentls.system")
local text = require("agentls.text")

---@class agentls.Attachment
---@field label string
---@field block table

local M = {}

local MAX_BYTES = 10 * 2 ^ 20
local MEDIA_TYPES = {
  png = "image/png",
  jpg = "image/jpeg",
  jpeg = "image/jpeg",
  gif = "image/gif",
  webp = "image/webp",
  pdf = "application/pdf",
}

---@param path string
---@return string
local function short(path)
  return vim.fs.relpath(connection.root_of(path) or project.root(), path) or vim.fs.basename(path)
end

--- A selection brings its own text, since its lines may move before it is sent.
---@param buf integer
---@param first? integer Without it, the whole buffer.
---@param last? integer
---@return agentls.Attachment
function M.buffer(buf, first, last)
  local file = project.file_of(buf)
  if file and not first then
    return M.file(file)
  end
  local lines = vim.api.nvim_buf_get_lines(buf, (first or 1) - 1, last or -1, true)
  local content = table.concat(lines, "\n") .. "\n"
  local label = file and short(file) or vim.fs.basename(vim.fn.bufname(buf))
  label = label ~= "" and label or "[No Name]"
  if first then
    label = label .. ":" .. first .. (last ~= first and "-" .. last or "")
  end
  if not file then
    local data = vim.base64.encode(content)
    local block = { type = "document", mediaType = "text/plain", data = data, name = label }
    return { label = label, block = block }
  end
  local uri = vim.uri_from_fname(file)
  local block = { type = "file", uri = uri, startLine = first, endLine = last, text = content }
  return { label = label, block = block }
end

--- A file of the project is read by the daemon, under the agent's policy.
---@param path string Absolute.
---@return agentls.Attachment
function M.file(path)
  local label, media = short(path), MEDIA_TYPES[vim.fn.fnamemodify(path, ":e"):lower()]
  local uri = vim.uri_from_fname(path)
  local buf = text.loaded_buffer(uri)
  if not media and connection.root_of(path) and (buf or vim.fn.filereadable(path) == 1) then
    return { label = label, block = { type = "file", uri = uri } }
  elseif not media and buf then
    return M.buffer(buf, 1, vim.api.nvim_buf_line_count(buf))
  end
  local block = {
    type = media and vim.startswith(media, "image/") and "image" or "document",
    mediaType = media or "text/plain",
    data = vim.base64.encode(text.read_file(path, MAX_BYTES)),
    name = label,
  }
  return { label = label, block = block }
end

---@param buf integer
---@return agentls.Attachment
function M.diagnostics(buf)
  local file, found = project.file_of(buf), require("agentls.editor.diagnostics").of(buf)
  if not file or #found == 0 then
    async.fail("This buffer has no diagnostics.")
  end
  ---@cast file -nil
  local label = require("agentls.format").count(#found, "diagnostic") .. " in " .. short(file)
  local block = { type = "diagnostics", uri = vim.uri_from_fname(file), diagnostics = found }
  return { label = label, block = block }
end

--- From the working directory, or else from the top of the project.
---@param name string
---@return string?
function M.find(name)
  name = vim.fs.normalize(name, { expand_env = false })
  for _, base in ipairs({ vim.fn.getcwd(), unpack(connection.roots) }) do
    local path = vim.fs.normalize(system.is_absolute(name) and name or base .. "/" .. name, {
      expand_env = false,
    })
    if vim.fn.filereadable(path) == 1 or vim.fn.bufloaded(path) == 1 then
      return path
    end
  end
end

--- Open files that match, then the entries of the folder typed so far.
---@param lead string
---@return string[]
function M.paths(lead)
  local open = vim.iter(vim.api.nvim_list_bufs()):map(project.file_of):map(short):totable()
  local found = lead == "" and open or vim.fn.matchfuzzy(open, lead)
  local folder, start = lead:match("^(.-)([^/]*)$")
  for name, kind in vim.fs.dir(folder == "" and "." or folder) do
    local path = folder .. name .. (kind == "directory" and "/" or "")
    local is_hidden = start == "" and vim.startswith(name, ".")
    if vim.startswith(name, start) and not is_hidden and not vim.list_contains(found, path) then
      table.insert(found, path)
    end
  end
  return found
end

--- Those of MCP servers, which the daemon attaches when a message names them after "@".
---@async
---@param lead string
---@return string[]
function M.resources(lead)
  if lead == "" then
    return {}
  end
  local params = { query = lead, workspace = connection.workspace() }
  local ok, result = pcall(connection.call, "mcp/resources", params)
  return vim.tbl_map(function(each)
    return each.mention
  end, ok and result.resources or {})
end

---@param message agentls.Composed
---@return agentls.Attachment[]
function M.of(message)
  return vim.tbl_map(function(each)
    return { label = each.name, block = each.block }
  end, message.attachments)
end

--- In the current window, or else the one before it, or else any that shows a file.
---@return table?
function M.cursor()
  local windows = { vim.api.nvim_get_current_win(), vim.fn.win_getid(vim.fn.winnr("#")) }
  for _, win in ipairs(vim.list_extend(windows, vim.api.nvim_tabpage_list_wins(0))) do
    local file = project.file_of(vim.api.nvim_win_get_buf(win))
    if file then
      local place = vim.fn.getcursorcharpos(win)
      return { type = "cursor", uri = vim.uri_from_fname(file), line = place[2], column = place[3] }
    end
  end
end

--- A message with its attachments, and with the files that it names after "@".
---@param message string
---@param chosen agentls.Attachment[]
---@param cursor? table
---@return agentls.Content
function M.content(message, chosen, cursor)
  local all, blocks, seen = vim.list_slice(chosen), {}, {}
  for word in (" " .. message):gmatch("%s@(%S+)") do
    local path = M.find(word) or M.find((word:gsub("%p+$", "")))
    if path then
      table.insert(all, M.file(path))
    end
  end
  for _, each in ipairs(all) do
    if not seen[each.label] then
      seen[each.label] = true
      table.insert(blocks, each.block)
    end
  end
  blocks[#blocks + 1] = cursor
  if #blocks > 0 and message ~= "" then
    table.insert(blocks, 1, { type = "text", text = message })
  end
  return #blocks > 0 and blocks or message
end

return M
