-- The model, effort, limits and other options of the chat's agent.

local async = require("agentls.async")
local connection = require("agentls.daemon.connection")
local conversation = require("agentls.chat.conversation")
local modes = require("agentls.chat.modes")
local ui = require("agentls.ui")

local M = {}

local DEFAULT, ANOTHER = "default", "another…"
local EFFORTS = { DEFAULT, "none", "minimal", "low", "medium", "high", "xhigh" }
local CAPS = { "tokens", "cost", "requests", "toolCalls", "seconds" }
local LISTS = { tools = true, features = true }
local OPTIONS = {
  "drain",
  "extraInstructions",
  "fallbackModel",
  "features",
  "instructions",
  "modelSettings",
  "tools",
}

---@param wanted string
---@param names string[]
---@param what string
---@return string
local function one_of(wanted, names, what)
  return vim.iter(names):find(function(name)
    return name:lower() == wanted:lower()
  end) or async.fail(("%s is one of: %s."):format(what, table.concat(names, ", ")))
end

---@async
---@param name string
---@param value any
local function set(name, value)
  conversation.configure({ [name] = value == DEFAULT and vim.NIL or value })
end

local function show_options()
  local rows = {}
  for name, value in vim.spairs(conversation.options) do
    table.insert(rows, { { ("%-19s"):format(name), "Key" }, { vim.json.encode(value) } })
  end
  require("agentls.ui.float").open(
    "Options",
    #rows > 0 and rows or { "All are as the profile has them." }
  )
end

---@return string[]
local function limit_names()
  local names = {}
  for _, cap in ipairs(CAPS) do
    vim.list_extend(names, { "turn." .. cap, "agent." .. cap })
  end
  return vim.fn.sort(names)
end

---@async
---@param call agentls.Call
local function limit(call)
  local given, amount = call.text:match("^([^%s=]*)[%s=]*(.*)$")
  local name = given == "" and ui.select("Limit", limit_names())
    or one_of(given, limit_names(), "A limit")
  amount = ui.given_or_input(amount, name)
  local number = tonumber((amount:gsub("^%$", "")))
  if amount ~= DEFAULT and not (number and number >= 0 and number < math.huge) then
    async.fail(("%s takes a number from 0, or `%s`."):format(name, DEFAULT))
  end
  local scope, cap = name:match("(.*)%.(.*)")
  local limits = vim.deepcopy(conversation.options.limits or {})
  limits[scope] = limits[scope] or vim.empty_dict()
  limits[scope][cap] = number
  limits[scope] = next(limits[scope]) and limits[scope] or vim.empty_dict()
  if not number then -- Limits are merged, so one goes only with all the others.
    set("limits", DEFAULT)
  end
  set("limits", limits)
end

---@async
---@param call agentls.Call
local function option(call)
  if call.text == "" then
    return show_options()
  end
  local given, text = call.text:match("^([^%s=]*)[%s=]*(.*)$")
  local name = one_of(given, OPTIONS, "An option")
  ---@type boolean, any
  local ok, value = true, ui.given_or_input(text, name)
  if value ~= DEFAULT and LISTS[name] then
    value = vim.split(value, "[%s,]+", { trimempty = true })
  elseif value ~= DEFAULT and name == "modelSettings" then
    ok, value = pcall(vim.json.decode, value)
  end
  set(name, ok and value or async.fail('modelSettings is JSON, such as {"temperature": 0}.'))
end

---@async
---@param call { text: string }
local function add_dir(call)
  local name = ui.given_or_input(call.text, "Folder")
  if name == DEFAULT then
    return set("addDirs", DEFAULT)
  end
  local path = vim.fn.fnamemodify(vim.fs.normalize(name), ":p")
  if vim.fn.isdirectory(path) == 0 then
    async.fail(("%s is not a folder."):format(name))
  end
  local earlier = conversation.options.addDirs
  local folders = type(earlier) == "table" and vim.list_slice(earlier) or {}
  set("addDirs", vim.list_extend(folders, { vim.uri_from_fname(path) }))
end

---@async
---@param call agentls.Call
local function mode(call)
  local chosen = call.text ~= "" and one_of(call.text, modes.ALL, "A mode")
    or ui.select("Mode", modes.ALL, function(each)
      return each .. ": " .. modes.DESCRIPTIONS[each]
    end)
  if not conversation.mode() then
    if not conversation.agent_id then
      async.fail("This profile is read-only. Choose another with :Agent new")
    end
    ui.confirm("This conversation is read-only", "Allow changes in the workspace")
    conversation.call("agent/configure", { policy = "workspace_only" })
  end
  conversation.set_mode(chosen)
end

---@type table<string, agentls.Subcommand>
M.commands = {
  mode = { run = mode, complete = modes.ALL },
  model = {
    run = function(call)
      local model = call.text
      if model == "" then
        local offered = connection.call("model/list", { workspace = connection.workspace() })
        if #offered.problems > 0 then
          ui.warn(table.concat(offered.problems, "\n"))
        end
        local models = vim.tbl_map(function(each)
          return each.name
        end, offered.models)
        model = ui.select("Model", vim.list_extend(models, { DEFAULT, ANOTHER }))
      end
      set("model", model == ANOTHER and ui.input("Model, as provider:name") or model)
    end,
    complete = function()
      return {
        DEFAULT,
        unpack(vim.tbl_get(conversation.project() or {}, "profiles", "models") or {}),
      }
    end,
  },
  effort = {
    run = function(call)
      set(
        "effort",
        call.text == "" and ui.select("Effort", EFFORTS) or one_of(call.text, EFFORTS, "Effort")
      )
    end,
    complete = EFFORTS,
  },
  ["add-dir"] = {
    run = add_dir,
    complete = function(lead)
      return vim.fn.getcompletion(lead, "dir")
    end,
  },
  limit = { run = limit, complete = limit_names },
  option = { run = option, complete = OPTIONS },
}

return M
