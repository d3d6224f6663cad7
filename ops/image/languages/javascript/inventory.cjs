// Prints the language's entry for image.json. Fails if a library does not load.
"use strict";

const libraries = {};
for (const name of Object.keys(require("/usr/local/lib/node/package.json").dependencies)) {
  require(name);
  libraries[name] = require(`/node_modules/${name}/package.json`).version;
}
console.log(JSON.stringify({ version: process.versions.node, libraries }));
