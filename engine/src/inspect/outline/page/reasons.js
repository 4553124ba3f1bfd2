
// Why a pass runs later than its edges allow, and why one is culled. Both follow from the plan.

// The transients that a pass starts, each with those that have its memory in or after this wave.
function takeoversOf(started, since) {
  return started.flatMap((resource) =>
    housemates(resource)
      .filter(({ at }) => since <= at.last && at.last < resource.at.first)
      .map((previous) => ({ resource, previous, lastUser: previous.users.at(-1).step }))
      .reverse());
}

// `reason` is null for a pass that runs as soon as those that it follows have.
function delayOf(step) {
  const ready = greatest(step.incoming, (edge) => edge.from.wave.index + 1);
  if (ready >= step.wave.index) return { reason: null, takeovers: [] };
  const missed = waves.slice(ready, step.wave.index).find((wave) => wave.lane === step.wave.lane);
  const started = distinct(step.uses.map((use) => use.resource)).filter(({ at }) => at?.first === step.wave.index);
  const takeovers = missed ? takeoversOf(started, missed.index) : [];
  const size = bytes(started.reduce((sum, { at }) => sum + at.bytes, 0));
  const isAsWritten = steps.length === waves.length && steps.every((it, index) => it.order >= (steps[index - 1]?.order ?? 0));
  const cause =
    !missed ? `this is the next wave in the ${step.wave.lane} lane`
    : takeovers.length ? "the memory that it needs is still in use"
    : isAsWritten ? "the passes run one at a time, in the order written"
    : started.length ? `starting sooner would keep ${size} more of transients live`
    : "it is kept beside the passes that need it, or behind others that wait for memory";
  return { reason: `Its edges allow wave ${ready}, but ${cause}.`, takeovers };
}

// The later uses of what a culled pass writes: by passes that would have read it, and by the first
// that replaces it.
function heirsOf(pass) {
  const [readers, replacers] = [[], []];
  const written = pass.uses.filter((use) => use.verb !== "reads").map((use) => use.resource);
  for (const resource of pass.state === "culled" ? distinct(written) : []) {
    resource.allUsers ??= [...resource.users, ...resource.absentUsers].sort((a, b) => a.step.order - b.step.order);
    for (const use of resource.allUsers) {
      if (use.step.order <= pass.order) continue;
      if (use.verb === "replaces" && !use.part) {
        if (!readers.some((it) => it.resource === resource)) replacers.push(use);
        break;
      }
      if (use.step.type === "absent" && use.verb !== "replaces" && readers.at(-1)?.step !== use.step) readers.push(use);
    }
  }
  return { readers, replacers };
}

// Following readers from a culled pass: those that are off or held back, or that nothing reads.
function chainEnds(pass) {
  const [reached, ends] = [new Set([pass]), []];
  for (const next of reached) {
    const { readers } = heirsOf(next);
    readers.forEach((use) => reached.add(use.step));
    if (!readers.length && next !== pass) ends.push(next);
  }
  return ends;
}
