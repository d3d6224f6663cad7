// ops/lint installs the packages of ops/eslint under build/eslint, and runs them with this file.
"use strict";

const tool = require("module").createRequire(`${__dirname}/build/eslint/`);

module.exports = [
  tool("@eslint/js").configs.recommended,
  {
    languageOptions: { ecmaVersion: 2022, globals: tool("globals").node },
    rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" },
  },
  {
    files: ["ops/command/dashboard/web/*.js"],
    languageOptions: { sourceType: "module", globals: tool("globals").browser },
    rules: {
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({
          property,
          message: "Text from jobs must stay text: build elements with dom.js.",
        })),
      ],
    },
  },
];
