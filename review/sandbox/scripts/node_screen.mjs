// Runs many scripts in one process, and prints a line for each. Their imports and a call of it are added.
async function cupperScreen(scripts, seconds) {
  const ACCIDENTS = ["TypeError", "RangeError", "ReferenceError", "SyntaxError", "URIError"];
  const WAIT_MS = 200;
  const { log } = console;
  const { format } = await import("node:util");
  const { setTimeout: sleep } = await import("node:timers/promises");
  const digest = (text) => [...text].reduce((sum, each) => (sum * 31 + each.codePointAt(0)) >>> 0, 0);
  const limit = performance.now() + seconds * 1000;
  // One script's stray rejection must not end the others.
  process.removeAllListeners("unhandledRejection").on("unhandledRejection", () => {});
  for (const script of scripts) {
    let [output, result] = ["", { error: "Stall" }];
    globalThis.cupperReachedChange = false;
    console.log = (...values) => void (output += format(...values));
    try {
      const finished = script().then(() => (result = { output: digest(output) }));
      await Promise.race([finished, sleep(WAIT_MS, null, { ref: true })]);
    } catch (error) {
      const place = digest(String(error?.message).replace(/\d+/g, ""));
      result = { error: String(error?.name), place, is_accident: ACCIDENTS.includes(error?.name) };
    }
    console.log = log;
    log(JSON.stringify(globalThis.cupperReachedChange ? { ...result, reaches: true } : result));
    if (performance.now() > limit) break;
  }
  log("{}"); // so a hang is told from the end
}
