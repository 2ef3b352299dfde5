// Watches one probe from inside its process, and reports what cupper_run_probes.py does for Python.
const { Console } = require("node:console");
const { existsSync, readFileSync, rmSync, statSync, writeFileSync } = require("node:fs");
const Module = require("node:module");
const { Writable } = require("node:stream");
const { setTimeout: sleep } = require("node:timers/promises");
const { inspect, types } = require("node:util");
const { Worker } = require("node:worker_threads");

const MAX_OUTPUT = 100_000;
const SAMPLES = 5; // of the stack, to tell whose loop it is
const CANNOT_LOAD = /^(Cannot find (module|package)|Failed to (load|resolve))|provide an export|Named export/;
const { now } = Date;
// It interrupts the main thread, which no timer there can do in a loop or a regular expression.
const WATCHDOG = `
const session = new (require("node:inspector").Session)();
session.connectToMainThread();
setInterval(() => session.post("Runtime.evaluate", { expression: "cupperCheckTime()" }), 200);`;

exports.takeJob = (file) => {
  if (!existsSync(file)) return null; // two of Vitest's projects have the same file
  const job = { ...JSON.parse(readFileSync(file, "utf8")), started: statSync(file).ctimeMs };
  rmSync(file);
  return job;
};

// The main thread's own, so that neither a busy machine nor a compiler is taken for a hang.
function processorSeconds() {
  const fields = readFileSync(`/proc/self/task/${process.pid}/stat`, "utf8").split(") ").pop().split(" ");
  return (Number(fields[11]) + Number(fields[12])) / 100;
}

// Stacks are kept from the probe, as their text differs whenever lines move.
function hideStacks(job, onTampering) {
  const [stacks, original] = [new WeakMap(), Error.prepareStackTrace];
  let prepare = (error, sites) => {
    stacks.set(error, original ? original(error, sites) : sites.map((site) => `    at ${site}`).join("\n"));
    return Error.prototype.toString.call(error);
  };
  const ours = prepare;
  const set = (other) => {
    if (other !== ours) onTampering();
    prepare = other;
  };
  Object.defineProperty(Error, "prepareStackTrace", { configurable: true, get: () => prepare, set });
  Error.stackTraceLimit = 100;

  function ownerOf(file) {
    // A module that the probe wrote is the probe's, wherever it lies.
    const isNew = statSync(file, { throwIfNoEntry: false })?.ctimeMs >= job.started;
    if (isNew || file.includes("/cupper-reproduction-")) return "probe";
    if (file.includes("/node_modules/")) return "library";
    return file.startsWith(`${job.tree}/`) && !file.includes("/cupper-probe-") ? "project" : null;
  }

  // The innermost first. With no error, those of the code that is running.
  return (error) => {
    const theirs = prepare;
    prepare = ours;
    error ??= new Error();
    void error.stack;
    prepare = theirs;
    const places = (stacks.get(error) ?? "").matchAll(/^ +at (?:async |.*? \()?(?:file:\/\/)?(\/.*?):(\d+):\d+\)?$/gm);
    const frames = [...places].map(([, file, line]) => ({ file: file.replaceAll("%20", " "), line: Number(line) }));
    return frames.map((frame) => ({ ...frame, owner: ownerOf(frame.file) })).filter((frame) => frame.owner);
  };
}

function captureOutput() {
  let output = "";
  process.stdout.write = (text, ...rest) => {
    output += output.length < MAX_OUTPUT ? (typeof text === "string" ? text : Buffer.from(text)) : "";
    if (typeof rest.at(-1) === "function") rest.at(-1)();
    return true;
  };
  const stdout = new Writable({ write: (chunk, _, done) => process.stdout.write(chunk, done) });
  const stderr = new Writable({ write: (_chunk, _, done) => done() });
  // By default, Node hides what is nested deeply, and so would hide a difference there.
  const inspectOptions = { depth: 8, maxArrayLength: null, maxStringLength: null, breakLength: Infinity };
  globalThis.console = new Console({ stdout, stderr, inspectOptions, colorMode: false });
  return () => output.slice(0, MAX_OUTPUT);
}

