// Loader hooks for the probe script: TypeScript, and imports written as a bundler would resolve them.
import { readFileSync } from "node:fs";
import * as modules from "node:module";
import { fileURLToPath } from "node:url";

const ENDINGS = [".ts", ".tsx", ".js", ".mjs", "/index.ts", "/index.js"];

export async function resolve(specifier, context, next) {
  try {
    return await next(specifier, context);
  } catch (error) {
    for (const ending of specifier.startsWith(".") ? ENDINGS : []) {
      try {
        return await next(specifier.replace(/\.[cm]?js$/, "") + ending, context);
      } catch {}
    }
    throw error;
  }
}

export async function load(url, context, next) {
  if (!url.startsWith("file:") || url.includes("/node_modules/")) return next(url, context);
  const file = fileURLToPath(url);
  const source = readFileSync(file, "utf8");
  if (/\.[cm]?tsx?$/.test(file)) return { format: "module", source: plain(source, file), shortCircuit: true };
  if (/\.jsx?$/.test(file) && /^(import|export)[\s{*]/m.test(source)) {
    return { format: "module", source, shortCircuit: true };
  }
  return next(url, context);
}

// The project's own compiler knows its dialect best; Node has one from version 22.13.
function plain(source, file) {
  const require = modules.createRequire(file);
  const compilers = [
    () => require("esbuild").transformSync(source, { loader: file.endsWith("x") ? "tsx" : "ts" }).code,
    () => {
      const compilerOptions = { module: "esnext", target: "es2022", jsx: "react" };
      return require("typescript").transpileModule(source, { fileName: file, compilerOptions }).outputText;
    },
    () => modules.stripTypeScriptTypes(source, { mode: "transform" }),
  ];
  for (const compile of compilers) {
    try {
      return compile();
    } catch {}
  }
  throw new Error("TypeScript needs the project's own esbuild or typescript, or Node.js 22.13");
}
