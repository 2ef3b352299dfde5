// A reporter for Mocha. It writes the part of Jest's JSON format that Cupper reads.
const { writeFileSync } = require("fs");

const report = process.env.CUPPER_IN_RUNNER;

module.exports = function (runner) {
  const testResults = [];
  let cutShort = null;
  const record = (status) => (test, error) => {
    const failureMessages = error ? [String(error.stack || error.message || error)] : [];
    const name = test.fullTitle().slice(0, -test.title.length).trim() || "Mocha Tests";
    testResults.push({ name, status, assertionResults: [{ fullName: test.title, status, failureMessages }] });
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
