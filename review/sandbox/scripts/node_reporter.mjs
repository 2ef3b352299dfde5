// A reporter for node's own test runner. It writes the part of Jest's JSON format that Cupper reads.
import { writeFileSync } from "node:fs";
import { basename, resolve } from "node:path";
import { inspect } from "node:util";

import { exitCleanlyAfter, isWanted, newReport } from "./node_reports.cjs";

export default async function* report(events) {
  // A run that a test starts is not part of the suite.
  const path = process.env.NODE_TEST_CONTEXT || process.env.CUPPER_IN_RUNNER ? null : newReport("node");
  if (path) exitCleanlyAfter(path);
  const files = new Map();
  const ancestors = [];
  const stalled = new Set();
  let cutShort = null;
  for await (const { type, data } of events) {
    if (type === "test:start") ancestors.splice(data.nesting, Infinity, data.name);
    if (!/^test:(pass|fail|stderr|stdout)$/.test(type)) continue;
    const name = resolve((data.file ?? "").replace("file://", ""));
    if (!files.has(name)) files.set(name, { name, status: "passed", message: "", assertionResults: [] });
    const file = files.get(name);
    if (data.message !== undefined) {
      file.message = (file.message + data.message).slice(-4000);
      continue;
    }
    const error = data.details.error;
    if (data.nesting === 0 && resolve(data.name) === name) {
      // The file as a whole: it did not load, or it is a plain script with no tests in it.
      file.status = error ? "failed" : "passed";
      file.isScript = isWanted(name);
    } else if (error ? error.failureType !== "subtestsFailed" : data.details.type !== "suite") {
      const isSkipped = data.skip !== undefined || data.todo !== undefined;
      file.assertionResults.push({
        fullName: [...ancestors.slice(0, data.nesting), data.name].join(" "),
        status: isSkipped ? "skipped" : error ? "failed" : "passed",
        failureMessages: error ? [error.cause?.stack ?? inspect(error.cause ?? error)] : [],
      });
      // After a test that waits for nothing, those behind it get the same error without having run.
      if (error?.message?.startsWith("Promise resolution is still pending")) {
        if (stalled.has(name)) cutShort = `a test in ${basename(name)} that never ends`;
        stalled.add(name);
      }
      if (error) yield `failed: ${data.name}\n`;
    }
  }
  if (path) writeFileSync(path, JSON.stringify({ testResults: [...files.values()], cutShort }));
}
