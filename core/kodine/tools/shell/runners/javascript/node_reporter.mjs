// One JSON line for each result of `node --test`. Node's own JUnit reporter lists an empty
// suite as a passing test, and leaves out a test that fails after its subtests have passed.
export default async function* report(events) {
  const names = [];
  const unfinished = new Map();
  for await (const { type, data } of events) {
    const key = `${data?.file}:${data?.line}:${data?.name}`;
    // A file is announced like a test, but has no result unless it fails or is empty.
    if (type === "test:dequeue" && !data.file?.endsWith(data.name)) unfinished.set(key, data.name);
    if (type === "test:start") names[data.nesting] = data.name;
    if (type !== "test:pass" && type !== "test:fail") continue;
    unfinished.delete(key);
    const error = data.details?.error;
    yield JSON.stringify({
      name: [...names.slice(0, data.nesting), data.name].join(" "),
      title: data.name,
      failed: type === "test:fail",
      // Each holds the reason, which may be empty.
      skipped: (data.skip ?? data.todo ?? false) !== false,
      suite: data.details?.type === "suite",
      inherited: error?.failureType === "subtestsFailed",
      message: String(error?.cause?.message ?? error?.message ?? ""),
      trace: String(error?.cause?.stack ?? ""),
      file: data.file ?? "",
      line: data.line ?? null,
    }) + "\n";
  }
  // After process.exit(0) in a test, node reports success for those that had finished.
  for (const name of unfinished.values()) yield JSON.stringify({ name, unfinished: true }) + "\n";
}
