// Loaded into every node process of a test run. Where that is Jest, Vitest or Mocha, it asks for a report.
const path = require("path");

const order = JSON.parse(require("fs").readFileSync(path.join(__dirname, "order.json"), "utf8"));
const runner = /[\\/](jest|vitest|_?mocha)(\.[cm]?js)?$/.exec(process.argv[1] || "");

if (runner && !process.env.CUPPER_IN_RUNNER) {
  process.env.CUPPER_IN_RUNNER = "1"; // a runner that a test starts is not part of the suite
  const name = runner[1].replace("_", "");
  const report = path.join(order.outputs, `${name}-${Date.now()}-${process.pid}`);
  const files = order.files.map((file) => path.join(order.tree, file));
  // A part of the suite would miss any coverage floor.
  const subset = files.length ? ["--coverage=false", "--passWithNoTests", ...files] : [];
  const dropped = { jest: /^--(bail|json|watch)/, vitest: /^--(bail|watch)/, mocha: /^(--bail|-b)$/ }[name];
  const added = {
    jest: ["--json", `--outputFile=${report}`, "--bail=0", "--ci", ...subset],
    vitest: ["--run", "--reporter=default", "--reporter=json", `--outputFile.json=${report}`, "--bail=0", ...subset],
    mocha: ["--reporter=xunit", `--reporter-option=output=${report}`, "--no-bail"],
  }[name];
  const given = process.argv.slice(2).filter((argument, index, all) => {
    const isValue = /^\d+$/.test(argument) && all[index - 1] === "--bail";
    return !dropped.test(argument) && !isValue && !(files.length && argument === "--coverage");
  });
  process.argv.splice(2, Infinity, ...given, ...added);
}
