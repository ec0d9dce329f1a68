import js from "@eslint/js";
import hooks from "eslint-plugin-react-hooks";
import { defineConfig } from "eslint/config";
import typescript from "typescript-eslint";

const noImports = (files, regex, rest) => ({
  files,
  rules: {
    "no-restricted-imports": ["error", { patterns: [{ regex, message: "What pages share lives outside pages/." }] }],
  },
  ...rest,
});

export default defineConfig(
  { ignores: ["dist", "test-results", "src/api/schema.d.ts"] },
  js.configs.recommended,
  typescript.configs.strict,
  {
    plugins: { "react-hooks": hooks },
    rules: {
      "react-hooks/rules-of-hooks": "error",
      "react-hooks/exhaustive-deps": "error",
      // Playwright reads the fixtures that a function needs from its first parameter, even if it needs none.
      "no-empty-pattern": ["error", { allowObjectPatternsAsParameters: true }],
      eqeqeq: ["error", "always", { null: "ignore" }],
      "no-restricted-syntax": [
        "error",
        { selector: "JSXAttribute[name.name='dangerouslySetInnerHTML']", message: "Recorded text stays text." },
        { selector: "MemberExpression[property.name='innerHTML']", message: "Recorded text stays text." },
      ],
    },
  },
  noImports(["src/**/*.{ts,tsx}"], "/pages/", { ignores: ["src/app/App.tsx"] }),
  noImports(["src/pages/*/*.{ts,tsx}"], "^\\.\\./\\w+/"),
);
