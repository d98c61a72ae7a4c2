#!/usr/bin/env node
// Presents the WebAssembly compiler from npm to forge as if it were the native solc program.
const fs = require("node:fs");
const solc = require("solc");

if (process.argv.includes("--version")) {
  console.log(`Version: ${solc.version().replace(".Emscripten.clang", "")}`);
} else {
  process.stdout.write(solc.compile(fs.readFileSync(0, "utf8")));
}
