import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["**/target/"] },
  js.configs.recommended,
  { files: ["e2e/**"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
  { files: ["style/**"], languageOptions: { sourceType: "script", globals: { ...globals.browser, Plotly: "readonly" } } },
];
