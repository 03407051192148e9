// Loaded with `mocha --require`, so the project's own reporter stays. Needs Mocha 8.2 or later.
const fs = require("fs");
const path = require("path");

const { report, only } = JSON.parse(fs.readFileSync(path.join(__dirname, "mocha.json"), "utf8"));

exports.mochaGlobalSetup = function () {
  const runner = this;
  // Mocha adds the `spec` of its configuration to the files on the command line.
  const isWanted = ({ file }) => !only.length || !file || only.includes(fs.realpathSync(file));
  runner.suite.suites = runner.suite.suites.filter(isWanted);
  runner.suite.tests = runner.suite.tests.filter(isWanted);

  const tests = [];
  const note = (status) => (test, error) =>
    tests.push({
      status,
      // A hook is no test that could be selected, so its suite stands for it.
      name: (test.type === "hook" && test.parent ? test.parent : test).fullTitle() || test.title,
      title: test.title,
      file: test.file || (test.parent && test.parent.file) || "",
      message: (test.type === "hook" ? `${test.title}: ` : "") + String(error && error.message),
      trace: String((error && error.stack) || ""),
    });
  runner.on("pass", note("passed"));
  runner.on("fail", note("failed"));
  runner.on("pending", note("skipped"));
  runner.on("end", () => fs.writeFileSync(report, JSON.stringify(tests)));
};
