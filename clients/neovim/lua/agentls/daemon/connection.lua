-- The daemon's methods, over a built-in LSP client that may be replaced at any time.

local async = require("agentls.async")
local config = require("agentls.config")
local project = require("agentls.project")
local server = require("agentls.setup.server")

local M = {}

local STEADY_MS = 30000
local MAX_BUFFER_BYTES = 8 * 2 ^ 20

---@type "off"|"missing"|"starting"|"ready"|"failed"
M.state = "off"
---@type string? Why the state is "missing" or "failed".
M.problem = nil
---@type string[]
M.roots = {}

---@type vim.lsp.Client?
local client
---@type table<string, function[]>
local listeners = {}
---@type table<function, true> Each ends a request that still waits.
local waiting = {}
---@type function[]
local when_started = {}

--- Listens to a notification, or to an event of the plugin: "ready", after which all that was
--- fetched is stale; "lost"; "changed", when views should be drawn again; and the chat's own.
---@param name string
---@param listener fun(params: any)
function M.on(name, listener)
  listeners[name] = listeners[name] or {}
  table.insert(listeners[name], listener)
end

---@param name string
---@param params? any
function M.emit(name, params)
  for _, listener in ipairs(listeners[name] or {}) do
    listener(params)
  end
end

---@param state "off"|"missing"|"starting"|"ready"|"failed"
---@param problem? string
local function set_state(state, problem)
  M.state, M.problem = state, problem
  if state == "ready" then
    M.emit("ready")
  elseif state ~= "starting" then
    M.emit("lost")
  end
  while state ~= "starting" and #when_started > 0 do
    table.remove(when_started, 1)()
  end
  M.emit("changed")
end

--- The innermost open folder that holds `path`.
---@param path string
---@return string?
function M.root_of(path)
  return vim.iter(M.roots):fold(nil, function(best, root)
    return vim.fs.relpath(root, path) and #root > #(best or "") and root or best
  end)
end

---@param buf integer
local function attach(buf)
  local file = project.file_of(buf)
  if client and file and vim.api.nvim_buf_is_loaded(buf) and M.root_of(file) then
    if vim.api.nvim_buf_get_offset(buf, vim.api.nvim_buf_line_count(buf)) <= MAX_BUFFER_BYTES then
      vim.lsp.buf_attach_client(buf, client.id)
    end
  end
end

local function watch_buffers()
  local group = vim.api.nvim_create_augroup("agentls.attach", {})
  vim.api.nvim_create_autocmd({ "BufReadPost", "BufNewFile", "BufFilePost", "BufWritePost" }, {
    group = group,
    callback = function(event)
      vim.schedule(function()
        attach(event.buf)
      end)
    end,
  })
  -- Otherwise the daemon would go on taking this text for the file of the old name.
  vim.api.nvim_create_autocmd("BufFilePre", {
    group = group,
    callback = function(event)
      if client and vim.lsp.buf_is_attached(event.buf, client.id) then
        vim.lsp.buf_detach_client(event.buf, client.id)
      end
    end,
  })
  vim.tbl_map(attach, vim.api.nvim_list_bufs())
end

---@param root string
---@return lsp.WorkspaceFolder
local function folder(root)
  return { uri = vim.uri_from_fname(root), name = root }
end

---@return table<string, lsp.Handler>
local function handlers()
  local edits, navigation = require("agentls.editor.edits"), require("agentls.editor.navigation")
  local all = {
    ["workspace/applyEdit"] = edits.apply,
    ["editor/save"] = edits.save,
    ["editor/definition"] = navigation.definition,
    ["editor/references"] = navigation.references,
    ["window/showMessage"] = function(_, params)
      require("agentls.ui")[params.type <= 2 and "warn" or "info"](params.message)
    end,
    ["connection/restored"] = function()
      set_state("ready")
    end,
  }
  for _, name in ipairs({ "agent", "approval", "trigger", "finding", "profile" }) do
    all[name .. "/changed"] = function(_, params)
      M.emit(name .. "/changed", params)
    end
  end
  all["agent/event"] = function(_, params)
    M.emit("agent/event", params)
  end
  return all
end

local function drop_client()
  client = nil
  for give_up in pairs(vim.tbl_extend("force", {}, waiting)) do
    give_up({ data = { kind = "disconnected", message = "The connection was closed." } })
  end
end

