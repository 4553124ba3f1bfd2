
// The header, and the selection, which lives in the address so that Back works.

const compact = Object.assign(make("input", ""), { type: "checkbox", checked: true });
let marked = [];

function selection() {
  const [, type, index] = location.hash.match(/^#(step|wave|resource)-(\d+)$/) ?? [];
  return { step: steps, wave: waves, resource: resources }[type]?.[index];
}

function find(text) {
  const has = (name) => name.toLowerCase().includes(text.toLowerCase());
  return {
    steps: steps.filter((step) => [step.name, ...step.groups, ...step.draws].some(has)),
    resources: resources.filter((resource) => has(resource.name)),
    absent: [...plan.heldBack, ...plan.culled].filter((pass) => has(pass.name)),
  };
}

// What to show of a thing: its details, what it is related to, and the edges that say so.
function focusOn(thing) {
  if (thing.type === "step") {
    const its = [...thing.incoming, ...thing.outgoing];
    const related = [...its.flatMap(({ from, to }) => [from, to]), ...thing.uses.map((use) => use.resource)];
    return { panel: describeStep(thing), related, edges: its };
  }
  if (thing.type === "wave") {
    const related = [...thing.steps, ...thing.steps.flatMap((step) => step.uses.map((use) => use.resource))];
    return { panel: describeWave(thing), related, edges: thing.steps.flatMap((step) => step.incoming) };
  }
  const its = edges.filter((edge) => edge.reasons.some((reason) => reason.resource === thing));
  return { panel: describeResource(thing), related: thing.users.map((use) => use.step), edges: its };
}

function show() {
  const [thing, text] = [selection(), $("#search").value.trim()];
  let focus = { panel: null, related: [], edges: [] };
  if (thing) {
    focus = focusOn(thing);
  } else if (text) {
    const matches = find(text);
    focus = { panel: describeMatches(text, matches), related: [...matches.steps, ...matches.resources], edges: [] };
  }

  marked.forEach((element) => element.classList.remove("related", "selected"));
  const selected = [thing?.element, (thing?.wave ?? thing)?.segment].filter(Boolean);
  marked = [...selected, ...focus.related.map((it) => it.element).filter(Boolean)];
  marked.forEach((element) => element.classList.add("related"));
  selected.forEach((element) => element.classList.add("selected"));
  $("#sheet").classList.toggle("focused", Boolean(focus.panel));
  drawEdges($("#chosen-edges"), focus.edges.slice(0, MAX_DRAWN_EDGES));

  const back = thing && Object.assign(make("a", "back", text ? "← Matches" : "← Frame"), { href: "#frame" });
  $("#details").replaceChildren(make("div", "", back, focus.panel ?? describeFrame()));
  $("#details").scrollTop = 0;
}

function reveal() {
  const thing = selection();
  const element = thing?.element ?? thing?.users?.[0]?.step.element;
  if (!element) return;
  const { top, bottom } = element.getBoundingClientRect();
  const isHidden = bottom < $("#heads").getBoundingClientRect().bottom + 8 || top > $("main").getBoundingClientRect().bottom - 8;
  if (isHidden) element.scrollIntoView({ block: "center" });
}

function draw() {
  drawGraph(compact.checked);
  drawMemory();
  compact.parentElement.hidden = compact.checked && !steps.some((step) => step.isTile);
  show();
}

function drawHeader() {
  document.title = joined(plan.graph, "Heddle");
  $("h1").textContent = plan.graph || "Frame";
  $("#title p").textContent = plan.device;
  const saved = Math.floor(100 - (100 * plan.packedBytes) / plan.unaliasedBytes);
  const figures = [
    ["passes", count(plan.passes)],
    ["waves", count(waves.length)],
    ["barriers", count(waves.filter((wave) => wave.barrier !== null).length)],
    ["culled", count(plan.culled.length)],
    plan.heldBack.length > 0 && ["held back", count(plan.heldBack.length)],
    [saved > 0 ? `transients, ${saved}% saved` : "transients", bytes(plan.packedBytes)],
    totalTime === null ? ["GPU time not measured", "–"] : ["on the GPU", time(totalTime)],
  ];
  figures.filter(Boolean).forEach(([term, value]) => $("#figures").append(make("div", "", make("dt", "", term), make("dd", "", value))));

  const kinds = ["dispatch", "render", "transfer", "host", "check"].filter((kind) => steps.some((step) => step.kind === kind));
  $("#legend").append(
    ...kinds.map((kind) => make("span", `mention ${kind}`, kind)),
    ...HAZARDS.map((hazard) => make("span", `key ${hazard.style}`, hazard.name)),
    make("label", "", compact, "shrink wide waves"),
  );
  $("#memory-head").append("Transient memory", make("span", "mention texture", "texture"), make("span", "mention buffer", "buffer"));
}

function deselect() {
  if (selection()) location.hash = "frame";
  show();
}

drawHeader();
drawTimeline();
draw();
reveal();

let drawnWidth = $("#graph").clientWidth;
new ResizeObserver(() => {
  if (drawnWidth === $("#graph").clientWidth) return;
  drawnWidth = $("#graph").clientWidth;
  draw();
}).observe($("#graph"));
compact.onchange = () => (draw(), reveal());
addEventListener("hashchange", () => (show(), reveal()));
$("#sheet").onclick = (event) => event.target.closest("a") || deselect();
$("#search").oninput = () => {
  history.replaceState(null, "", "#frame");
  show();
};
$("#search").onkeydown = (event) => event.key === "Enter" && $("#details li a")?.click();
addEventListener("keydown", (event) => {
  if (event.key === "Escape") {
    $("#search").value = "";
    deselect();
  } else if (event.key === "/" && event.target !== $("#search")) {
    event.preventDefault();
    $("#search").focus();
  }
});
