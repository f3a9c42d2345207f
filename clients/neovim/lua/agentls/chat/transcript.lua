-- Folds an agent's events into the items of a chat.

local format = require("agentls.format")

local MAX_LIVE_OUTPUT = 32 * 1024

---@class agentls.Item
---@field kind "prompt"|"text"|"reasoning"|"call"|"message"|"note"|"findings"|"mail"|"end"
---@field event table The one that made it.
---@field turn? table The `turn.started` of its turn.
---@field parts? string[] Of text and reasoning.
---@field open? boolean No `request.ended` has closed it, so a retry makes it void.
---@field void? boolean
---@field live? string A running call's output.
---@field result? table A call's `tool.ended`.
---@field waiting? string The approval that holds a call.
---@field note? agentls.Chunk
---@field change? agentls.NetChange At a turn's end, what it did to files.
---@field answered? boolean Of mail that asks for a reply.
---@field flipped? boolean The user folded or unfolded it.
---@field stale boolean It must be drawn again.
---@field rows? agentls.Row[] As last drawn.
---@field markdown? boolean Its rows are parsed as such.

---@class agentls.Transcript
---@field items agentls.Item[]
---@field turn? table The latest `turn.started`.
---@field ending? agentls.Item The end of the latest turn.
---@field outdated table<agentls.Item, true> Ends of turns whose `change` is to be asked for.
---@field may_write? boolean The latest turn did more than read.
local Transcript = {}
Transcript.__index = Transcript

---@return agentls.Transcript
function Transcript.new()
  return setmetatable({ items = {}, outdated = {} }, Transcript)
end

---@param kind string
---@param event table
---@param fields? table
---@return agentls.Item
function Transcript:add(kind, event, fields)
  local item = fields or {}
  item.kind, item.event, item.turn, item.stale = kind, event, self.turn, true
  table.insert(self.items, item)
  return item
end

--- Sets fields of the latest item that matches; with `every`, of all that do.
---@param matches fun(item: agentls.Item): any
---@param change fun(item: agentls.Item)
---@param every? boolean
---@return boolean? found
function Transcript:update(matches, change, every)
  for index = #self.items, 1, -1 do
    local item = self.items[index]
    if matches(item) then
      change(item)
      item.stale = true
      if not every then
        return true
      end
    end
  end
end

---@param event table
---@param change fun(item: agentls.Item)
---@return boolean? found
function Transcript:update_call(event, change)
  return self:update(function(item)
    return item.kind == "call" and item.event.callId == event.callId and not item.result
  end, change)
end

---@param void boolean
function Transcript:close_prose(void)
  self:update(function(item)
    return item.open
  end, function(item)
    item.open, item.void = false, void
  end, true)
end

--- The next retry, or the failure, says the same again.
function Transcript:void_retry()
  local last = vim.iter(self.items):rfind(function(item)
    return not item.void
  end)
  if last and last.event.type == "request.retry" then
    last.void, last.stale = true, true
  end
end

---@param kind "text"|"reasoning"
---@param event table
function Transcript:extend(kind, event)
  local last = self.items[#self.items]
  if not (last and last.open and last.kind == kind) then
    last = self:add(kind, event, { parts = {}, open = true })
  end
  table.insert(last.parts, event.text)
  last.stale = true
end

---@param event table
---@param text string
---@param group? string
function Transcript:note(event, text, group)
  self:add("note", event, { note = { text, group or "Muted" } })
end

---@param turn_id? string
function Transcript:outdate_change(turn_id)
  self:update(function(item)
    return item.kind == "end" and item.event.turnId == turn_id
  end, function(ending)
    self.outdated[ending] = true
  end)
end

---@type table<string, fun(self: agentls.Transcript, event: table)>
local HANDLERS = {
  ["turn.started"] = function(self, event)
    self.turn, self.ending, self.may_write = event, nil, false
    self:add("prompt", event)
  end,
  ["turn.resumed"] = function(self)
    self.ending = nil
    self:close_prose(true)
  end,
  ["turn.ended"] = function(self, event)
    self:close_prose(false)
    if event.error then
      self:void_retry()
    end
    self.ending = self:add("end", event)
    self.outdated[self.ending] = self.may_write or nil
  end,
  ["text.delta"] = function(self, event)
    self:extend("text", event)
  end,
  ["reasoning.delta"] = function(self, event)
    self:extend("reasoning", event)
  end,
  ["request.ended"] = function(self)
    self:close_prose(false)
  end,
  ["request.retry"] = function(self, event)
    self:close_prose(true)
    self:void_retry()
    local wait = format.count(math.ceil(event.delay), "second")
    self:note(
      event,
      ("%s Asking %s in %s."):format(event.error.message, event.model, wait),
      "Warning"
    )
  end,
  ["tool.started"] = function(self, event)
    self.may_write = self.may_write or event.kind ~= "read"
    -- A call that is planned again after a restart keeps its row.
    local known = self:update_call(event, function(call)
      call.event = event
    end)
    if not known then
      self:add("call", event, { live = "" })
    end
  end,
  ["tool.output"] = function(self, event)
    self:update_call(event, function(call)
      call.live = (call.live .. event.text):sub(-MAX_LIVE_OUTPUT)
    end)
  end,
  ["tool.ended"] = function(self, event)
    self:update_call(event, function(call)
      call.result, call.live, call.waiting = event, "", nil
    end)
  end,
  ["approval.requested"] = function(self, event)
    self:update_call(event, function(call)
      call.waiting = event.approvalId
    end)
  end,
  ["approval.resolved"] = function(self, event)
    self:update(function(item)
      return item.waiting == event.approvalId
    end, function(call)
      call.waiting = nil
    end)
  end,
  ["message.added"] = function(self, event)
    self:add("message", event)
  end,
  ["notice"] = function(self, event)
    self:note(event, event.message, event.level == "warning" and "Warning" or nil)
  end,
  ["history.compacted"] = function(self, event)
    local before, after = format.amount(event.tokensBefore), format.amount(event.tokensAfter)
    local what = event.cleared and "Cleared old output," or "Compacted"
    self:note(event, ("%s from %s to %s tokens"):format(what, before, after))
  end,
  ["files.reverted"] = function(self, event)
    self:outdate_change(event.revertedTurnId)
  end,
  ["findings.reported"] = function(self, event)
    self:add("findings", event)
  end,
  ["child.started"] = function(self, event)
    self:note(event, "↳ Started " .. event.name, "Path")
  end,
  ["agent.transferred"] = function(self, event)
    self:note(event, ("%s handed over to %s"):format(event.source, event.target))
  end,
  ["mail.sent"] = function(self, event)
    self:update(function(item)
      return item.kind == "mail" and item.event.mail.mailId == event.mail.replyTo
    end, function(mail)
      mail.answered = true
    end)
    self:add("mail", event)
  end,
}

---@param event table
function Transcript:apply(event)
  local handler = HANDLERS[event.type]
  if handler then
    handler(self, event)
  end
end

return Transcript