local function launch()
  local settings, problems = config.get()
  vim.tbl_map(require("agentls.ui").warn, problems)
  local cmd, why_not = server.command()
  if not cmd then
    return set_state("missing", why_not)
  end
  require("agentls.daemon.state")
  require("agentls.editor.diagnostics")
  require("agentls.ui.microphone")
  set_state("starting")
  local started_at = vim.uv.now()
  local id = vim.lsp.start({
    name = "agentls",
    cmd = cmd,
    cmd_env = next(settings.env) and settings.env or nil,
    root_dir = M.roots[1],
    workspace_folders = vim.tbl_map(folder, M.roots),
    capabilities = {
      experimental = { agentls = true },
      workspace = { workspaceEdit = { documentChanges = true } },
      -- Progress would carry a model's text into statuslines, and a shown file its modelines.
      window = { workDoneProgress = false, showDocument = { support = false } },
    },
    init_options = {
      save = true,
      navigation = true,
      diagnostics = settings.diagnostics,
      triggers = settings.triggers,
    },
    -- Incremental changes go wrong at the end of a file that has no final newline.
    flags = { allow_incremental_sync = false },
    handlers = handlers(),
    commands = {
      ["agentls.finding.explain"] = function(command)
        local target = command.arguments[1] --[[@as {id: string}]]
        async.run(require("agentls.commands.findings").explain, target.id)
      end,
    },
    on_init = vim.schedule_wrap(function(started)
      if started == client then
        watch_buffers()
        set_state("ready")
      end
    end),
    -- `agentls serve` outlasts the daemon by itself. This is for its own end.
    on_exit = vim.schedule_wrap(function(code, signal, id)
      if not client or client.id ~= id or vim.v.exiting ~= vim.NIL then
        return
      end
      drop_client()
      if M.state == "ready" and code == 0 and (signal == 0 or signal == 15) then
        set_state("off")
      elseif vim.uv.now() - started_at > STEADY_MS then
        launch()
      else
        set_state("failed", "The server stopped soon after its start. See :checkhealth agentls")
      end
    end),
  }, {
    attach = false,
    reuse_client = function()
      return false
    end,
  })
  client = id and vim.lsp.get_client_by_id(id)
  if not client then
    set_state("failed", ("%s could not be started."):format(cmd[1]))
  end
end

--- Makes sure that the server runs, and serves this folder.
---@param root string
function M.open(root)
  local is_new = not vim.list_contains(M.roots, root)
  if is_new then
    table.insert(M.roots, root)
  end
  if not client then
    return launch()
  elseif not is_new then
    return
  end
  local function announce()
    if client then
      table.insert(client.workspace_folders, folder(root))
      local event = { added = { folder(root) }, removed = {} }
      client:notify("workspace/didChangeWorkspaceFolders", { event = event })
      watch_buffers()
      M.emit("ready")
    end
  end
  if M.state == "starting" then
    table.insert(when_started, announce)
  else
    announce()
  end
end

--- Only once: a server that failed or was stopped stays off, and a file of another project
--- does not open that project to the agents.
---@param root string
function M.autostart(root)
  if #M.roots == 0 then
    M.open(root)
  end
end

--- The folder for a new agent, as a URI.
---@param root? string
---@return string
function M.workspace(root)
  root = root or project.root()
  M.open(root)
  return vim.uri_from_fname(root)
end

--- Turns live in the daemon, so they go on meanwhile.
function M.restart()
  local old = client
  drop_client()
  if old then
    old:stop()
  end
  M.open(M.roots[1] or project.root())
end

--- Raises an `agentls.ErrorInfo` if the daemon refuses.
---@async
---@param method agentls.Method
---@param params? table
---@return any
function M.call(method, params)
  if not client then
    M.open(M.roots[1] or project.root())
  end
  if M.state == "starting" then
    async.wait(function(done)
      table.insert(when_started, done)
    end)
  end
  local finish
  local problem, result = async.wait(function(done)
    finish, waiting[done] = done, true
    local body = params and next(params) and params or vim.empty_dict()
    ---@diagnostic disable-next-line: param-type-mismatch
    if not (client and client:request(method, body, done)) then
      done({ message = M.problem or "The server is not running." })
    end
  end)
  waiting[finish] = nil
  if problem then
    error(problem.data or { kind = "disconnected", message = problem.message })
  end
  return result
end

---@param method string
---@param params table
function M.notify(method, params)
  if client and M.state == "ready" then
    ---@diagnostic disable-next-line: param-type-mismatch
    client:notify(method, params)
  end
end

---@return integer?
function M.client_id()
  return client and client.id
end

return M
