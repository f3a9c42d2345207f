-- An item of the transcript as rows. Plain strings are Markdown, and the rest is shown as it is.

local diff = require("agentls.ui.diff")
local format = require("agentls.format")
local net_change = require("agentls.ui.net_change")
local rows = require("agentls.ui.rows")

local M = {}

local LIVE_LINES, FAILURE_LINES, FOLDED_DIFF_LINES, MAX_LINES = 5, 8, 12, 2000
local INDENT = "  "
local CALL_SIGNS = {
  ok = { "✓ ", "Ok" },
  error = { "✗ ", "Error" },
  denied = { "✗ ", "Warning" },
  running = { "● ", "Busy" },
}
local STEP_SIGNS = { completed = { "✓ ", "Ok" }, in_progress = { "▸ ", "Busy" } }
local SPEAKERS = { steer = "Steer", follow_up = "Follow-up" }

--- Colour codes and lines that a progress bar wrote over are dropped.
---@param output string
---@param last? integer Only so many lines of its end.
---@return string
local function readable(output, last)
  local lines = format.lines((output:gsub("\27%[[%d;?]*%a", "")))
  local first = math.max(#lines - (last or #lines) + 1, 1)
  return table.concat(
    vim.tbl_map(function(line)
      return (line:gsub("\r+$", ""):gsub("^.*\r", ""))
    end, vim.list_slice(lines, first, first + MAX_LINES - 1)),
    "\n"
  )
end

---@param speaker string
---@param text string
---@param attachments? string[]
---@return agentls.Row[]
local function said(speaker, text, attachments)
  local result = { { { speaker, "User" }, background = "Prompt" } }
  for _, line in ipairs(format.lines(text)) do
    table.insert(result, { { line }, background = "Prompt" })
  end
  for _, name in ipairs(attachments or {}) do
    table.insert(result, { { "+ ", "Muted" }, { name, "Path" }, background = "Prompt" })
  end
  return result
end

--- One line that unfolds to `text`.
---@param item agentls.Item
---@param label string
---@param text string
---@return agentls.Row[]
local function folded(item, label, text)
  local result = { { { (item.flipped and "▾ " or "▸ ") .. label, "Muted" } } }
  return item.flipped and rows.add_text(result, INDENT, text, "Muted") or result
end

---@type table<string, fun(item: agentls.Item, event: table): agentls.Row[]>
local KINDS = {}

function KINDS.prompt(_, event)
  if event.text == "" and not next(event.attachments or {}) then
    return { { { "Continued", "User" }, background = "Prompt" } }
  end
  local speaker = event.trigger and "Trigger " .. event.trigger
    or event.parentId and "Task"
    or "You"
  return said(speaker, event.text, event.attachments)
end

function KINDS.message(item, event)
  return SPEAKERS[event.kind] and said(SPEAKERS[event.kind], event.text, event.attachments)
    or folded(item, "Note: " .. format.shorten(event.text, 40), event.text)
end

function KINDS.text(item)
  item.parts = { table.concat(item.parts) }
  local text = item.parts[1]:gsub("^\n+", "")
  return text:find("%S") and format.lines(text) or {}
end

function KINDS.reasoning(item)
  item.parts = { table.concat(item.parts) }
  return folded(item, item.open and "Thinking…" or "Thought", item.parts[1])
end

function KINDS.call(item, event)
  if item.waiting then
    return {} -- Its request stands below the transcript.
  end
  local result = item.result or {}
  local status = result.status or "running"
  local head = { CALL_SIGNS[status] or { "○ ", "Muted" }, { format.shorten(event.title, 200) } }
  local lines = { head }
  if not CALL_SIGNS[status] or status == "denied" then
    table.insert(head, { " " .. status:gsub("_", " "), "Muted" })
  end
  local plan = event.tool == "update_plan" and status == "ok" and event.args.plan
  for _, each in ipairs(type(plan) == "table" and plan or {}) do
    local sign = STEP_SIGNS[each.status] or { "○ ", "Muted" }
    table.insert(lines, { { INDENT }, sign, { format.shorten(tostring(each.step), 200) } })
  end
  if result.diff then
    diff.add(lines, INDENT, result.diff, item.flipped and MAX_LINES or FOLDED_DIFF_LINES)
  end
  if item.flipped then
    local command = event.args.command
    rows.add_text(
      lines,
      INDENT,
      type(command) == "string" and command or tostring(event.tool),
      "Key"
    )
    local last = event.kind == "command" and MAX_LINES or nil
    rows.add_text(lines, INDENT, readable(result.output or item.live or "", last), "Muted")
  elseif status == "error" and event.kind == "command" then
    for _, line in ipairs(format.lines(readable(result.output, FAILURE_LINES))) do
      table.insert(lines, { { INDENT .. format.shorten(line, 200), "Muted" } })
    end
  elseif status == "error" then
    table.insert(lines, { { INDENT .. format.shorten(readable(result.output), 200), "Muted" } })
  elseif item.live ~= "" then
    rows.add_text(lines, INDENT, readable(item.live or "", LIVE_LINES), "Muted")
  end
  return lines
end

function KINDS.note(item)
  return rows.add_text({}, "", item.note[1], item.note[2])
end

function KINDS.findings(_, event)
  return vim.tbl_map(function(finding)
    return {
      { "▲ ", finding.severity == "error" and "Error" or "Warning" },
      { ("%s:%d "):format(finding.path, finding.line), "Path" },
      { format.one_line(finding.message) },
      target = { uri = finding.uri, line = finding.line },
    }
  end, event.findings)
end

--- Whether mail waits for the user's reply.
---@param item agentls.Item
---@return boolean
function M.wants_reply(item)
  local mail = item.kind == "mail" and not item.answered and item.event.mail
  return mail and mail.to == "user" and mail.kind ~= "message" and mail.kind ~= "reply"
end

function KINDS.mail(item, event)
  local head = { { ("%s → %s"):format(event.mail.sender, event.mail.to), "Agent" } }
  if M.wants_reply(item) then
    table.insert(head, { " " })
    vim.list_extend(head, require("agentls.ui.keys").hints({ { "open", "reply" } }))
  end
  return rows.add_text({ head }, INDENT, event.mail.text)
end

KINDS["end"] = function(item, event)
  local result = {}
  if event.error then
    rows.add_text(
      result,
      "",
      event.error.message,
      event.status == "failed" and "Error" or "Warning"
    )
  end
  if next(event.unsaved or {}) then
    rows.add_text(result, "", "Not saved yet: " .. table.concat(event.unsaved, ", "), "Warning")
  end
  local change = item.change
  if change and not net_change.is_empty(change) then
    local head = { { net_change.label(change) .. "  ", "Title" } }
    local hints = { { "fold", item.flipped and "hide" or "show" } }
    vim.list_extend(head, require("agentls.ui.keys").hints(hints))
    table.insert(result, vim.list_extend(head, { { "  :Agent changes", "Key" } }))
    vim.list_extend(result, item.flipped and net_change.rows(change, INDENT) or {})
  end
  local summary = format.joined(format.ENDINGS[event.status] or "done", format.usage(event.usage))
  return rows.add_text(result, "── ", summary, "Muted")
end

--- With a blank row above it, unless it is the first, or one of a run of short steps.
---@param item agentls.Item
---@param previous agentls.Item?
---@return agentls.Row[]
function M.item(item, previous)
  local result = item.void and {} or KINDS[item.kind](item, item.event)
  local function is_step(each)
    return each.kind == "call" or each.kind == "reasoning" or each.kind == "findings"
  end
  if #result > 0 and previous and not (is_step(item) and is_step(previous)) then
    table.insert(result, 1, "")
  end
  return result
end

return M
