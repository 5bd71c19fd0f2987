// Run each named script as if it had a process of its own, and print how each ended, as JSON.
// They share this one, because importing the engine costs more than any of them.

const { readFileSync } = require("node:fs");
const { format } = require("node:util");

const { random } = Math;
const { log } = console;

function run(source) {
  const lines = [];
  return new Promise((end) => {
    const exit = (code) => end({ code, output: lines.join("\n") });
    Math.random = random;
    console.log = console.error = (...parts) => lines.push(format(...parts));
    process.removeAllListeners("uncaughtException").removeAllListeners("unhandledRejection");
    const stand = { env: process.env, on: (...args) => (process.on(...args), stand), exit };
    new Function("process", source)(stand);
  });
}

(async () => {
  const results = [];
  for (const file of process.argv.slice(2)) results.push(await run(readFileSync(file, "utf8")));
  console.log = log;
  process.stdout.write(JSON.stringify(results), () => process.exit(0));
})();
