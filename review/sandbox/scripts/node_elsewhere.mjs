// Makes this process seem to run at another time, for another user and host, as cupper_elsewhere.py does.
import { syncBuiltinESMExports } from "node:module";
import os from "node:os";

export function pretend(number, moment, tree) {
  const RealDate = Date;
  const shift = moment * 1000 - RealDate.now();
  const now = () => Math.round(RealDate.now() + shift);
  globalThis.Date = new Proxy(RealDate, {
    construct: (target, given, subclass) => Reflect.construct(target, given.length ? given : [now()], subclass),
    apply: () => String(new RealDate(now())),
    get: (target, name) => (name === "now" ? now : target[name]),
  });
  const name = `other${number}`;
  const user = { username: name, uid: 1000 + number, gid: 1000, homedir: process.env.HOME, shell: "sh" };
  const cpus = Array(number + 1).fill(os.cpus()[0]);
  const answers = { hostname: name, type: name, release: name, userInfo: user, cpus, availableParallelism: cpus.length };
  for (const [key, answer] of Object.entries(answers)) os[key] = () => answer;
  syncBuiltinESMExports();
  if (number % 2) fillUnsetVariables(tree, String(number));
}

// For the project's own code alone: libraries would change their ways.
function fillUnsetVariables(tree, value) {
  process.env = new Proxy(process.env, {
    get(variables, name) {
      if (name in variables || typeof name !== "string") return variables[name];
      const caller = new Error().stack.split("\n")[2] ?? "";
      const isOwn = [tree, encodeURI(tree)].some((path) => caller.includes(`${path}/`)) && !caller.includes("/node_modules/");
      return isOwn ? value : undefined;
    },
    set: (variables, name, text) => Reflect.set(variables, name, text),
  });
}