function blind(job, stopIfProbe) {
  const [compile, { toString }] = [Module.prototype._compile, Function.prototype];
  Module.prototype._compile = function (source, file, ...rest) {
    if (job.side[file] === null) throw new Error(`Cannot find module '${file}'`);
    const isFromDisk = file in job.side && source === readFileSync(file, "utf8");
    return compile.call(this, isFromDisk ? job.side[file] : source, file, ...rest);
  };
  Function.prototype.toString = new Proxy(toString, {
    apply(_, target) {
      const text = toString.call(target);
      if (!text.includes("[native code]") && !job.code.includes(text)) stopIfProbe();
      return text;
    },
  });
}

function describe(job, error, frames) {
  const ours = frames.filter((frame) => frame.owner !== "library");
  const own = ours.find((frame) => frame.owner === "project");
  const isError = types.isNativeError(error) || error instanceof Error;
  const text = isError ? `${error.name}: ${error.message}`.replace(/: $/, "").trimEnd() : inspect(error);
  return {
    error: text.replaceAll(`${job.tree}/`, "").replace(/cupper-reproduction-\d+/g, "reproduction").slice(0, MAX_OUTPUT),
    raised_at: own ? `${own.file.slice(job.tree.length + 1)}:${own.line}` : "",
    probe_line: ours.find((frame) => frame.owner === "probe")?.line ?? 0,
    fails_by_itself: Boolean(own) && own !== ours[0],
    cannot_load: isError && CANNOT_LOAD.test(error.message),
  };
}

exports.watch = async (job, start) => {
  if (!job) return;
  const [output, began, samples] = [captureOutput(), processorSeconds(), []];
  let isOver = false;
  const report = (facts) => {
    const executes_change = globalThis.cupperReachedChange === true;
    const result = { ...facts, executes_change, output: output(), ran: true };
    if (!isOver) writeFileSync(job.report, job.seal + JSON.stringify(result));
    isOver = true;
  };
  const stop = (facts) => {
    if (isOver) return;
    report(facts);
    process.kill(process.pid, "SIGKILL");
  };
  const stopIfProbe = () => job.side && framesOf()[0]?.owner === "probe" && stop({ inspects: true });
  const framesOf = hideStacks(job, stopIfProbe);
  const failure = (error) => describe(job, error, Object(error) === error ? framesOf(error) : []);

  globalThis.cupperCheckTime = () => {
    if (processorSeconds() - began < job.seconds) return;
    samples.push(framesOf().find((frame) => frame.owner !== "library")?.owner);
    const fails_by_itself = samples.includes("probe") || !samples.includes("project");
    if (samples.length >= SAMPLES) stop({ hangs: true, fails_by_itself });
  };
  const watchdog = new Worker(WATCHDOG, { eval: true, execArgv: [], env: {} });
  watchdog.unref();
  process.exit = (code = process.exitCode) => stop(code ? { error: `Error: exit code ${code}` } : {});
  process.prependListener("uncaughtException", (error) => stop(failure(error)));
  process.prependListener("unhandledRejection", (error) => stop(failure(error)));
  process.on("beforeExit", () => stop({ error: "Error: it awaits a promise that is never settled" }));
  if (job.side) blind(job, stopIfProbe);

  await sleep(0);
  const busy = process.getActiveResourcesInfo().length;
  try {
    await start();
    // Callbacks may still be due, but an open server must not hold the probe up.
    const limit = now() + 2000;
    do await sleep(10);
    while (process.getActiveResourcesInfo().length > busy && now() < limit);
    report({});
  } catch (error) {
    report(failure(error));
  }
  await watchdog.terminate();
};
