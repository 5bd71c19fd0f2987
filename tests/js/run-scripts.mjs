// Run the named scripts in turn, and print each one's exit code. One process, as imports are dear.

import { pathToFileURL } from "node:url";

const codes = {};
console.log = console.error;
for (const script of process.argv.slice(2).filter((word) => !word.startsWith("--"))) {
  console.error(script);
  process.exitCode = undefined;
  await import(pathToFileURL(script)).then(
    () => (codes[script] = process.exitCode),
    (error) => (codes[script] = error.stack),
  );
}
process.exitCode = 0;
process.stdout.write(JSON.stringify(codes));
