-- Branches, copies, and the agent's own record.

local async = require("agentls.async")
local connection = require("agentls.daemon.connection")
local conversation = require("agentls.chat.conversation")
local format = require("agentls.format")
local prompt = require("agentls.chat.prompt")
local ui = require("agentls.ui")
local window = require("agentls.chat.window")
local undo = require("agentls.commands.undo")

local M = {}

local MAX_IMPORT_BYTES = 32 * 2 ^ 20
local WITH_FILES = "The conversation and the files"

--- Among the entries of every branch, the newest first.
---@async
---@return integer
local function choose_entry()
  local entries, by_id, page = {}, {}, { more = true }
  while page.more do
    page = conversation.call("agent/history", { after = (entries[#entries] or {}).entryId })
    vim.list_extend(entries, page.entries)
  end
  for _, entry in ipairs(entries) do
    by_id[entry.entryId] = entry
  end
  local on_branch, id = { [0] = true }, page.head
  while by_id[id] do
    on_branch[id], id = true, by_id[id].parentId
  end
  table.insert(entries, 1, { entryId = 0, kind = "the start" })
  return ui.select("Continue after", vim.iter(entries):rev():totable(), function(entry)
    local place = entry.entryId == page.head and "now"
      or not on_branch[entry.entryId] and "another branch"
    return format.joined(entry.kind:gsub("_", "-"), place, entry.text)
  end).entryId
end

---@async
---@param entry_id integer
local function rewind(entry_id)
  local with_files = ui.select("Rewind", { "The conversation only", WITH_FILES }) == WITH_FILES
  local result = conversation.call("agent/rewind", { entryId = entry_id, undoFiles = with_files })
  undo.report(result.undone, "undo", conversation.required())
end

---@async
---@param entry_id? integer
local function fork(entry_id)
  window.show(conversation.call("agent/fork", { entryId = entry_id }).agentId)
  ui.info("This is now a fork.")
end

---@async
---@param turn table
---@return agentls.Composed
local function prompt_of(turn)
  if turn.text == "" and not turn.attachments then -- It went on from another turn.
    return { text = "", attachments = {} }
  end
  return conversation.call("agent/recall", { turnId = turn.turnId })
end

--- The turn's prompt returns, to be changed and sent again.
---@async
---@param turn table
function M.rewind_before(turn)
  local said = prompt_of(turn)
  rewind(turn.parentEntryId)
  prompt.take_back(said)
end

---@async
---@param turn table
function M.fork_before(turn)
  local said = prompt_of(turn)
  fork(turn.parentEntryId)
  prompt.take_back(said)
end

---@param call agentls.Call
---@return string
local function path_of(call)
  return vim.fn.fnamemodify(vim.fs.normalize(table.concat(call.words, " ")), ":p")
end

---@async
---@param call agentls.Call
local function export(call)
  local is_json = vim.endswith(call.text:lower(), ".json")
  local text = conversation.call("agent/export", { format = is_json and "json" or "markdown" }).text
  if call.text == "" then
    local buf = require("agentls.ui.rows").scratch()
    vim.api.nvim_buf_set_lines(buf, 0, -1, true, format.lines(text))
    vim.bo[buf].bufhidden, vim.bo[buf].filetype = "wipe", "markdown"
    return vim.cmd("tab sbuffer " .. buf)
  end
  local file, problem, code =
    vim.uv.fs_open(path_of(call), call.bang and "w" or "wx", tonumber("666", 8))
  if file then
    problem = select(2, vim.uv.fs_write(file, text))
    vim.uv.fs_close(file)
  end
  if problem then
    async.fail(
      code == "EEXIST" and call.text .. " exists. Use :Agent! export to replace it." or problem
    )
  end
  ui.info("Exported to " .. call.text)
end

---@param lead string
---@return string[]
local function files(lead)
  return vim.fn.getcompletion(lead, "file")
end

---@type table<string, agentls.Subcommand>
M.commands = {
  rewind = {
    run = function()
      rewind(choose_entry())
    end,
  },
  fork = {
    run = function()
      fork()
    end,
  },
  compact = {
    run = function()
      local result = conversation.call("agent/compact")
      ui.info(("The history is now %s tokens."):format(format.amount(result.tokensAfter)))
    end,
  },
  export = { run = export, complete = files },
  import = {
    run = function(call)
      call.words = #call.words > 0 and call.words or { ui.input("Exported JSON", nil, "file") }
      local text = require("agentls.text").read_file(path_of(call), MAX_IMPORT_BYTES)
      window.show(connection.call("agent/import", {
        workspace = connection.workspace(),
        text = text:gsub("^\239\187\191", ""),
        profile = conversation.choices.profile or require("agentls.config").get().profile,
      }).agentId)
    end,
    complete = files,
  },
  rename = {
    run = function(call)
      conversation.required()
      conversation.call("agent/rename", { name = ui.given_or_input(call.text, "Name") })
    end,
  },
  archive = {
    run = function(call)
      conversation.call("agent/archive", { archived = not call.bang })
      if not call.bang then
        conversation.start_new()
      end
    end,
  },
  delete = {
    run = function()
      local agent_id = conversation.required()
      ui.confirm("Delete this agent, its sub-agents and its undo records?", "Delete")
      connection.call("agent/delete", { agentId = agent_id })
    end,
  },
}

return M
