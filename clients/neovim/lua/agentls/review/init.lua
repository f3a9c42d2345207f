-- Reviews proposed changes, one proposal at a time.

local File = require("agentls.review.file")
local async = require("agentls.async")
local decisions = require("agentls.review.decisions")
local keys = require("agentls.ui.keys")
local layouts = require("agentls.review.layouts")
local rows = require("agentls.ui.rows")
local ui = require("agentls.ui")

---@class agentls.Verdict
---@field decision agentls.Decision
---@field hunks? integer[]
---@field amended? table<string, string>
---@field reason? string
---@field remember? agentls.Scope

---@class agentls.Proposal
---@field id string An approval's, or for a draft its agent's.
---@field changes agentls.FileChange[]
---@field answer fun(verdict: agentls.Verdict)
---@field is_conflict? boolean The left side is the user's version, and the right one the draft's.
---@field accept_in_auto? function If the mode auto would spare this review.
---@field choose_scope? fun(): agentls.Scope If the answer can be remembered.

---@class agentls.Review
---@field proposal agentls.Proposal
---@field files agentls.ReviewedFile[]
---@field index integer Of the file that is shown.
---@field layout agentls.Layout
local Review = {}
Review.__index = Review

local M = {}

---@type agentls.Review?
local current

--- Puts the review aside, with its decisions.
---@param id? string Instead, this proposal has been answered, and is closed if it is under review.
function M.close(id)
  local review = current
  if id then
    decisions.drop(id)
  elseif review then
    review:remember()
  end
  if not review or id and id ~= review.proposal.id then
    return
  end
  current = nil
  -- What the user is typing must not go on into the buffer that takes this one's place.
  if vim.api.nvim_get_current_win() == review.layout.win and vim.fn.mode():find("[iR]") then
    vim.api.nvim_create_autocmd("InsertLeave", {
      once = true,
      callback = vim.schedule_wrap(function()
        review:dispose()
      end),
    })
    return ui.warn("This was answered elsewhere. The review closes when you stop typing.")
  end
  review:dispose()
end

function Review:dispose()
  self.layout.close()
  for _, file in ipairs(self.files) do
    pcall(vim.api.nvim_buf_delete, file.left, { force = true })
    pcall(vim.api.nvim_buf_delete, file.right, { force = true })
  end
end

---@return agentls.Sides[]
function Review:sides()
  return vim.tbl_map(function(file)
    return { left = file:text(file.left), right = file:text(file.right) }
  end, self.files)
end

function Review:remember()
  local is_whole = vim.iter(self.files):all(function(file)
    return vim.api.nvim_buf_is_loaded(file.left) and vim.api.nvim_buf_is_loaded(file.right)
  end)
  if current == self and is_whole then
    decisions.keep(self.proposal.id, self.proposal.changes, self:sides())
  end
end

---@param rest agentls.Decision For the hunks that are not decided yet.
---@return agentls.Verdict
function Review:verdict(rest)
  return decisions.verdict(self.proposal.changes, self:sides(), rest)
end

--- The review stays open if the answer is not taken, so that no amendment is lost.
---@async
---@param verdict agentls.Verdict
function Review:answer(verdict)
  self.proposal.answer(verdict)
  if current == self then -- Else the answer has led on to another review.
    M.close(self.proposal.id)
  end
end

function Review:decorate()
  local file = self.files[self.index]
  if current ~= self or vim.fn.winbufnr(self.layout.win) ~= file.right then
    return
  end
  self.layout.decorate(file, file:blocks())
  local is_conflict = self.proposal.is_conflict or false
  local hints = keys.hints({
    not is_conflict and { "accept", "accept" },
    not is_conflict and { "refuse", "refuse" },
    { "accept_hunk", is_conflict and "draft's" or "keep hunk" },
    { "refuse_hunk", is_conflict and "mine" or "drop hunk" },
    is_conflict and { "keep_both", "both" },
    is_conflict and { "hand_over", "agent" },
    #self.files > 1 and { "next_file", ("file %d/%d"):format(self.index, #self.files) },
    { "help", "keys" },
  })
  rows.set_options(self.layout.win, { winbar = rows.bar(hints) })
end

--- Moves to the next hunk in a direction, round the end. Returns false if none is left.
---@param step 1|-1
---@param from? integer A line; by default the cursor's.
---@return boolean
function Review:go_to_hunk(step, from)
  local file = self.files[self.index]
  local at = vim.api.nvim_get_current_buf() == file.left and 1 or 3
  local lines = vim.tbl_map(function(block)
    return math.min(block[at] + 1, vim.fn.line("$"))
  end, file:blocks())
  lines = step < 0 and vim.fn.reverse(lines) or lines
  local line = vim.iter(lines):find(function(each)
    return (each - (from or vim.fn.line("."))) * step > 0
  end) or lines[1]
  if line then
    vim.fn.cursor(line, 1)
  end
  return line ~= nil
end

