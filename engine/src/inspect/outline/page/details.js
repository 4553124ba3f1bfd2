
// The side panel: what is known of the selection, or of the whole frame.

// Long lists start short, so that selecting stays quick.
function section(title, things, row, firstRows = 40) {
  if (!things.length) return null;
  const item = (thing) => make("li", "", row(thing));
  const list = make("ul", "", things.slice(0, firstRows).map(item));
  const more = things.length > firstRows && make("button", "more", `Show all ${count(things.length)}`);
  if (more) {
    more.onclick = () => {
      things.slice(firstRows).forEach((thing) => list.append(item(thing)));
      more.remove();
    };
  }
  return make("section", "", make("h3", "", title, make("span", "", count(things.length))), list, more);
}

const styleOf = (thing) => (thing.type === "absent" ? "absent" : (thing.kind ?? (thing.format ? "texture" : "buffer")));
const mention = (thing) => link(thing, `mention ${styleOf(thing)}`, thing.name);
const line = (thing, note) => make("div", "line", mention(thing), make("span", "note", note));
const stepLine = (step) => line(step, time(step.time) || `wave ${step.wave.index}`);
const why = (...parts) => make("div", "why", parts);
const named = (thing) => link(thing, "", thing.name);
const absentLine = (pass) => [line(pass, pass.state), why(pass.reason)];
const lifetime = ({ at }) => (at.first === at.last ? `wave ${at.first}` : `waves ${at.first} to ${at.last}`);

function heading(name, subtitle, facts) {
  const known = Object.entries(facts).filter(([, value]) => value);
  return [
    make("h2", "", name),
    make("p", "subtitle", subtitle),
    make("dl", "facts", known.flatMap(([term, value]) => [make("dt", "", term), make("dd", "", value)])),
  ];
}

function gpuTime(thing) {
  if (thing.time === null && thing.wave && isTimedTogether(thing.wave)) {
    return `part of ${time(thing.wave.time)}, for the ${count(thing.wave.steps.length)} passes of its wave`;
  }
  if (thing.time === null) return totalTime !== null && "not measured";
  return joined(time(thing.time), totalTime > 0 && `${Number(((100 * thing.time) / totalTime).toPrecision(2))}% of the frame`);
}

function edgeLines(other, edge) {
  const reason = ({ hazard, resource, part }) =>
    why(make("span", `hazard ${hazard.style}`, hazard.name), " ", named(resource), part && `, ${part}`);
  return [line(other, `wave ${other.wave.index}`), ...edge.reasons.map(reason)];
}

function takeoverLines({ resource, previous, lastUser }) {
  return [
    line(lastUser, `wave ${lastUser.wave.index}`),
    why(named(resource), " takes the memory of ", named(previous), ", which this pass is the last to use"),
  ];
}

function describeStep(step, delay) {
  return [
    ...heading(step.name, step.work, {
      Wave: link(step.wave, "", `${step.wave.index} (${step.wave.lane})`),
      Waits: delay.reason,
      "GPU time": gpuTime(step),
      In: step.groups.join(" › "),
      Runs: step.conditions,
      Entity: step.id,
    }),
    section("Fused into it", step.fused, (name) => name),
    section("Not fused into it", step.apart, ([name, reason]) => [make("div", "line", name), why(reason)]),
    section("Waits for memory", delay.takeovers, takeoverLines),
    section("Must follow", step.incoming.toReversed(), (edge) => edgeLines(edge.from, edge)),
    section("Must precede", step.outgoing, (edge) => edgeLines(edge.to, edge)),
    section("Uses", step.uses, (use) => line(use.resource, joined(use.part, `${use.verb} (${use.usage})`))),
    section("Draws", step.draws, (name) => name),
  ];
}

