// A Node that is started before its job, with this file as its program. It loads what it can, waits
// for the request (worker/cell/confinement/protocol.h), and turns into the Node that the launcher
// would have started for it. All of that is synchronous, so the event loop has not yet turned.
"use strict";

const fs = require("fs");
const path = require("path");
const v8 = require("v8");
const vm = require("vm");
const { readPackageScope } = require("internal/modules/package_json_reader");
const timing = require("internal/perf/utils");
const { rehearse } = require("./rehearsal.cjs");

const CONTROL = 3;
const PARKED = "P";
const MAX_REQUEST = 128 * 1024;

/** Loading leaves a collection due, which would otherwise be most of a short run. */
function collectGarbage() {
  v8.setFlagsFromString("--expose-gc");
  const gc = vm.runInNewContext("gc");
  v8.setFlagsFromString("--no-expose-gc");
  gc();
}

/** @returns {string[]} */
function awaitRequest() {
  const request = Buffer.allocUnsafeSlow(MAX_REQUEST);
  fs.writeSync(CONTROL, PARKED);
  const size = fs.readSync(CONTROL, request);
  if (!size) process.exit(0);
  fs.closeSync(CONTROL);
  return request.toString("utf8", 0, size - 1).split("\0");
}

/** Returns a function that has the clocks of the process count from when it is called. */
function prepareClocks() {
  const { now, getTimeOriginTimestamp } = timing;
  const realUptime = process.uptime;
  let waitedMs = 0;
  timing.now = () => now() - waitedMs;
  timing.getTimeOriginTimestamp = () => getTimeOriginTimestamp() + waitedMs;
  process.uptime = function uptime() {
    return realUptime() - waitedMs / 1000;
  };
  return () => (waitedMs = now());
}

/** The request is that of a plain cell: variables, the launcher, the program and its arguments. */
function become(words) {
  process.env.PWD = "/sandbox";
  while (words[0].includes("=")) {
    const variable = words.shift();
    const end = variable.indexOf("=");
    process.env[variable.slice(0, end)] = variable.slice(end + 1);
  }
  process.chdir(process.env.PWD);
  process.argv.splice(1, Infinity, path.resolve(words[1]), ...words.slice(2));
  // A new Node has read the start folder's package.json by now, and never reads it again.
  readPackageScope(path.join(process.cwd(), path.sep));
}

/** @returns {string} the program's path */
function awaitProgram() {
  const startClocks = prepareClocks();
  rehearse();
  collectGarbage();
  const words = awaitRequest();
  startClocks();
  become(words);
  return process.argv[1];
}

module.exports = { awaitProgram };
