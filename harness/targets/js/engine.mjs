// Load the user's own LangGraph JS, and the packages that go with it, from their folder.

import { createRequire } from "node:module";
import { join } from "node:path";

const LANGGRAPH = "@langchain/langgraph";
const PACKAGES = [LANGGRAPH, "@langchain/core", "zod", "@sinonjs/fake-timers"];
const OLDEST = [1, 4];

/** The message is one line with the cause and the remedy. */
export class Unavailable extends Error {}

export function loadEngine(folder) {
  const require = createRequire(join(folder, "package.json"));
  const missing = PACKAGES.filter((name) => !isInstalled(require, name));
  if (missing.length) {
    throw new Unavailable(
      `the target 'langgraph-js' cannot find ${missing.join(", ")} from ${folder}; ` +
        `run there: npm install ${missing.join(" ")}`,
    );
  }
  const { version } = require(`${LANGGRAPH}/package.json`);
  const [major, minor] = version.split(".").map(Number);
  if ((major - OLDEST[0] || minor - OLDEST[1]) < 0) {
    throw new Unavailable(
      `the target 'langgraph-js' needs ${LANGGRAPH} ${OLDEST.join(".")} or later, and ${folder} ` +
        `has ${version}; run there: npm install ${LANGGRAPH}@latest`,
    );
  }
  stopTracing();
  try {
    return { version, ...modules(require) };
  } catch (error) {
    throw new Unavailable(
      `${LANGGRAPH} ${version} does not load (${String(error.message).split("\n")[0]}); ` +
        `run in ${folder}: npm install ${PACKAGES.join(" ")}`,
    );
  }
}

function isInstalled(require, name) {
  try {
    return Boolean(require.resolve(name));
  } catch (error) {
    return error.code !== "MODULE_NOT_FOUND";
  }
}

/** Thousands of made-up runs must not reach a user's tracing project. */
function stopTracing() {
  for (const name of Object.keys(process.env)) {
    if (/^LANG(SMITH|CHAIN)_/.test(name)) delete process.env[name];
  }
}

function modules(require) {
  // Under pnpm only LangGraph itself can see its checkpoint package.
  const checkpoint = createRequire(require.resolve(LANGGRAPH))(`${LANGGRAPH}-checkpoint`);
  return {
    lib: require(LANGGRAPH),
    InMemoryCache: checkpoint.InMemoryCache,
    ToolNode: require(`${LANGGRAPH}/prebuilt`).ToolNode,
    withLangGraph: require(`${LANGGRAPH}/zod`).withLangGraph,
    messages: require("@langchain/core/messages"),
    tool: require("@langchain/core/tools").tool,
    dispatchCustomEvent: require("@langchain/core/callbacks/dispatch").dispatchCustomEvent,
    z: require("zod").z,
    fakeTimers: require("@sinonjs/fake-timers"),
  };
}

/** Write to the state in the middle of an attempt: the adapter's one use of a private name. */
export function writeState(config, update) {
  config.configurable.__pregel_send(Object.entries(update));
}