function describeAbsent(pass) {
  const { readers, replacers } = heirsOf(pass);
  const through = ({ step, resource, verb }) => [line(step, step.state ?? `wave ${step.wave.index}`), why(`${verb} `, named(resource))];
  const isUnread = pass.state === "culled" && !readers.length && !replacers.length;
  return [
    ...heading(pass.name, pass.state, {
      Why: pass.reason,
      Readers: isUnread && "No later pass reads what it writes.",
      In: pass.groups.join(" › "),
      Entity: pass.id,
    }),
    section("Its readers, which don't run", readers, through),
    section("Replaced unread by", replacers, through),
    section("The chain of readers ends at", chainEnds(pass).filter((end) => readers.every((use) => use.step !== end)), absentLine),
    section("Would use", pass.uses, (use) => line(use.resource, use.verb)),
  ];
}

function describeResource(resource) {
  const { at } = resource;
  return [
    ...heading(resource.name, `${resource.lifetime} ${styleOf(resource)}`, {
      Format: resource.format,
      Size: bytes(resource.bytes),
      Lives: at && lifetime(resource),
      Place: at && `${blocks[at.block].kind} ${at.block}, bytes ${at.offset}..${at.offset + at.bytes}`,
      Entity: resource.id,
    }),
    section("Used by", resource.users, (use) => line(use.step, joined(use.part, use.verb, `wave ${use.step.wave.index}`))),
    section("Would be used by", resource.absentUsers, (use) => line(use.step, joined(use.verb, use.step.state))),
    section("Shares memory with", at ? housemates(resource) : [], (other) => line(other, lifetime(other))),
  ];
}

function describeWave(wave) {
  const live = placed.filter(({ at }) => at.first <= wave.index && wave.index <= at.last);
  return [
    ...heading(wave.name, wave.lane === "raw" ? "raw Vulkan commands" : "recorded through wgpu", {
      Barrier: wave.barrier,
      "GPU time": gpuTime(wave),
      Live: bytes(live.reduce((sum, { at }) => sum + at.bytes, 0)),
    }),
    section("Passes", wave.steps, (step) => line(step, time(step.time) || step.work)),
    section("Live transients", live, (resource) => line(resource, bytes(resource.at.bytes))),
  ];
}

// Passes that were timed together are listed together, with their wave's time.
function slowLine(thing) {
  if (thing.type === "step") return stepLine(thing);
  const title = link(thing, "mention", `${thing.name}: ${count(thing.steps.length)} passes together`);
  const some = thing.steps.slice(0, 6).flatMap((step, index) => [index > 0 && ", ", named(step)]);
  return [make("div", "line", title, make("span", "note", time(thing.time))), why(...some, thing.steps.length > 6 && ", …")];
}

function describeFrame(notice) {
  const largest = (things, measure) => things.filter((it) => measure(it) !== null).sort((a, b) => measure(b) - measure(a));
  const hint = notice || (steps.length ? "Select a pass to see why it runs where it does." : "No pass runs in this frame.");
  return [
    ...heading("This frame", hint, {
      Transients: plan.packedBytes > 0 && bytes(plan.packedBytes),
      Unshared: plan.packedBytes > 0 && bytes(plan.unaliasedBytes),
      "Most live": plan.packedBytes > 0 && bytes(plan.lowerBoundBytes),
      Edges: joined(count(edges.length), edges.length > MAX_DRAWN_EDGES && "drawn only for the selected pass"),
    }),
    section("Held back", plan.heldBack, absentLine),
    section("Slowest passes", largest([...steps, ...waves.filter(isTimedTogether)], (it) => it.time).slice(0, 8), slowLine),
    section("Culled", plan.culled, absentLine, 5),
    section("Off", plan.off, absentLine, 5),
    section("Resources", largest(resources, (it) => it.bytes), (it) => line(it, joined(it.lifetime, bytes(it.bytes)))),
  ];
}

function describeMatches(text, matches) {
  const total = Object.values(matches).reduce((sum, some) => sum + some.length, 0);
  return [
    ...heading(`“${text}”`, total === 1 ? "1 match" : `${count(total)} matches`, {}),
    section("Passes", matches.steps, stepLine),
    section("Resources", matches.resources, (it) => line(it, bytes(it.bytes))),
    section("Not run", matches.absent, absentLine),
  ];
}
