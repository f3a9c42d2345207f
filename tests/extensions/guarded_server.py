"""The SDK's own authorization server and an MCP server behind it, on the port that is given."""

import secrets
import sys
import time

from mcp.server.auth import provider as auth
from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions, RevocationOptions
from mcp.server.mcpserver import MCPServer
from mcp.shared.auth import OAuthToken
from starlette.responses import JSONResponse

PORT = int(sys.argv[1])
BASE = f"http://127.0.0.1:{PORT}"


class Provider:
    def __init__(self):
        self.clients, self.codes, self.access, self.refresh = {}, {}, {}, {}
        self.refuses, self.refreshed = False, 0

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client_info):
        self.clients[client_info.client_id] = client_info

    async def authorize(self, client, params):
        code = secrets.token_urlsafe()
        self.codes[code] = auth.AuthorizationCode(
            **params.model_dump(exclude={"state", "scopes"}),
            code=code,
            scopes=[],
            client_id=client.client_id,
            expires_at=time.time() + 600,
        )
        outcome = {"error": "access_denied"} if self.refuses else {"code": code}
        return auth.construct_redirect_uri(str(params.redirect_uri), state=params.state, **outcome)

    async def load_authorization_code(self, client, authorization_code):
        return self.codes.pop(authorization_code, None)

    async def exchange_authorization_code(self, client, authorization_code):
        return self.issue(client)

    async def load_refresh_token(self, client, refresh_token):
        return self.refresh.get(refresh_token)

    async def exchange_refresh_token(self, client, refresh_token, scopes):
        del self.refresh[refresh_token.token]
        self.refreshed += 1
        return self.issue(client)

    async def load_access_token(self, token):
        return self.access.get(token)

    async def revoke_token(self, token):
        self.access.clear()
        self.refresh.clear()

    def issue(self, client):
        access, refresh = secrets.token_urlsafe(), secrets.token_urlsafe()
        owner = {"client_id": client.client_id, "scopes": []}
        self.access[access] = auth.AccessToken(token=access, resource=f"{BASE}/mcp", **owner)
        self.refresh[refresh] = auth.RefreshToken(token=refresh, **owner)
        return OAuthToken(access_token=access, refresh_token=refresh, expires_in=3600)


provider = Provider()
settings = AuthSettings(
    issuer_url=BASE,
    resource_server_url=f"{BASE}/mcp",
    client_registration_options=ClientRegistrationOptions(enabled=True),
    revocation_options=RevocationOptions(enabled=True),
)
server = MCPServer("guarded", auth_server_provider=provider, auth=settings)


@server.tool()
def whoami() -> str:
    return f"You came with {get_access_token().token}"


@server.custom_route("/test/{action}", methods=["GET"])
async def control(request):
    action = request.path_params["action"]
    provider.refuses = action == "refuse"
    if action == "expire":
        for token in provider.access.values():
            token.expires_at = 1
    if action == "revoke":
        await provider.revoke_token(None)
    return JSONResponse({"refreshed": provider.refreshed, "tokens": list(provider.access)})


server.run("streamable-http", host="127.0.0.1", port=PORT)
