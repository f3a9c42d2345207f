-- Names the default model in the user's config.yaml, where every client finds it.

local async = require("agentls.async")
local config = require("agentls.config")
local connection = require("agentls.daemon.connection")
local ui = require("agentls.ui")

local M = {}

local PROVIDERS = {
  { "Anthropic", prefix = "anthropic:", key = "ANTHROPIC_API_KEY" },
  { "OpenAI", prefix = "openai:", key = "OPENAI_API_KEY" },
  { "Google", prefix = "google:", key = "GOOGLE_API_KEY" },
  { "OpenRouter", prefix = "openrouter:", key = "OPENROUTER_API_KEY" },
  { "DeepSeek", prefix = "deepseek:", key = "DEEPSEEK_API_KEY" },
  { "Ollama, on this machine", prefix = "ollama:" },
  { "Another, by its full name", prefix = "" },
}

---@param name string
---@return string?
local function variable(name)
  local value = connection.secrets[name] or config.get().env[name] or vim.env[name]
  return value ~= "" and value or nil
end

---@return string
local function config_file()
  local folder = variable("AGENTLS_HOME")
    or (variable("XDG_CONFIG_HOME") or "~/.config") .. "/agentls"
  return vim.fs.normalize(folder .. "/config.yaml", { expand_env = false })
end

--- Keeps the rest of the file as it is.
---@param model string
local function write_default(model)
  local path = config_file()
  local lines = vim.fn.filereadable(path) == 1 and vim.fn.readfile(path) or {}
  local at = #lines + 1
  for index, line in ipairs(lines) do
    at = line:find("^model%s*:") and index or at
  end
  lines[at] = "model: " .. vim.json.encode(model)
  vim.fn.mkdir(vim.fs.dirname(path), "p", "0o700")
  vim.fn.writefile(lines, path)
end

---@async
function M.choose()
  local provider = ui.select("Model provider", PROVIDERS, function(each)
    return each[1]
  end)
  local model = provider.prefix .. ui.input("Model name"):gsub("^" .. provider.prefix, "")
  if provider.key and not variable(provider.key) then
    local prompt = ("%s (kept until Neovim exits; export it to keep it): "):format(provider.key)
    local ok, key = pcall(vim.fn.inputsecret, prompt)
    if not ok then
      async.abort()
    end
    connection.secrets[provider.key] = vim.trim(key) ~= "" and vim.trim(key) or nil
  end
  write_default(model)
  -- A model that was chosen in the chat would outrank the new default.
  pcall(require("agentls.chat.conversation").configure, { model = vim.NIL })
  connection.restart()
  vim.cmd.redraw()
  if variable("AGENTLS_MODEL") then
    ui.warn("AGENTLS_MODEL is set, and outranks the model in config.yaml.")
  else
    ui.info("The default model is now " .. model)
  end
end

return M
