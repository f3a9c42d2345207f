import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import typescript from "typescript-eslint";

export default defineConfig({ ignores: ["dist", "src/protocol.gen.ts"] }, js.configs.recommended, {
  files: ["src/**/*.{ts,tsx}"],
  extends: [typescript.configs.recommendedTypeChecked],
  languageOptions: { parserOptions: { projectService: true } },
  rules: { eqeqeq: ["error", "smart"] },
});
