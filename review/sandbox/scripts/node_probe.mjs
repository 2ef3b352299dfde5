// Calls functions of one module, and reports each result as cupper_probe.py does.
import { createHash } from "node:crypto";
import { appendFileSync, readFileSync } from "node:fs";
import { register } from "node:module";
import { pathToFileURL } from "node:url";
import { inspect } from "node:util";
import { runInThisContext } from "node:vm";

const order = JSON.parse(readFileSync(new URL("order.json", import.meta.url), "utf8"));
const MAX_SHOWN = 300;
const MAX_ITEMS = 200;
const HANG = { kind: "hang", text: `does not return within ${order.seconds} s of processor time` };
const emit = (event) => appendFileSync(order.report, JSON.stringify(event) + "\n");
const show = (value) => inspect(value, { depth: 6, breakLength: Infinity, compact: true }).slice(0, MAX_SHOWN);
const isPlain = (value) => value !== null && typeof value === "object" && value.constructor === Object;
const secondsSince = (usage) => Object.values(process.cpuUsage(usage)).reduce((a, b) => a + b) / 1e6;

function canonical(value) {
  if (typeof value === "number") return String(Number.isInteger(value) ? value + 0 : +value.toPrecision(9));
  if (Array.isArray(value)) return `[${Array.from(value, canonical)}]`;
  if (isPlain(value)) return `{${Object.keys(value).sort().map((key) => `${key}:${canonical(value[key])}`)}}`;
  return inspect(value, { depth: 6, sorted: true, maxStringLength: null });
}

function isLiteral(value) {
  if (Array.isArray(value) || isPlain(value)) return Object.values(value).every(isLiteral);
  return value === null || !["object", "function", "symbol"].includes(typeof value);
}

function listed(value) {
  if (typeof value?.next !== "function" || !value[Symbol.iterator]) return value;
  const items = [];
  for (const item of value) if (items.push(item) >= MAX_ITEMS) break;
  return items;
}

// A timeout counts the wall clock, so one that a busy machine caused gets more time.
function bounded(work) {
  globalThis.cupperWork = work;
  for (const factor of [1.5, 10]) {
    const usage = process.cpuUsage();
    try {
      return runInThisContext("cupperWork()", { timeout: Math.ceil(order.seconds * 1000 * factor) });
    } catch (error) {
      if (error?.code !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw error;
      if (secondsSince(usage) >= order.seconds) throw HANG;
    }
  }
}

function describeError(error) {
  const frames = [...String(error?.stack).matchAll(/^\s+at .*?(?:file:\/\/)?(\/[^()]*):(\d+):\d+\)?$/gm)];
  const own = frames.find((frame) => decodeURI(frame[1]) === order.file && !frame[0].includes("eval"));
  // The engine's own complaints. Any other error was thrown on purpose.
  const accident = /^Cannot (read|set|destructure|access)|is not (a function|iterable|defined)|^Reduce of empty|call stack|^Assignment to constant/;
  return {
    kind: "error",
    text: String(error).slice(0, MAX_SHOWN),
    key: error?.name ?? "Error",
    line: own && !/\.[cm]?tsx?$/.test(order.file) ? +own[2] : null,
    is_deliberate: !accident.test(error?.message ?? ""),
  };
}

async function call(callee, given) {
  let values, before, raw, timer;
  try {
    before = canonical(globalThis.cupperEvaluate(`[${given}]`));
    if (typeof globalThis.cupperEvaluate(callee) !== "function") return [{}];
  } catch {
    return [{}];
  }
  try {
    const invoke = globalThis.cupperEvaluate(`(given) => ${callee}(...given)`);
    let seconds;
    const pending = bounded(() => {
      values = globalThis.cupperEvaluate(`[${given}]`);
      const started = performance.now();
      const result = listed((raw = invoke(values)));
      seconds = (performance.now() - started) / 1000;
      return result;
    });
    const stalled = new Promise((resolve) => (timer = setTimeout(resolve, order.seconds * 20_000, call)));
    const value = await Promise.race([pending, stalled]);
    if (value === call) return [{}];
    const outcome = {
      kind: "value",
      text: show(value),
      key: createHash("sha256").update(canonical(value)).digest("hex"),
      is_literal: show(value).length < MAX_SHOWN && isLiteral(value),
      is_lazy: pending !== raw && Array.isArray(pending),
      arguments_after: canonical(values) === before ? "" : show(values),
      seconds,
    };
    return [outcome, value];
  } catch (error) {
    return [error === HANG ? HANG : describeError(error)];
  } finally {
    clearTimeout(timer);
  }
}

// Prose rounds its numbers.
function isAsDocumented(actual, expected) {
  if (typeof expected === "number" && typeof actual === "number" && !Number.isInteger(expected)) {
    const places = (String(expected).split(".")[1] ?? "").length;
    return Math.abs(actual - expected) <= (places > 1 ? 0.99 * 10 ** -places : 1e-9);
  }
  if (expected === null) return actual === null || actual === undefined;
  if (typeof expected !== "object" || typeof actual !== "object" || !actual) return actual === expected;
  if (Array.isArray(expected) && actual[Symbol.iterator]) actual = [...actual];
  const keys = Object.keys(expected);
  return keys.length === Object.keys(actual).length && keys.every((key) => isAsDocumented(actual[key], expected[key]));
}

async function runExample({ id, callee, given, expected }) {
  const [outcome, value] = await call(callee, given);
  if (!outcome.kind || /\bE[A-Z]{4,}\b|fetch failed/.test(outcome.kind === "error" ? outcome.text : "")) return;
  const passed = outcome.kind === "value" && isAsDocumented(value, JSON.parse(expected));
  emit({ test: id, result: passed ? "passed" : "failed", actual: outcome.text });
}

async function main() {
  process.on("unhandledRejection", () => {}).on("uncaughtException", () => {});
  for (const stream of [process.stdout, process.stderr]) stream.write = () => true;
  const [number, moment] = (process.env.CUPPER_ELSEWHERE ?? "").split(" ").map(Number);
  if (number) (await import("./node_elsewhere.mjs")).pretend(number, moment, order.tree);
  try {
    // A direct eval sees the module's own scope, exported or not. The job's copy of the file is thrown away.
    appendFileSync(order.file, "\n;globalThis.cupperEvaluate = (cupperCode) => eval(cupperCode);\n");
    register("./node_probe_hooks.mjs", import.meta.url);
    await import(pathToFileURL(order.file));
  } catch (error) {
    return emit({ unloaded: String(error).slice(0, MAX_SHOWN) });
  }
  emit({ module: order.file });
  if (number % 2) process.chdir(process.env.TMPDIR);
  let hangs = 0;
  for (const [callee, given] of order.calls) {
    const [outcome] = hangs < order.max_hangs ? await call(callee, given) : [{}];
    hangs += outcome === HANG;
    emit({ outcome });
  }
  for (const step of order.sessions.flatMap((session) => session.steps)) await runExample(step);
  emit({ finished: true });
}

await main();
process.exit(0);
