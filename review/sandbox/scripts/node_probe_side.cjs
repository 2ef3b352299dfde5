// Loaded into Vitest's main process. In a blind run, it has Vite read this side's code from memory.
const fs = require("node:fs");
const { syncBuiltinESMExports } = require("node:module");

const file = process.env.CUPPER_SIDE;
if (fs.existsSync(file)) {
  const side = JSON.parse(fs.readFileSync(file, "utf8"));
  fs.rmSync(file);
  const fromMemory = (read) => (path, options) => {
    if (side[path] === undefined) return read(path, options);
    if (side[path] === null) throw new Error(`Cannot find module '${path}'`);
    return typeof options === "string" || options?.encoding ? side[path] : Buffer.from(side[path]);
  };
  if (side) {
    const [read, readSync] = [fs.promises.readFile, fs.readFileSync].map(fromMemory);
    [fs.promises.readFile, fs.readFileSync] = [async (...given) => read(...given), readSync];
    syncBuiltinESMExports();
  }
}
