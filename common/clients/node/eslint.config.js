"use strict";

const typescript = require("typescript-eslint");

module.exports = typescript.config(typescript.configs.recommendedTypeChecked, {
  languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: __dirname } },
  rules: { eqeqeq: "error" },
});
