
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

const styleOf = (thing) => thing.kind ?? (thing.format ? "texture" : "buffer");
const mention = (thing) => link(thing, `mention ${styleOf(thing)}`, thing.name);
const line = (thing, note) => make("div", "line", mention(thing), make("span", "note", note));
const stepLine = (step) => line(step, time(step.time) || `wave ${step.wave.index}`);
const absentLine = ({ name, reason }) => [make("div", "absent", name), make("div", "why", reason)];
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
  if (thing.time === null) return totalTime !== null && "not measured";
  return joined(time(thing.time), totalTime > 0 && `${Number(((100 * thing.time) / totalTime).toPrecision(2))}% of the frame`);
}

function edgeLines(other, edge) {
  const reason = ({ hazard, resource, part }) =>
    make("div", "why", make("span", `hazard ${hazard.style}`, hazard.name), " ", link(resource, "", resource.name), part && `, ${part}`);
  return [line(other, `wave ${other.wave.index}`), ...edge.reasons.map(reason)];
}

function describeStep(step) {
  return [
    ...heading(step.name, step.work, {
      Wave: link(step.wave, "", `${step.wave.index} (${step.wave.lane})`),
      "GPU time": gpuTime(step),
      In: step.groups.join(" › "),
      Entity: step.id,
    }),
    section("Must follow", step.incoming.toReversed(), (edge) => edgeLines(edge.from, edge)),
    section("Must precede", step.outgoing, (edge) => edgeLines(edge.to, edge)),
    section("Uses", step.uses, (use) => line(use.resource, joined(use.part, `${use.verb} (${use.usage})`))),
    section("Draws", step.draws, (name) => name),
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

function describeFrame() {
  const largest = (things, measure) => things.filter((it) => measure(it) !== null).sort((a, b) => measure(b) - measure(a));
  const hint = steps.length ? "Select a pass to see why it runs where it does." : "No pass runs in this frame.";
  return [
    ...heading("This frame", hint, {
      Transients: plan.packedBytes > 0 && bytes(plan.packedBytes),
      Unshared: plan.packedBytes > 0 && bytes(plan.unaliasedBytes),
      "Most live": plan.packedBytes > 0 && bytes(plan.lowerBoundBytes),
      Edges: joined(count(edges.length), edges.length > MAX_DRAWN_EDGES && "drawn only for the selected pass"),
    }),
    section("Held back", plan.heldBack, absentLine),
    section("Slowest passes", largest(steps, (step) => step.time).slice(0, 8), stepLine),
    section("Culled", plan.culled, absentLine, 5),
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
