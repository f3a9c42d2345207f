-- Approvals and questions. They wait until the user opens one, and never take the focus.

local async = require("agentls.async")
local connection = require("agentls.daemon.connection")
local diff = require("agentls.ui.diff")
local format = require("agentls.format")
local keys = require("agentls.ui.keys")
local modes = require("agentls.chat.modes")
local plan = require("agentls.review.plan")
local review = require("agentls.review")
local rows = require("agentls.ui.rows")
local state = require("agentls.daemon.state")
local ui = require("agentls.ui")

local M = {}

local FLOAT_DIFF_LINES = 2000
local SCOPES = { agent = "For this agent", workspace = "For every agent of this workspace" }

---@type table<string, function> By approval, what closes its view.
local closers = {}

---@async
---@param approval agentls.Approval
---@param answer table
local function respond(approval, answer)
  local params = vim.tbl_extend("error", answer, { approvalId = approval.approvalId })
  connection.call("approval/respond", params)
  review.close(approval.approvalId)
end

--- The hunks that a review has decided stay so; `decision` is about the others.
---@async
---@param approval agentls.Approval
---@param decision agentls.Decision
---@param more table
local function respond_to_rest(approval, decision, more)
  local verdict = review.verdict_on(approval.approvalId, approval.changes or {}, decision)
  respond(approval, vim.tbl_extend("error", verdict, more))
end

---@async
---@param approval agentls.Approval
---@return agentls.Scope
local function choose_scope(approval)
  return ui.select(
    "Always allow " .. (approval.covers or "calls like this one"),
    { "agent", "workspace" },
    function(scope)
      return SCOPES[scope]
    end
  )
end

---@async
---@param approval agentls.Approval
---@param mode agentls.Mode
local function accept_plan(approval, mode)
  respond(approval, { decision = "allow", mode = mode, args = { plan = plan.text(approval) } })
end

---@async
---@param approval agentls.Approval
function M.auto(approval)
  if approval.kind == "plan" then
    return accept_plan(approval, "auto")
  elseif not approval.offersAuto then
    async.fail("The mode auto would ask for this too.")
  end
  respond_to_rest(approval, "allow", { mode = "auto" })
  modes.remember((state.agents[approval.agentId] or {}).workspace or connection.workspace(), "auto")
end

--- For a question, asks for the answer.
---@async
---@param approval agentls.Approval
function M.accept(approval)
  if approval.kind == "plan" then
    return accept_plan(approval, "ask")
  end
  local answer = approval.kind == "question" and ui.input("Answer") or nil
  respond_to_rest(approval, "allow", { answer = answer })
end

---@async
---@param approval agentls.Approval
---@param option string One of a question's.
function M.choose(approval, option)
  respond(approval, { decision = "allow", answer = option })
end

---@async
---@param approval agentls.Approval
function M.always(approval)
  if not approval.canRemember then
    async.fail("This answer cannot be remembered.")
  end
  respond_to_rest(approval, "allow", { remember = choose_scope(approval) })
end

---@async
---@param approval agentls.Approval
function M.refuse(approval)
  respond(approval, { decision = "deny" })
end

---@async
---@param approval agentls.Approval
function M.comment(approval)
  respond_to_rest(approval, "deny", { reason = ui.input("Comment") })
end

---@async
---@param approval agentls.Approval
local function amend(approval)
  local ok, args = true, vim.deepcopy(approval.args)
  if approval.command then
    args.command = ui.input("Command", approval.command)
  else
    ok, args = pcall(vim.json.decode, ui.input("Arguments", vim.json.encode(args)))
  end
  if not ok then
    async.fail("The arguments are not JSON: " .. args)
  end
  respond(approval, { decision = "allow", args = args })
end

--- A command and arguments are always shown whole.
---@param approval agentls.Approval
---@param diff_lines integer
---@return agentls.Row[]
function M.describe(approval, diff_lines)
  local result = {}
  if approval.command then
    if approval.host then
      rows.add_text(result, "", "Connect to " .. approval.host, "Title")
    end
    for index, line in ipairs(vim.split(approval.command, "\n")) do
      table.insert(result, { { index == 1 and "$ " or "  ", "Muted" }, { line, "Title" } })
    end
    if approval.sandboxed == false then
      rows.add_text(result, "", "It runs outside the sandbox.", "Error")
    end
  else
    rows.add_text(result, "", approval.title, "Title")
  end
  if approval.diff then
    diff.add(result, "", approval.diff, diff_lines)
  elseif approval.kind == "approval" and not approval.command then
    for name, value in vim.spairs(approval.args) do
      rows.add_text(
        result,
        "",
        name .. ": " .. (type(value) == "string" and value or vim.json.encode(value))
      )
    end
  end
  for _, change in ipairs(approval.changes or {}) do
    if change.note then
      rows.add_text(result, "", change.path .. ": " .. change.note, "Title")
    end
  end
  for index, option in ipairs(approval.options or {}) do
    table.insert(result, { { index .. " ", "Key" }, { option }, target = { answer = option } })
  end
  local agent = state.agents[approval.agentId]
  local asker = agent and (agent.parentId or agent.trigger) and "From " .. approval.agentName
  local is_telling = approval.kind == "approval" and (approval.needsPerson or not approval.diff)
  local about = format.joined(asker, is_telling and approval.reason)
  return about ~= "" and rows.add_text(result, "", about, "Muted") or result
