// Runs one probe under Node, with TypeScript compiled and imports resolved as the project's tests have it.
// Node loads this file once more, in a thread of its own, for the hooks that it exports.
const { readFileSync } = require("node:fs");
const Module = require("node:module");
const path = require("node:path");
const { fileURLToPath, pathToFileURL } = require("node:url");

const ENDINGS = ["", ".ts", ".tsx", ".mts", ".js", ".jsx", ".mjs", "/index.ts", "/index.tsx", "/index.js"];
const COMPILED = /\.([cm]?ts|[jt]sx)$/;
const ESM_SYNTAX = /^(import|export)[\s{*]/m;
let job;

const isOwn = (file) => file.startsWith(`${job.tree}/`) && !file.includes("/node_modules/");

function sourceOf(file) {
  if (job.side?.[file] === null) throw new Error(`Cannot find module '${file}'`);
  return job.side?.[file] ?? readFileSync(file, "utf8");
}

function projectTool(name) {
  try {
    return Module.createRequire(job.probe)(name);
  } catch {
    return null;
  }
}

let known;
function typescript() {
  if (known !== undefined) return known;
  known = null; // loading it resolves modules, which leads back here
  const ts = projectTool("typescript");
  if (!ts?.transpileModule) return null;
  const file = ts.findConfigFile(path.dirname(job.probe), ts.sys.fileExists);
  const host = { ...ts.sys, readDirectory: () => [], onUnRecoverableConfigFileDiagnostic() {} };
  const options = (file && ts.getParsedCommandLineOfConfigFile(file, {}, host)?.options) || {};
  return (known = { ts, options });
}

function compile(source, file, format) {
  if (!typescript()) {
    const esbuild = projectTool("esbuild");
    const loader = file.endsWith("x") ? "tsx" : "ts";
    if (esbuild) return esbuild.transformSync(source, { loader, sourcemap: "inline", sourcefile: file }).code;
    if (Module.stripTypeScriptTypes) return Module.stripTypeScriptTypes(source, { mode: "transform" });
    throw new Error("TypeScript needs the project's own typescript or esbuild, or Node.js 22.13");
  }
  const { ts, options } = typescript();
  const compilerOptions = {
    ...options,
    module: format === "commonjs" ? "commonjs" : "esnext",
    moduleResolution: undefined,
    jsx: options.jsx === undefined || options.jsx === ts.JsxEmit.Preserve ? "react-jsx" : options.jsx,
    // Below ES2017, a probe's top-level `await` would be compiled to nonsense.
    target: file === job.probe ? "esnext" : Math.max(options.target ?? 0, ts.ScriptTarget.ES2020),
    ...(file === job.probe && { esModuleInterop: true, verbatimModuleSyntax: false }),
    sourceMap: false,
    inlineSourceMap: true,
    sourceRoot: path.dirname(file),
  };
  const fileName = file.replace(/\.[cm]([jt]s)$/, ".$1"); // these endings would overrule the format
  const { outputText } = ts.transpileModule(source, { fileName, compilerOptions });
  return outputText;
}

// What else a name may stand for: another ending, or one of the `paths` in tsconfig.json.
function alternatives(specifier, parent) {
  if (job.format === "native" || !parent || !isOwn(parent)) return [];
  if (specifier.startsWith(".")) {
    const stem = path.resolve(path.dirname(parent), specifier.replace(/\.[cm]?jsx?$/, ""));
    return ENDINGS.map((ending) => stem + ending);
  }
  const { ts, options } = typescript() ?? {};
  const found = ts?.resolveModuleName(specifier, parent, options, ts.sys).resolvedModule;
  return found && !found.isExternalLibraryImport ? [found.resolvedFileName] : [];
}

exports.initialize = (given) => (job = given);

exports.resolve = async (specifier, context, next) => {
  try {
    return await next(specifier, context);
  } catch (error) {
    const parent = context.parentURL?.startsWith("file:") && fileURLToPath(context.parentURL);
    for (const file of alternatives(specifier, parent)) {
      try {
        return await next(pathToFileURL(file).href, context);
      } catch {}
    }
    throw error;
  }
};

exports.load = async (url, context, next) => {
  const file = url.startsWith("file:") ? fileURLToPath(url) : "";
  if (!isOwn(file) || !/\.[cm]?[jt]sx?$/.test(file)) return next(url, context);
  const source = sourceOf(file);
  if (COMPILED.test(file)) return { format: "module", source: compile(source, file), shortCircuit: true };
  const isModule = context.format === "module" || (job.format !== "native" && ESM_SYNTAX.test(source));
  return isModule ? { format: "module", source, shortCircuit: true } : next(url, context);
};

function compileOnRequire() {
  const [resolve, load] = [Module._resolveFilename, Module._extensions[".js"]];
  Module._resolveFilename = (specifier, parent, ...rest) => {
    try {
      return resolve(specifier, parent, ...rest);
    } catch (error) {
      for (const file of alternatives(specifier, parent?.filename)) {
        try {
          return resolve(file, parent, ...rest);
        } catch {}
      }
      throw error;
    }
  };
  Module._extensions[".js"] = (module, file) => {
    const source = isOwn(file) ? sourceOf(file) : "";
    if (!source || !(COMPILED.test(file) || ESM_SYNTAX.test(source))) return load(module, file);
    module._compile(compile(source, file, "commonjs"), file);
  };
}

async function start() {
  if (job.format === "commonjs" && typescript()) {
    compileOnRequire();
    const module = Object.assign(new Module(job.probe), { filename: job.probe, paths: Module._nodeModulePaths(".") });
    return module._compile(`return (async () => {${compile(job.code, job.probe, "commonjs")}\n})()`, job.probe);
  }
  if (job.format !== "native" || job.side) Module.register(pathToFileURL(__filename), { data: job });
  globalThis.require = Module.createRequire(job.probe);
  return import(pathToFileURL(job.probe));
}

if (require.main === module) {
  const { takeJob, watch } = require("./node_probe_watcher.cjs");
  job = takeJob(process.argv.pop());
  watch(job, start).then(() => process.kill(process.pid, "SIGKILL"));
}
