// The files in which Node's test runners leave their results for Cupper.
const { readFileSync, writeFileSync } = require("fs"); // taken now, as tests may mock the module
const path = require("path");

const order = JSON.parse(readFileSync(path.join(__dirname, "order.json"), "utf8"));
const MAX_REPORT_BYTES = 32 << 20; // a larger one may not be read

const wanted = new Set(order.files.map((file) => path.join(order.tree, file)));

// Cupper may ask for a folder too, as it does for a member of a workspace that did not load.
function isWanted(file) {
  return !wanted.size || wanted.has(file) || (file !== path.dirname(file) && isWanted(path.dirname(file)));
}

// It starts empty, so a run that never reports is seen to have begun. The names sort in the order of the runs.
function newReport(runner, content = "") {
  const time = String(process.hrtime.bigint()).padStart(20, "0");
  const member = process.env.CUPPER_MEMBER ? `-in-${process.env.CUPPER_MEMBER}` : "";
  const file = path.join(order.outputs, `${runner}-${time}-${process.pid}${member}`);
  writeFileSync(file, content);
  return file;
}

// Runners set their exit code in listeners of their own, so this must come after all of them.
function atVeryEnd(action) {
  const { emit, reallyExit } = process;
  process.emit = function (event, ...rest) {
    const result = emit.call(this, event, ...rest);
    if (event === "exit") action();
    return result;
  };
  // A listener that calls process.exit() never returns.
  process.reallyExit = function (code) {
    process.exitCode = code;
    action();
    return reallyExit.call(this, process.exitCode);
  };
}

// Once its failures are on record, a runner exits 0, so that whatever the command chains after it still runs.
function exitCleanlyAfter(report) {
  atVeryEnd(() => {
    try {
      const content = readFileSync(report);
      if (content.length > MAX_REPORT_BYTES) return;
      const results = JSON.parse(content).testResults.flatMap((file) => [file, ...file.assertionResults]);
      if (results.some((each) => each.status === "failed")) process.exitCode = 0;
    } catch {} // there is no report, so the exit code stands
  });
}

module.exports = { order, isWanted, newReport, atVeryEnd, exitCleanlyAfter };
