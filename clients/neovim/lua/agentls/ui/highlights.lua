local LINKS = {
  AgentlsUser = "Function",
  AgentlsAgent = "String",
  AgentlsTitle = "Title",
  AgentlsMuted = "Comment",
  AgentlsKey = "Special",
  AgentlsPath = "Directory",
  AgentlsOk = "DiagnosticOk",
  AgentlsBusy = "DiagnosticInfo",
  AgentlsWarning = "DiagnosticWarn",
  AgentlsError = "DiagnosticError",
  AgentlsAdded = "Added",
  AgentlsRemoved = "Removed",
  AgentlsAddedLine = "DiffAdd",
  AgentlsRemovedLine = "DiffDelete",
  AgentlsPrompt = "CursorLine",
  AgentlsEditing = "Visual",
}

for name, link in pairs(LINKS) do
  vim.api.nvim_set_hl(0, name, { link = link, default = true })
end
