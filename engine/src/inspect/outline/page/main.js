
// The header, the selection and the search.

const compact = Object.assign(make("input", ""), { type: "checkbox", checked: true });
let marked = [];

function find(text) {
  const has = (name) => name.toLowerCase().includes(text.toLowerCase());
  return {
    steps: steps.filter((step) => [step.name, ...step.groups, ...step.draws, ...step.fused].some(has)),
    resources: resources.filter((resource) => has(resource.name)),
    absent: absentees.filter((pass) => [pass.name, ...pass.groups].some(has)),
  };
}

// What to show of a thing: its details, what it is related to, and the edges that say so.
function focusOn(thing) {
  if (thing.type === "step") {
    const its = [...thing.incoming, ...thing.outgoing];
    const related = [...its.flatMap(({ from, to }) => [from, to]), ...thing.uses.map((use) => use.resource)];
    const delay = delayOf(thing);
    const awaited = delay.takeovers.flatMap(({ previous, lastUser }) => [previous, lastUser]);
    return { panel: describeStep(thing, delay), related: [...related, ...awaited], edges: its };
  }
  if (thing.type === "absent") {
    return { panel: describeAbsent(thing), related: thing.uses.map((use) => use.resource), edges: [] };
  }
  if (thing.type === "wave") {
    const related = [...thing.steps, ...thing.steps.flatMap((step) => step.uses.map((use) => use.resource))];
    return { panel: describeWave(thing), related, edges: thing.steps.flatMap((step) => step.incoming) };
  }
  const its = edges.filter((edge) => edge.reasons.some((reason) => reason.resource === thing));
  const related = [...thing.users.map((use) => use.step), ...(thing.at ? housemates(thing) : [])];
  return { panel: describeResource(thing), related, edges: its };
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

  const notice = isDeadLink() && "The link is to something that this frame doesn't have.";
  const back = thing && Object.assign(make("a", "back", text ? "← Matches" : "← Frame"), { href: `#${unselected()}` });
  $("#details").replaceChildren(make("div", "", back, focus.panel ?? describeFrame(notice)));
  $("#details").scrollTop = 0;
}

function reveal() {
  const thing = selection();
  const element = thing?.element ?? thing?.users?.[0]?.step.element;
  if (!element) return;
  const [main, { top, bottom, left, right }] = [$("main"), element.getBoundingClientRect()];
  const view = main.getBoundingClientRect();
  const isHidden = bottom < $("#heads").getBoundingClientRect().bottom + 8 || top > view.top + main.clientHeight - 8;
  if (isHidden) main.scrollTop += (top + bottom - main.clientHeight) / 2 - view.top;
  if (left < view.left || right > view.left + main.clientWidth) main.scrollLeft += (left + right - main.clientWidth) / 2 - view.left;
}

function draw() {
  sizeMemory();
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

// The address to go back to from a selection.
const unselected = () => ($("#search").value ? searchAddress($("#search").value) : FRAME);

// The search box keeps its text while one of its matches is selected.
function followAddress() {
  if (!selection()) $("#search").value = searched() ?? "";
  show();
  reveal();
}

drawHeader();
drawTimeline();
draw();
followAddress();

let drawnWidth = $("main").clientWidth;
new ResizeObserver(() => {
  if (drawnWidth === $("main").clientWidth) return;
  drawnWidth = $("main").clientWidth;
  draw();
}).observe($("main"));
compact.addEventListener("change", () => {
  draw();
  reveal();
});
addEventListener("hashchange", followAddress);
$("#sheet").addEventListener("click", (event) => {
  if (selection() && !event.target.closest("a")) location.hash = unselected();
});
// A search is one entry in the history, however many keys it takes.
$("#search").addEventListener("input", () => {
  history[searched() === null ? "pushState" : "replaceState"](null, "", `#${searchAddress($("#search").value)}`);
  show();
});
addEventListener("keydown", (event) => {
  const isInSearch = event.target === $("#search");
  if (event.ctrlKey || event.metaKey || event.isComposing) return;
  if (event.key === "Escape") {
    // The browser would clear the box, and the search in the history with it.
    event.preventDefault();
    if (selection() || searched() !== null) location.hash = FRAME;
  } else if (event.key === "Enter" && isInSearch && searched()?.trim()) {
    $("#details li a")?.click();
  } else if (event.key === "/" && !isInSearch) {
    event.preventDefault();
    $("#search").focus();
    $("#search").select();
  }
});
