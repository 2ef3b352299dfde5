// A reporter for Mocha. It writes the part of Jest's JSON format that Cupper reads.
const { writeFileSync } = require("fs");
const { isWanted } = require("./node_reports.cjs");

const report = process.env.CUPPER_IN_RUNNER;

// Every file has loaded by now, so the hooks that one sets up for all are kept.
function keepWanted(suite) {
  suite.tests = suite.tests.filter((test) => !test.file || isWanted(test.file));
  suite.suites?.forEach(keepWanted);
}

module.exports = function (runner) {
  if (runner.suite.tests) keepWanted(runner.suite);
  const testResults = [];
  let cutShort = null;
  const record = (status) => (test, error) => {
    const failureMessages = error ? [String(error.stack || error.message || error)] : [];
    const name = test.file || test.parent?.file || "Mocha Tests";
    testResults.push({ name, status, assertionResults: [{ fullName: test.fullTitle(), status, failureMessages }] });
    // Mocha then leaves out the rest of that suite.
    if (/^"(before|after) each" hook/.test(test.title)) cutShort = `the failure of ${test.fullTitle()}`;
  };
  runner.on("pass", record("passed")).on("fail", record("failed")).on("pending", record("skipped"));
  runner.on("suite", (suite) => suite.bail?.(false)); // a suite can ask for it in its code
  runner.once("end", () => {
    if (runner._abort) cutShort = "an uncaught error";
    writeFileSync(report, JSON.stringify({ testResults, cutShort }));
  });
};
