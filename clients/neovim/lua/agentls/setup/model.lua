-- Asks for a provider, a key and a model. The daemon tries them, and saves them for every client.

local async = require("agentls.async")
local connection = require("agentls.daemon.connection")
local ui = require("agentls.ui")

local M = {}

local ANOTHER = "Another, by its name"
local WELL_KNOWN = 8

---@async
---@return agentls.ProviderChoice
local function pick_provider()
  local all = connection.call("setup/providers").providers
  local function label(each)
    return each.label
  end
  local first = vim.list_slice(all, 1, WELL_KNOWN)
  table.insert(first, { label = "More providers" })
  local picked = ui.select("Model provider", first, label)
  return picked.provider and picked
    or ui.select("Model provider", vim.list_slice(all, WELL_KNOWN + 1), label)
end

---@async
---@param provider agentls.ProviderChoice
---@return string
local function ask_key(provider)
  local optional = provider.key == "optional"
  local prompt = optional and "Key (empty for none, or yours as set): " or "Key: "
  local ok, key = pcall(vim.fn.inputsecret, prompt)
  vim.cmd.redraw()
  return ok and (optional or vim.trim(key) ~= "") and key or async.abort()
end

---@async
---@param login table
---@return string
local function pick_model(login)
  local offered = connection.call("setup/models", login)
  if offered.problem then
    ui.confirm(offered.problem, "Go on, and type the model's name")
  end
  local picked = #offered.models > 0 and ui.select("Model", { ANOTHER, unpack(offered.models) })
  return picked ~= ANOTHER and picked or ui.input("Model name")
end

---@async
function M.choose()
  local provider = pick_provider()
  local wish = { provider = provider.provider }
  wish.url = provider.needsUrl and ui.input("Base URL") or nil
  wish.key = provider.key ~= "none" and ask_key(provider) or nil
  wish.model = pick_model(wish)
  vim.cmd.redraw()
  ui.info("Trying it with one small request")
  local ok, saved = pcall(connection.call, "setup/save", wish)
  if not ok then
    if saved.kind ~= "provider_error" then
      error(saved)
    end
    ui.confirm(saved.message, "Save it all the same")
    saved = connection.call("setup/save", vim.tbl_extend("force", wish, { check = false }))
  end
  -- A model that was chosen in the chat would outrank the new default.
  pcall(require("agentls.chat.conversation").configure, { model = vim.NIL })
  ui.info(saved.summary)
  vim.iter(saved.warnings):each(ui.warn)
end

return M
