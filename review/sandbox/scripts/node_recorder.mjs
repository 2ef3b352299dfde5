// Runs a file of tests with a stand-in for its framework, and prints each call to the project that has plain arguments.
async function cupperRecord(imported, frameworkNames, seconds, tests) {
  const [MAX_OUTPUT, MAX_CALL, MAX_UNREACHED] = [90_000, 1500, 100];
  const { log } = console;
  const { setTimeout: sleep } = await import("node:timers/promises");
  const [limit, seen, pending] = [performance.now() + seconds * 1000, new Set(), []];
  let printed = 0;
  process.removeAllListeners("unhandledRejection").on("unhandledRejection", () => {});
  console.log = () => {};

  function attempt(callback, ...values) {
    try {
      if (performance.now() < limit) pending.push(Promise.resolve(callback(...values)).catch(() => {}));
    } catch {}
  }
  // `describe`, `it`, `expect` and whatever they return: it calls any function that it is given.
  const framework = new Proxy(() => {}, {
    get(_, key) {
      if (key === "each") return (rows) => (_, test) => rows.forEach((row) => attempt(test, ...[row].flat()));
      return key === "then" ? undefined : key === Symbol.toPrimitive ? () => "" : framework;
    },
    apply(_, __, values) {
      for (const value of values) if (typeof value === "function" && value !== framework) attempt(value, framework);
      return framework;
    },
  });

  const isPlain = (value, depth = 0) =>
    value === null ||
    ["string", "boolean"].includes(typeof value) ||
    Number.isFinite(value) ||
    (depth < 8 &&
      [Object.prototype, Array.prototype].includes(Object.getPrototypeOf(value ?? 0)) &&
      Object.values(value).every((item) => isPlain(item, depth + 1)));

  function recorded(name, target, receiver) {
    if (Object(target) !== target) return target;
    return new Proxy(target, {
      get(_, key) {
        const isFixed = Object.getOwnPropertyDescriptor(target, key)?.writable === false;
        const isMethod = typeof key === "string" && typeof target[key] === "function" && !(key in Function.prototype);
        return isMethod && !isFixed && !key.startsWith("_") ? recorded(`${name}.${key}`, target[key], target) : target[key];
      },
      apply(_, __, values) {
        const given = values.slice(0, values.findLastIndex((each) => each !== undefined) + 1);
        const call = given.every((each) => isPlain(each)) ? `${name}(${JSON.stringify(given).slice(1, -1)})` : "";
        globalThis.cupperReachedChange = false;
        try {
          return target.apply(receiver, values);
        } finally {
          const reaches = globalThis.cupperReachedChange;
          const line = JSON.stringify({ imports: "", body: `console.log(await ${call});`, reaches });
          const hasRoom = printed < MAX_OUTPUT && call.length < MAX_CALL && (reaches || seen.size < MAX_UNREACHED);
          if (call && hasRoom && !seen.has(call)) {
            seen.add(call);
            printed += line.length;
            log(line);
          }
        }
      },
    });
  }

  const project = Object.entries(imported).map(([name, value]) => recorded(name, value));
  attempt(tests, ...project, ...frameworkNames.map(() => framework));
  await Promise.race([Promise.all(pending), sleep(1000)]);
}
