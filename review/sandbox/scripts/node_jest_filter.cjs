// Of the files that Jest was going to run, keeps those that Cupper asked for.
const { isWanted } = require("./node_reports.cjs");

// Jest 30 expects paths, and earlier versions expect objects. Each ignores the other kind.
module.exports = async (files) => ({ filtered: files.filter(isWanted).flatMap((test) => [test, { test }]) });
