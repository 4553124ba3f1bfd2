// The plan with its cross-references, and the helpers that the other scripts share.

const plan = JSON.parse(document.getElementById("plan").textContent);

// In the order of `HazardKind`.
const HAZARDS = [
  { style: "raw", name: "read after write" },
  { style: "war", name: "write after read" },
  { style: "waw", name: "write after write" },
];

const { waves, resources, blocks } = plan;
const steps = waves.flatMap((wave) => wave.steps);
const edges = [];
// The passes that don't run.
const absentees = Object.entries({ "held back": plan.heldBack, culled: plan.culled, off: plan.off })
  .flatMap(([state, passes]) => passes.map((pass) => Object.assign(pass, { type: "absent", state })));

waves.forEach((wave, index) => {
  Object.assign(wave, { type: "wave", index, name: `Wave ${index}` });
  wave.steps.forEach((step) => (step.wave = wave));
});
resources.forEach((resource, index) => Object.assign(resource, { type: "resource", index, users: [], absentUsers: [] }));
steps.forEach((step, index) => {
  Object.assign(step, { type: "step", index, shortName: step.name, incoming: [], outgoing: [] });
  if (step.kind === "check") step.name = `check ${step.name}`;
});
for (const step of [...steps, ...absentees]) {
  step.uses = step.uses.map(([id, verb, usage, part]) => ({ step, resource: resources[id], verb, usage, part }));
  step.uses.forEach((use) => use.resource[step.type === "step" ? "users" : "absentUsers"].push(use));
}
// The reasons for one edge come together.
for (const [before, after, kind, id, part] of plan.reasons) {
  const [from, to] = [steps[before], steps[after]];
  if (edges.at(-1)?.from !== from || edges.at(-1).to !== to) {
    edges.push({ from, to, reasons: [], hazard: HAZARDS[kind] });
    from.outgoing.push(edges.at(-1));
    to.incoming.push(edges.at(-1));
  }
  const edge = edges.at(-1);
  edge.reasons.push({ hazard: HAZARDS[kind], resource: resources[id], part });
  // An edge is drawn as its strongest reason.
  if (kind === 0 || edge.hazard.style === "war") edge.hazard = HAZARDS[kind];
}

const timedWaves = waves.filter((wave) => wave.time !== null);
const totalTime = timedWaves.length ? timedWaves.reduce((sum, wave) => sum + wave.time, 0) : null;

const isTimedTogether = (wave) => wave.time !== null && wave.steps.length > 1 && wave.steps.every((step) => step.time === null);

const $ = (selector) => document.querySelector(selector);

// Strings become text nodes, so a name is never read as markup.
function make(tag, classes, ...children) {
  const element = document.createElement(tag);
  element.className = classes;
  children.flat().forEach((child) => child && element.append(child));
  return element;
}

// Something to click that selects a pass, a wave or a resource.
function link(thing, classes, ...children) {
  const element = make("a", classes, ...children);
  element.href = `#${thing.address}`;
  return element;
}

function place(element, { x, y, width, height }) {
  element.style.cssText += `left:${x}px;top:${y}px;width:${width}px;height:${height}px`;
  return element;
}

function scaled(value, base, units) {
  let unit = 0;
  for (; value >= base && unit < units.length - 1; unit++) value /= base;
  return `${value.toFixed(unit === 0 || value >= 100 ? 0 : value >= 10 ? 1 : 2)} ${units[unit]}`;
}

const bytes = (count) => scaled(count, 1024, ["B", "KiB", "MiB", "GiB"]);
const time = (nanoseconds) => (nanoseconds === null ? "" : scaled(nanoseconds, 1000, ["ns", "µs", "ms", "s"]));
const count = (number) => number.toLocaleString("en");
const distinct = (things) => [...new Set(things)];
const joined = (...parts) => parts.filter(Boolean).join(" · ");
const greatest = (things, measure) => things.reduce((most, thing) => Math.max(most, measure(thing) ?? 0), 0);