---@param index integer
function Review:show(index)
  self.index = (index - 1) % #self.files + 1
  vim.api.nvim_set_current_win(self.layout.win)
  self.layout.show(self.files[self.index])
  self:go_to_hunk(1, 0)
  self:decorate()
end

--- After the last hunk, the answer is sent.
---@async
---@param accept boolean|"both"
function Review:settle(accept)
  local file = self.files[self.index]
  local block = file:block_at(vim.api.nvim_get_current_buf(), vim.fn.line("."))
  block = block or async.fail("The cursor is not on a hunk.")
  if accept == "both" then
    file:keep_both(block)
  else
    file:settle(block, accept == true)
  end
  self:remember()
  self:decorate()
  if self:go_to_hunk(1, vim.fn.line(".") - 1) then
    return
  end
  for index, other in ipairs(self.files) do
    if #other:blocks() > 0 then
      return self:show(index)
    end
  end
  self:answer(self:verdict("allow"))
end

---@return agentls.Binding[]
function Review:bindings()
  local function bound(method, argument)
    return function()
      method(self, argument)
    end
  end
  local function accept()
    self:answer(self:verdict("allow"))
  end
  local function always()
    local choose = self.proposal.choose_scope or async.fail("This answer cannot be remembered.")
    local remember, verdict = choose(), self:verdict("allow")
    verdict.remember = verdict.decision == "allow" and remember or nil
    self:answer(verdict)
  end
  local function comment()
    local reason, verdict = ui.input("Comment"), self:verdict("deny")
    verdict.reason = reason
    self:answer(verdict)
  end
  local function turn(_, step)
    self:show(self.index + step)
  end
  local bindings = {
    { "accept", "Accept all that is not refused, as amended", accept },
    { "always", "Accept, and allow edits like it from now on", always },
    { "refuse", "Refuse it all", bound(self.answer, { decision = "deny" }) },
    { "comment", "Refuse what is not accepted, with a comment", comment },
    { "accept_hunk", "Accept this hunk", bound(self.settle, true) },
    { "refuse_hunk", "Refuse this hunk; `u` brings it back", bound(self.settle, false) },
    { "next_hunk", "Next hunk", bound(self.go_to_hunk, 1) },
    { "previous_hunk", "Previous hunk", bound(self.go_to_hunk, -1) },
    { "next_file", "Next file", bound(turn, 1) },
    { "previous_file", "Previous file", bound(turn, -1) },
    { "close", "Decide later", M.close },
  }
  if self.proposal.accept_in_auto then
    table.insert(bindings, 3, { "auto", "Accept, and go on in auto", self.proposal.accept_in_auto })
  end
  local hand_over = bound(self.answer, { decision = "deny", reason = "" })
  return vim.list_extend(bindings, self.proposal.is_conflict and {
    { "keep_both", "Keep your lines and the draft's", bound(self.settle, "both") },
    { "hand_over", "Have the agent resolve the conflicts", hand_over },
  } or {})
end

--- For an answer given outside the review, which must respect what was decided in it.
---@param id string
---@param changes agentls.FileChange[]
---@param rest agentls.Decision
---@return agentls.Verdict
function M.verdict_on(id, changes, rest)
  if current then
    current:remember()
  end
  local sides, was_reviewed = decisions.recall(id, changes)
  return was_reviewed and decisions.verdict(changes, sides, rest) or { decision = rest }
end

---@param proposal agentls.Proposal
---@param win? integer Review in this window, in place of the diff view.
function M.open(proposal, win)
  local shown = current and current.files[current.index].right
  if
    current
    and current.proposal.id == proposal.id
    and vim.deep_equal(current.proposal.changes, proposal.changes)
    and vim.fn.winbufnr(current.layout.win) == shown
  then
    return vim.api.nvim_set_current_win(current.layout.win)
  end
  M.close()
  local self = setmetatable({ proposal = proposal, files = {} }, Review)
  local first
  for index, sides in ipairs((decisions.recall(proposal.id, proposal.changes))) do
    self.files[index] = File.new(proposal.changes[index], sides)
    first = first or sides.left ~= sides.right and index
  end
  self.layout = win and layouts.in_place(win) or layouts.side_by_side()
  current = self
  local decorate_soon = async.batched(100, function()
    self:remember()
    self:decorate()
  end)
  local function close_if_left()
    local file = self.files[self.index]
    if current == self and vim.fn.winbufnr(self.layout.win) ~= file.right then
      M.close()
    end
  end
  for _, file in ipairs(self.files) do
    keys.bind(file.left, self:bindings())
    keys.bind(file.right, self:bindings())
    vim.api.nvim_create_autocmd({ "TextChanged", "TextChangedI" }, {
      buffer = file.right,
      callback = decorate_soon,
    })
    vim.api.nvim_create_autocmd("BufWinLeave", {
      buffer = file.right,
      callback = vim.schedule_wrap(close_if_left),
    })
  end
  self:show(first or 1)
end

return M
