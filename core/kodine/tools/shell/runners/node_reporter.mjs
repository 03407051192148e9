// One JSON line for each result of `node --test`. Node's own JUnit reporter lists an empty
// suite as a passing test, and leaves out a test that fails after its subtests have passed.
export default async function* report(events) {
  const names = [];
  for await (const { type, data } of events) {
    if (type === "test:start") names[data.nesting] = data.name;
    if (type !== "test:pass" && type !== "test:fail") continue;
    const error = data.details?.error;
    yield JSON.stringify({
      name: [...names.slice(0, data.nesting), data.name].join(" "),
      failed: type === "test:fail",
      skipped: Boolean(data.skip || data.todo),
      suite: data.details?.type === "suite",
      inherited: error?.failureType === "subtestsFailed",
      message: String(error?.cause?.message ?? error?.message ?? ""),
      trace: String(error?.cause?.stack ?? ""),
      file: data.file ?? "",
      line: data.line ?? null,
    }) + "\n";
  }
}
