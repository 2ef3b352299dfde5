// Loaded into every node process of a test run. Where that is Jest, Vitest or Mocha, it asks for a report.
const { rmSync } = require("fs");
const path = require("path");
const { order, newReport, atVeryEnd, exitCleanlyAfter } = require("./node_reports.cjs");

const files = order.files.map((file) => path.join(order.tree, file));
const NOT_A_RUN = /^(--(version|help|init|listTests|clearCache|showConfig|list-\w+)|-h)$/;

// For each runner: the options to drop, those of them that may have a value in the next argument, and what to
// add. Options are matched in lower case, without dashes or a leading `no-`. Vitest refuses one that comes twice.
const RUNNERS = {
  jest: {
    dropped: /^(b|bail|json|outputfile|watch|watchall|ci|o|onlychanged|lastcommit|changedsince|f|onlyfailures)$/,
    valued: /^(outputfile|changedsince)$/,
    added: (report) => ["--json", `--outputFile=${report}`, "--bail=0", "--ci", "--watch=false", "--watchAll=false"],
    // Jest reads a path as a regular expression, unless it is told otherwise.
    filter: (file) => (process.argv.some((each) => /^--(run-?tests-?by|find-?related)/i.test(each)) ? file : `${escaped(file)}$`),
  },
  vitest: {
    dropped: /^(bail|run|w|watch|ui|outputfile(\.json)?|changed)$/,
    valued: /^(outputfile.*|changed)$/,
    added: (report) => ["--run", "--reporter=default", "--reporter=json", `--outputFile.json=${report}`, "--bail=0"],
    filter: (file) => file,
  },
  mocha: {
    dropped: /^(b|bail|w|watch|R|reporter)$/i,
    valued: /^(R|reporter)$/i,
    added: () => ["--no-bail", `--reporter=${path.join(__dirname, "node_mocha.cjs")}`],
  },
};
// A part of the suite would miss any coverage floor.
const DROPPED_FROM_A_PART = /^(coverage.*|collectcoverage|passwithnotests)$/;

function escaped(text) {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}

function without(given, { dropped, valued }) {
  const kept = [];
  for (let index = 0; index < given.length; index++) {
    const [, option = "", hasValue] = /^--?(?:no-)?([\w.-]+)(=)?/.exec(given[index]) || [];
    const name = option.length > 1 ? option.replace(/-/g, "").toLowerCase() : option;
    const next = given[index + 1] || "-";
    if (!dropped.test(name) && !(files.length && DROPPED_FROM_A_PART.test(name))) kept.push(given[index]);
    else if (!hasValue && (/^(\d+|true|false)$/.test(next) || (valued.test(name) && !next.startsWith("-")))) index++;
  }
  return kept;
}

function takeOver(name) {
  const runner = RUNNERS[name];
  const report = (process.env.CUPPER_IN_RUNNER = newReport(name));
  const given = process.argv.slice(2);
  if (name === "vitest" && /^(watch|dev)$/.test(given[0])) given[0] = "run";
  const rest = given.includes("--") ? given.splice(given.indexOf("--")) : [];
  const part = files.length && runner.filter ? ["--coverage=false", "--passWithNoTests", ...files.map(runner.filter)] : [];
  process.argv.splice(2, Infinity, ...without(given, runner), ...runner.added(report), ...part, ...rest);
  exitCleanlyAfter(report);
}

// Node's own runner says nothing of the tests that a file had left when its process died or exited.
function watchTestFile() {
  process.env.CUPPER_IN_RUNNER = "1";
  const marker = newReport("unfinished", path.relative(order.tree, process.argv[1]));
  const exit = process.exit;
  let hasLeftEarly = false;
  process.exit = function (...code) {
    const callers = new Error().stack.split("\n").slice(2);
    const isRunnersOwn = /\(?node:/.test(callers[0]) || callers.some((line) => line.includes("TestHook."));
    hasLeftEarly = !isRunnersOwn && process.moduleLoadList.some((name) => name.endsWith("test_runner/harness"));
    return exit.apply(this, code);
  };
  atVeryEnd(() => hasLeftEarly || rmSync(marker, { force: true }));
}

// A runner that a test starts is not part of the suite.
if (!process.env.CUPPER_IN_RUNNER) {
  const [, name] = /[\\/]_?(jest|vitest|mocha)(\.[cm]?js)?$/.exec(process.argv[1] || "") || [];
  const isRun = !process.argv.some((each) => NOT_A_RUN.test(each)) && !(name === "vitest" && /^(list|init|bench)$/.test(process.argv[2]));
  if (process.env.NODE_TEST_CONTEXT) watchTestFile();
  else if (name && isRun) takeOver(name);
}