end

---@param approval agentls.Approval
---@param in_chat boolean
---@return ([string, string]|false)[]
function M.hints(approval, in_chat)
  if approval.kind == "question" then
    local can_choose = next(approval.options or {}) ~= nil
    return { can_choose and { "open", "choose" }, { "accept", "type" }, { "refuse", "skip" } }
  end
  if approval.kind == "plan" then
    return {
      in_chat and { "open", "edit" },
      { "accept", "accept" },
      { "auto", "in auto" },
      { "refuse", "refuse" },
      { "comment", "comment" },
    }
  end
  return {
    in_chat and { "open", approval.changes and "review" or "open" },
    { "accept", "allow" },
    approval.canRemember and { "always", "always" } or false,
    { "refuse", "refuse" },
    approval.offersAuto and { "auto", "auto" } or false,
    not in_chat and { "comment", "comment" },
    not in_chat and { "amend", "edit" },
  }
end

---@param approval agentls.Approval
---@param action fun(approval: agentls.Approval)
---@return function
local function bound_to(approval, action)
  return function()
    action(approval)
  end
end

---@param approval agentls.Approval
---@return function close
local function open_float(approval)
  local content = M.describe(approval, FLOAT_DIFF_LINES)
  local function choose_at_cursor()
    M.choose(approval, (content[vim.fn.line(".")].target or async.abort()).answer)
  end
  local title = format.joined(
    approval.kind == "question" and "Question" or "Request",
    format.shorten(approval.agentName, 40)
  )
  local close, buf = require("agentls.ui.float").open(title, content, {
    { "accept", "Allow, or type an answer", bound_to(approval, M.accept) },
    { "always", "Allow, and calls like it from now on", bound_to(approval, M.always) },
    { "auto", "Allow, and go on in the mode auto", bound_to(approval, M.auto) },
    { "amend", "Edit the call, and allow it", bound_to(approval, amend) },
    { "refuse", "Refuse", bound_to(approval, M.refuse) },
    { "comment", "Refuse with a comment", bound_to(approval, M.comment) },
    { "open", "Choose the answer under the cursor", choose_at_cursor },
  }, keys.hints(M.hints(approval, false)))
  for index, option in ipairs(vim.list_slice(approval.options or {}, 1, 9)) do
    vim.keymap.set("n", tostring(index), function()
      async.run(M.choose, approval, option)
    end, { buffer = buf, desc = "Choose this answer" })
  end
  return close
end

---@param approval agentls.Approval
---@return function close
local function open_plan(approval)
  return plan.open(approval, {
    { "accept", "Accept the plan, and ask before changes", bound_to(approval, M.accept) },
    { "auto", "Accept it, and go on in the mode auto", bound_to(approval, M.auto) },
    { "refuse", "Refuse", bound_to(approval, M.refuse) },
    { "comment", "Refuse with a comment", bound_to(approval, M.comment) },
  }, keys.hints(M.hints(approval, false)))
end

---@param approval agentls.Approval
---@param win? integer Review an edit in this window, in place of the diff view.
function M.open(approval, win)
  local id = approval.approvalId
  if approval.kind == "plan" then
    closers[id] = open_plan(approval)
    return
  elseif not next(approval.changes or {}) then
    if closers[id] then
      closers[id]()
    end
    closers[id] = open_float(approval)
    return
  end
  review.open({
    id = id,
    changes = approval.changes,
    accept_in_auto = approval.offersAuto and bound_to(approval, M.auto) or nil,
    choose_scope = approval.canRemember and function()
      return choose_scope(approval)
    end or nil,
    answer = function(verdict)
      respond(approval, verdict)
      local following = not win
        and vim.iter(state.approvals):find(function(each)
          return each.approvalId ~= id and next(each.changes or {}) ~= nil
        end)
      if following then
        M.open(following)
      end
    end,
  }, win)
  closers[id] = function()
    review.close(id)
  end
end

local last_opened

--- The oldest, or the one after that which was last opened and still waits.
---@async
function M.next()
  connection.workspace()
  state.load_lists()
  local all = state.approvals
  local chosen = all[1]
  for index, each in ipairs(all) do
    chosen = each.approvalId == last_opened and all[index + 1] or chosen
  end
  if not chosen then
    return ui.info("Nothing waits for you.")
  end
  last_opened = chosen.approvalId
  M.open(chosen)
end

connection.on("changed", function()
  for id, close in pairs(closers) do
    if not state.approval(id) then
      closers[id] = nil
      close()
    end
  end
end)

return M
