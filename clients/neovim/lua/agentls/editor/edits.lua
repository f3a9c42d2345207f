-- The daemon's edits and saves. The built-in handler reports a stale edit as applied, skips the
-- check for a newly opened buffer, and adds a blank line to text that is appended.

local text = require("agentls.text")

local M = {}

--- The buffer, if it still has this version.
---@param document {uri: string, version?: integer}
---@return integer?
local function unchanged(document)
  local buf = text.loaded_buffer(document.uri)
  ---@diagnostic disable-next-line: invisible
  return buf and vim.lsp.util.buf_versions[buf] == document.version and buf or nil
end

---@param buf integer
---@param edits lsp.TextEdit[] In order, and not overlapping.
---@param encoding "utf-8"|"utf-16"|"utf-32"
---@return string
local function edited(buf, edits, encoding)
  local lines, starts, has_eol = text.lines(buf), { 0 }, vim.bo[buf].eol
  for index, line in ipairs(lines) do
    starts[index + 1] = starts[index] + #line + 1
  end
  local old = table.concat(lines, "\n") .. (has_eol and "\n" or "")

  ---@param position lsp.Position
  local function offset(position)
    local line = lines[position.line + 1]
    return line
        and starts[position.line + 1] + vim.str_byteindex(line, encoding, position.character, false)
      or #old
  end

  local parts, done = {}, 0
  for _, edit in ipairs(edits) do
    local new = vim.bo[buf].fileformat == "unix" and edit.newText
      or edit.newText:gsub("\r\n?", "\n")
    vim.list_extend(parts, { old:sub(done + 1, offset(edit.range.start)), new })
    done = offset(edit.range["end"])
  end
  return table.concat(parts) .. old:sub(done + 1)
end

---@param buf integer
---@param whole string
local function set_text(buf, whole)
  local has_eol = vim.endswith(whole, "\n")
  local lines = vim.split(has_eol and whole:sub(1, -2) or whole, "\n", { plain = true })
  local only_eol = has_eol ~= vim.bo[buf].eol and vim.deep_equal(lines, text.lines(buf))
  vim.bo[buf].eol = has_eol
  if only_eol then -- An option alone makes no new version.
    vim.api.nvim_buf_set_lines(buf, -2, -1, true, { lines[#lines] })
  else
    text.replace(buf, lines)
  end
end

---@param params lsp.ApplyWorkspaceEditParams
---@param context lsp.HandlerContext
---@return lsp.ApplyWorkspaceEditResult
function M.apply(_, params, context)
  local client = vim.lsp.get_client_by_id(context.client_id)
  local results = {}
  for _, change in ipairs(params.edit.documentChanges or {}) do
    local buf = change.textDocument and unchanged(change.textDocument)
    if not (client and buf and vim.bo[buf].modifiable) then
      return { applied = false, failureReason = "The buffer has changed, or is not modifiable." }
    end
    results[buf] = edited(buf, change.edits, client.offset_encoding)
  end
  for buf, whole in pairs(results) do
    set_text(buf, whole)
  end
  return { applied = next(results) ~= nil }
end

---@param params agentls.SaveParams
---@return agentls.SaveResult
function M.save(_, params)
  local buf = unchanged(params)
  if not buf or vim.bo[buf].readonly then
    return { saved = false }
  end
  local ignored, fixeol = vim.o.eventignore, vim.bo[buf].fixeol
  vim.bo[buf].fixeol = false
  vim.opt.eventignore:append("BufWritePre") -- Where formatters run.
  -- With "!", since the agent's own command may have written the file, and Neovim would ask.
  pcall(vim.api.nvim_buf_call, buf, function()
    vim.cmd("silent lockmarks write!")
  end)
  vim.o.eventignore, vim.bo[buf].fixeol = ignored, fixeol
  return { saved = not vim.bo[buf].modified }
end

return M
