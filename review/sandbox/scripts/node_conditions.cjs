// Loaded into every node process of the test command. It notes their variables, and lets no known runner start.
const { existsSync, writeFileSync } = require("fs");

const runner = /[\\/]_?(jest|vitest|mocha)(\.[cm]?js)?$/.exec(process.argv[1] || "");
const isInTests = runner || process.env.NODE_TEST_CONTEXT;
const file = `${process.env.CUPPER_OUTPUTS}/${isInTests ? "in-tests" : "in-last-program"}`;
const variables = { ...(runner && runner[1] !== "mocha" && { NODE_ENV: "test" }), ...process.env }; // as they would set it

if (!isInTests || !existsSync(file)) writeFileSync(file, Object.entries(variables).map((pair) => pair.join("=")).join("\0"));
if (isInTests) process.exit(0);
