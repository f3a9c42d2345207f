-- Review after the fact: an agent's net change as a list, with keep and revert.

local async = require("agentls.async")
local connection = require("agentls.daemon.connection")
local files = require("agentls.ui.files")
local format = require("agentls.format")
local keys = require("agentls.ui.keys")
local net_change = require("agentls.ui.net_change")
local rows = require("agentls.ui.rows")
local ui = require("agentls.ui")

local M = {}

local HEIGHT = 0.6
local REFRESHING = { "turn.ended", "files.reverted", "changes.reviewed" }

local buf, loads = -1, 0
---@type {agentId: string, revision: string}? What is drawn, and so what a key is about.
local seen
---@type agentls.RichRow[]
local shown = {}

---@return table
local function target()
  return (shown[vim.fn.line(".")] or {}).target or {}
end

--- The cursor goes to the hunk that has taken the place of the one that it was in.
---@param change agentls.NetChange
local function draw(change)
  local win = vim.fn.bufwinid(buf)
  local was = win ~= -1 and (shown[vim.fn.line(".", win)] or {}).target or {}
  local new = net_change.review_rows(change)
  if vim.deep_equal(new, shown) then
    return
  end
  shown = new
  rows.paint(buf, 0, -1, shown)
  for line, row in ipairs(win ~= -1 and was.first and shown or {}) do
    local at = row.target or {}
    if at.first and at.first <= was.first and (at.starts and was.hunks or not at.hunks) then
      vim.api.nvim_win_set_cursor(win, { line, 0 })
    end
  end
end

---@async
---@param agent_id string
---@return agentls.NetChange
local function load(agent_id)
  loads = loads + 1
  local this = loads
  local change = connection.call("agent/diff", { agentId = agent_id })
  if this == loads and vim.api.nvim_buf_is_loaded(buf) then
    seen = { agentId = agent_id, revision = change.revision }
    draw(change)
  end
  return change
end

---@async
local function refresh()
  if seen and vim.fn.bufwinid(buf) ~= -1 then
    load(seen.agentId)
  end
end

--- The list is drawn anew also after a refusal, which may say that it is out of date.
---@async
---@param method agentls.Method
---@param params table
local function call(method, params)
  local ok, result = pcall(connection.call, method, params)
  refresh()
  if not ok then
    error(result)
  end
  local left = vim.tbl_map(function(each)
    return ("%s: %s"):format(each.path, each.reason)
  end, result.conflicts)
  ui[#left > 0 and "error" or "info"](format.joined(result.summary, unpack(left, 1, 3)))
end

--- Keep or revert all that waits, without the list.
---@async
---@param method agentls.Method
---@param agent_id string
function M.decide_all(method, agent_id)
  local is_shown = seen and seen.agentId == agent_id and vim.fn.bufwinid(buf) ~= -1
  local change = is_shown and seen
    or connection.call("agent/diff", { agentId = agent_id, brief = true })
  call(method, { agentId = agent_id, revision = change.revision })
end

---@async
---@param agent_id string
function M.take_back(agent_id)
  call("agent/takeBack", { agentId = agent_id })
end

---@param method agentls.Method
---@param scope "here"|"file"|"all"
---@return function
local function decide(method, scope)
  return function()
    local at, params = target(), vim.deepcopy(assert(seen)) --[[@as table]]
    if scope == "here" and at.hunks then
      params.hunks = at.hunks
    elseif scope ~= "all" then
      params.paths = { at.path or async.fail("The cursor is not on a change.") }
    end
    call(method, params)
  end
end

---@param step 1|-1
---@param wanted fun(at: table): any
---@return function
local function jump(step, wanted)
  return function()
    for line = vim.fn.line(".") + step, step > 0 and #shown or 1, step do
      if wanted(shown[line].target or {}) then
        return vim.fn.cursor(line, 1)
      end
    end
  end
end

local function bind()
  local function open()
    local at = target()
    if not (at.uri and files.open(vim.uri_to_fname(at.uri), at.line)) then
      async.fail("There is no file to open here.")
    end
  end
  local function take_back()
    M.take_back(assert(seen).agentId)
  end
  local function is_hunk(at)
    return at.starts
  end
  local function is_file(at)
    return at.path and not at.hunks
  end
  keys.bind(buf, {
    { "accept_hunk", "Keep this hunk, or on a name its file", decide("agent/keep", "here") },
    { "refuse_hunk", "Revert this hunk, or on a name its file", decide("agent/revert", "here") },
    { "keep_file", "Keep this file", decide("agent/keep", "file") },
    { "revert_file", "Revert this file", decide("agent/revert", "file") },
    { "accept", "Keep all", decide("agent/keep", "all") },
    { "refuse", "Revert all", decide("agent/revert", "all") },
    { "undo", "Take back the last keep or revert", take_back },
    { "open", "Open the file here", open },
    { "next_hunk", "Next hunk", jump(1, is_hunk) },
    { "previous_hunk", "Previous hunk", jump(-1, is_hunk) },
    { "next_file", "Next file", jump(1, is_file) },
    { "previous_file", "Previous file", jump(-1, is_file) },
    { "close", "Close", vim.cmd.close },
  })
end

local refresh_soon = async.batched(100, refresh)

---@async
---@param agent_id string
function M.open(agent_id)
  if not vim.api.nvim_buf_is_loaded(buf) then
    buf, shown = rows.scratch("changes"), {}
    vim.bo[buf].undolevels = -1
    bind()
    vim.bo[buf].filetype = "agentls_changes"
    vim.api.nvim_create_autocmd("WinEnter", { buffer = buf, callback = refresh_soon })
  end
  if net_change.is_empty(load(agent_id)) then
    return ui.info("No changes wait for review.")
  end
  if vim.fn.win_gotoid(vim.fn.bufwinid(buf)) == 0 then
    local above = files.window()
    local height = math.max(math.floor(vim.api.nvim_win_get_height(above) * HEIGHT), 1)
    local win = vim.api.nvim_open_win(buf, true, { split = "below", win = above, height = height })
    local hints = keys.hints({
      { "accept_hunk", "keep" },
      { "refuse_hunk", "revert" },
      { "accept", "keep all" },
      { "undo", "take back" },
      { "help", "keys" },
    })
    rows.make_panel(
      win,
      { cursorline = true, winbar = rows.bar({ { "Changes", "Title" } }, hints) }
    )
  end
end

connection.on("agent/event", function(event)
  if vim.list_contains(REFRESHING, event.type) then
    refresh_soon()
  end
end)

return M
