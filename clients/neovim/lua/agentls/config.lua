---@class agentls.Settings
---@field cmd? string[] Starts the server.
---@field env? table<string, string> Further environment variables for the server.
---@field autostart? boolean|"project" With "project", only where there is an `.agentls` folder.
---@field profile? string Of a new agent; by default that of config.yaml, or else `code`.
---@field triggers? boolean Run triggers while this editor is attached.
---@field diagnostics? boolean Let agents see the editor's diagnostics.
---@field position? "left"|"right" Of the chat.
---@field width? number Of the chat: columns, or below 1 a share of the screen.
---@field keys? table<string, string|false> By action, the key in the plugin's own buffers.

local M = {}

local DEFAULTS = {
  env = {},
  autostart = "project",
  triggers = true,
  diagnostics = true,
  position = "right",
  width = 0.4,
  keys = {},
}

---@param kind type
---@return fun(value: any): boolean
local function is(kind)
  return function(value)
    return type(value) == kind
  end
end

---@param value any
---@param accepts fun(item: any): boolean
---@return boolean
local function all(value, accepts)
  return type(value) == "table" and vim.iter(vim.tbl_values(value)):all(accepts)
end

---@type table<string, [string, fun(value: any): boolean]>
local RULES = {
  cmd = {
    "a list of strings",
    function(value)
      return all(value, is("string")) and #value > 0
    end,
  },
  env = {
    "a table of strings",
    function(value)
      return all(value, is("string"))
    end,
  },
  autostart = {
    'true, false or "project"',
    function(value)
      return type(value) == "boolean" or value == "project"
    end,
  },
  profile = { "a string", is("string") },
  triggers = { "true or false", is("boolean") },
  diagnostics = { "true or false", is("boolean") },
  position = {
    '"left" or "right"',
    function(value)
      return value == "left" or value == "right"
    end,
  },
  width = {
    "a number above 0",
    function(value)
      return type(value) == "number" and value > 0
    end,
  },
  keys = {
    "a table of strings or false",
    function(value)
      return all(value, function(key)
        return key == false or type(key) == "string" and key ~= ""
      end)
    end,
  },
}

--- A faulty setting keeps its default, and is named in the second result.
---@return agentls.Settings, string[]
function M.get()
  local settings, problems, given = vim.deepcopy(DEFAULTS), {}, vim.g.agentls or {}
  if type(given) ~= "table" then
    return settings, { "vim.g.agentls must be a table." }
  end
  for name, value in pairs(given) do
    local rule = RULES[name]
    if not rule then
      table.insert(problems, ("There is no setting `%s`."):format(name))
    elseif rule[2](value) then
      settings[name] = value
    else
      table.insert(problems, ("The setting `%s` must be %s."):format(name, rule[1]))
    end
  end
  return settings, problems
end

return M
