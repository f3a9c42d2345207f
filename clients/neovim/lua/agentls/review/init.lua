-- Reviews proposed changes, one proposal at a time.

local File = require("agentls.review.file")
local async = require("agentls.async")
local format = require("agentls.format")
local hunks = require("agentls.review.hunks")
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

--- Leaves the proposal unanswered.
---@param id? string Only if this proposal is the one under review.
function M.close(id)
  local review = current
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

--- What the right sides now say.
---@return agentls.Verdict
function Review:verdict()
  local ids, amended, total, is_plain = {}, {}, 0, true
  for _, file in ipairs(self.files) do
    local change, now = file.change, file:text(file.right)
    local is_whole = now == (change.newText or "")
    local chosen = not is_whole and hunks.chosen(change, now)
    amended[change.path] = not (is_whole or chosen) and now or nil
    for _, hunk in ipairs(change.hunks) do
      ids[#ids + 1] = (not chosen or chosen[hunk.id]) and hunk.id or nil
    end
    total = total + #change.hunks
    is_plain = is_plain and change.kind ~= "move" and #change.hunks > 0
  end
  if #ids == 0 and not next(amended) and is_plain then
    return { decision = "deny" }
  end
  return {
    decision = "allow",
    hunks = #ids < total and ids or nil,
    amended = next(amended) and amended,
  }
end

--- The review stays open if the answer is not taken, so that no amendment is lost.
---@async
---@param verdict agentls.Verdict
function Review:answer(verdict)
  self.proposal.answer(verdict)
  M.close(self.proposal.id)
end

function Review:decorate()
  local file = self.files[self.index]
  if current ~= self or vim.fn.winbufnr(self.layout.win) ~= file.right then
    return
  end
  self.layout.decorate(file, file:blocks())
  local hints = keys.hints({
    { "accept", "accept" },
    { "refuse", "refuse" },
    { "accept_hunk", "keep hunk" },
    { "refuse_hunk", "drop hunk" },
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
---@param accept boolean
function Review:settle(accept)
  local file = self.files[self.index]
  local block = file:block_at(vim.api.nvim_get_current_buf(), vim.fn.line("."))
  file:settle(block or async.fail("The cursor is not on a hunk."), accept)
  self:decorate()
  if self:go_to_hunk(1, vim.fn.line(".") - 1) then
    return
  end
  for index, other in ipairs(self.files) do
    if #other:blocks() > 0 then
      return self:show(index)
    end
  end
  self:answer(self:verdict())
end

---@return agentls.Binding[]
function Review:bindings()
  local function bound(method, argument)
    return function()
      method(self, argument)
    end
  end
  local function accept()
    self:answer(self:verdict())
  end
  local function always()
    local choose = self.proposal.choose_scope or async.fail("This answer cannot be remembered.")
    local remember, verdict = choose(), self:verdict()
    verdict.remember = verdict.decision == "allow" and remember or nil
    self:answer(verdict)
  end
  local function comment()
    self:answer({ decision = "deny", reason = ui.input("Comment") })
  end
  local function turn(_, step)
    self:show(self.index + step)
  end
  return {
    { "accept", "Accept all that is not refused, as amended", accept },
    { "always", "Accept, and allow edits like it from now on", always },
    { "refuse", "Refuse it all", bound(self.answer, { decision = "deny" }) },
    { "comment", "Refuse it all, with a comment", comment },
    { "accept_hunk", "Accept this hunk", bound(self.settle, true) },
    { "refuse_hunk", "Refuse this hunk; `u` brings it back", bound(self.settle, false) },
    { "next_hunk", "Next hunk", bound(self.go_to_hunk, 1) },
    { "previous_hunk", "Previous hunk", bound(self.go_to_hunk, -1) },
    { "next_file", "Next file", bound(turn, 1) },
    { "previous_file", "Previous file", bound(turn, -1) },
    { "close", "Decide later", M.close },
  }
end

---@param proposal agentls.Proposal
---@param win? integer Review in this window, in place of the diff view.
function M.open(proposal, win)
  local shown = current and current.files[current.index].right
  if
    current
    and current.proposal.id == proposal.id
    and vim.fn.winbufnr(current.layout.win) == shown
  then
    return vim.api.nvim_set_current_win(current.layout.win)
  elseif current and current:verdict().amended then
    local name = format.one_line(current.files[1].change.path)
    async.fail(("First answer or close the review of %s, which you have amended."):format(name))
  end
  M.close()
  local self =
    setmetatable({ proposal = proposal, files = vim.tbl_map(File.new, proposal.changes) }, Review)
  self.layout = win and layouts.in_place(win) or layouts.side_by_side()
  current = self
  local decorate_soon = async.batched(100, function()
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
  self:show(1)
end

return M
