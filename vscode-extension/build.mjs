import { cpSync, rmSync } from "node:fs";
import { build } from "esbuild";

const common = { bundle: true, minify: true, logLevel: "warning" };

rmSync("dist", { recursive: true, force: true });
await Promise.all([
  build({
    ...common,
    entryPoints: { extension: "src/extension.ts" },
    outdir: "dist",
    platform: "node",
    target: "node20",
    external: ["vscode"],
  }),
  build({
    ...common,
    entryPoints: [
      { in: "src/webview/main.tsx", out: "chat" },
      { in: "src/webview/styles/main.css", out: "chat" },
    ],
    outdir: "dist",
    target: "es2022",
    loader: { ".ttf": "file" },
  }),
]);

cpSync("../LICENSE", "LICENSE");
for (const name of ["profile", "config"]) {
  cpSync(`../protocol/${name}.schema.json`, `dist/${name}.schema.json`);
}

// The server's source travels along, so that "Install Server" installs the matching version.
const serverSource = [
  "pyproject.toml",
  "README.md",
  "LICENSE",
  "server/agentls",
  "protocol/agentls_protocol",
  "clients/python/agentls_client",
  "clients/fleet/agentls_fleet",
];
for (const path of serverSource) {
  const filter = (source) => !source.endsWith("__pycache__");
  cpSync(`../${path}`, `dist/server/${path}`, { recursive: true, filter });
}
