// At the root, so that it covers the tests' scripts as well as web/.
import { createRequire } from "node:module";

const require = createRequire(new URL("web/", import.meta.url));

export default [
  { ignores: ["build/", "**/node_modules/"] },
  ...require("typescript-eslint").configs.strict,
  {
    rules: {
      eqeqeq: "error",
      "max-len": ["error", 100],
      "prefer-const": "error",
      // Names come from the profiled program, and must never be parsed as markup.
      "no-restricted-properties": [
        "error",
        { property: "innerHTML" },
        { property: "outerHTML" },
        { property: "insertAdjacentHTML" },
      ],
    },
  },
];
