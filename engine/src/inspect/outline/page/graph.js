
// The graph: a row for each wave, from top to bottom.

const NODE_HEIGHT = 24;
const LINE_HEIGHT = 40;
const TILE_LINE_HEIGHT = 30;
const MIN_COLUMN = 176;
const MAX_COLUMN = 290;
const MIN_TILE = 22;
// Beside each column, for the edges that skip rows.
const TRACKS = 6;
const TRACK_GAP = 4;
const GUTTER = TRACKS * TRACK_GAP + 8;
// With more edges than this, only those of the selected pass are drawn.
const MAX_DRAWN_EDGES = 20000;

function svg(tag, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  Object.entries(attributes).forEach(([name, value]) => element.setAttribute(name, value));
  return element;
}

const centre = (step) => step.box.x + step.box.width / 2;

// Under the latest pass that it follows, so that chains run straight down.
function wantedX(step) {
  const latest = greatest(step.incoming, (edge) => edge.from.wave.index);
  const parents = step.incoming.filter((edge) => edge.from.wave.index === latest);
  return parents.length ? parents.reduce((sum, edge) => sum + centre(edge.from), 0) / parents.length : null;
}

// Gives each step and wave its box. Returns the whole height.
function layOut(width, tilesWideWaves) {
  const columns = Math.max(1, Math.min(Math.floor(width / MIN_COLUMN), greatest(waves, (wave) => wave.steps.length)));
  const pitch = Math.min(MAX_COLUMN, (width - 10) / columns);
  const left = (width - 10 - pitch * columns) / 2;
  let y = 0;
  for (const wave of waves) {
    const wanted = new Map(wave.steps.map((step) => [step, wantedX(step)]));
    const isTiled = tilesWideWaves && wave.steps.length > 3 * columns;
    const perLine = isTiled ? Math.min(wave.steps.length, Math.floor((width - 20) / MIN_TILE)) : columns;
    const wraps = wave.steps.length > perLine;
    // Where a wave wraps, the order written keeps each chain in the same place from wave to wave.
    const sorted = wraps ? wave.steps : wave.steps.toSorted((a, b) => (wanted.get(a) ?? width) - (wanted.get(b) ?? width));
    wave.isCrowded = isTiled && wraps;
    const lineHeight = wave.isCrowded ? TILE_LINE_HEIGHT : LINE_HEIGHT;
    let next = 0;
    sorted.forEach((step, index) => {
      let column = index % perLine;
      if (sorted.length < columns) {
        const nearest = Math.round(((wanted.get(step) ?? width / 2) - left - GUTTER / 2) / pitch - 0.51);
        column = Math.min(Math.max(next, nearest), columns - sorted.length + index);
        next = column + 1;
      }
      const top = y + (LINE_HEIGHT - NODE_HEIGHT) / 2 + Math.floor(index / perLine) * lineHeight;
      const tile = (width - 20) / perLine;
      step.isTile = isTiled;
      step.box = isTiled
        ? { x: 12 + column * tile, y: top, width: tile - 4, height: NODE_HEIGHT }
        : { x: left + column * pitch + GUTTER, y: top, width: pitch - GUTTER, height: NODE_HEIGHT };
    });
    // A long name may run on over the free columns to its right.
    sorted.forEach(({ box }, index) => {
      const neighbour = sorted[index + 1]?.box;
      box.room = (neighbour?.y === box.y ? neighbour.x - GUTTER : width - 10) - box.x;
    });
    wave.box = { y, height: LINE_HEIGHT + (Math.ceil(sorted.length / perLine) - 1) * lineHeight };
    y += wave.box.height;
  }
  return y;
}

const skipsRows = ({ from, to }) => to.box.y - from.box.y > LINE_HEIGHT;

// A step's long edges share one line down its gutter, on the track that is free soonest.
function chooseTracks() {
  const gutters = new Map();
  for (const step of steps.filter((step) => step.outgoing.some(skipsRows))) {
    if (!gutters.has(step.box.x)) gutters.set(step.box.x, Array.from({ length: TRACKS }, () => 0));
    const busyUntil = gutters.get(step.box.x);
    const free = busyUntil.findIndex((y) => y < step.box.y);
    const track = step.isTile ? -1 : free >= 0 ? free : busyUntil.indexOf(Math.min(...busyUntil));
    if (track >= 0) busyUntil[track] = Math.max(busyUntil[track], greatest(step.outgoing, (edge) => edge.to.box.y));
    step.trunk = step.box.x - 6 - track * TRACK_GAP;
  }
  for (const step of steps) {
    const origin = (edge) => (skipsRows(edge) ? edge.from.trunk : centre(edge.from));
    const gap = Math.min(9, (step.box.width - 10) / step.incoming.length);
    const sorted = step.incoming.toSorted((a, b) => origin(a) - origin(b));
    // An edge from straight above stays straight, if the others fit beside it.
    const straight = sorted.findIndex((edge) => origin(edge) === centre(step));
    const fits = straight >= 0 && sorted.length * gap < step.box.width / 2;
    sorted.forEach((edge, index) => (edge.port = centre(step) + (index - (fits ? straight : (sorted.length - 1) / 2)) * gap));
  }
}

function route(edge) {
  const { from, to, port } = edge;
  const [end, above] = [to.box.y, to.box.y - (LINE_HEIGHT - NODE_HEIGHT)];
  if (!skipsRows(edge)) {
    const [x, y] = [centre(from), from.box.y + NODE_HEIGHT];
    return `M${x} ${y}C${x} ${end - 3} ${port} ${y + 3} ${port} ${end}`;
  }
  const [x, y] = [from.trunk, from.box.y + NODE_HEIGHT / 2];
  const turn = Math.sign(port - x) * Math.min(7, Math.abs(port - x) / 2);
  const level = to.wave.isCrowded ? end - 3 : above + 6 + (((from.box.x - x) / TRACK_GAP) % 3) * 1.5;
  return `M${from.box.x} ${y}Q${x} ${y} ${x} ${y + 7}V${level - 7}Q${x} ${level} ${x + turn} ${level}` +
    `H${port - turn}Q${port} ${level} ${port} ${end}`;
}

// Nearby edges share an element: few enough to be quick, and small enough to skip when out of view.
function drawEdges(layer, some) {
  const paths = new Map();
  for (const edge of some) {
    const key = `${edge.hazard.style} ${skipsRows(edge) ? "long" : "short"} rows-${edge.to.wave.index >> 4}`;
    paths.set(key, (paths.get(key) ?? "") + route(edge));
  }
  layer.replaceChildren();
  paths.forEach((d, key) => layer.append(svg("path", { d, class: key })));
}

const slowest = greatest(steps, (step) => step.time);

function drawNode(step) {
  // A pass that is alone has its wave's time, which is at the left already.
  const showsTime = step.time !== null && !step.isTile && step.wave.steps.length > 1;
  const node = link(step, `node ${step.kind}${step.isTile ? " tile" : ""}`,
    step.box.width > 36 && make("span", "name", step.shortName),
    showsTime && make("span", "time", time(step.time)));
  node.title = joined(step.name, step.work, time(step.time));
  if (step.isTile && step.time) node.style.setProperty("--heat", step.time / slowest);
  if (!step.isTile) node.style.cssText = `min-width:${step.box.width}px;max-width:${step.box.room}px;`;
  return (step.element = place(node, step.box));
}

function drawWave(wave, longest) {
  const bar = make("span", "bar");
  bar.style.width = `${(100 * (wave.time ?? 0)) / (longest || 1)}%`;
  const row = link(wave, "wave",
    make("span", "number", `${wave.index}`), make("span", `lane ${wave.lane}`, wave.lane),
    make("span", "meter", wave.time !== null && [make("span", "time", time(wave.time)), bar]));
  row.style.height = `${wave.box.height}px`;
  return (wave.element = row);
}

function drawGraph(tilesWideWaves) {
  const width = $("#graph").clientWidth;
  const height = layOut(width, tilesWideWaves);
  chooseTracks();
  const picture = svg("svg", { width, height });
  const hasRoom = ({ from, to }) => !from.wave.isCrowded && !to.wave.isCrowded;
  picture.append(svg("g", { id: "edges" }), svg("g", { id: "chosen-edges" }));
  drawEdges(picture.firstChild, edges.length > MAX_DRAWN_EDGES ? [] : edges.filter(hasRoom));
  $("#graph").replaceChildren(make("div", "", picture, steps.map(drawNode)));
  const longest = greatest(waves, (wave) => wave.time);
  $("#waves").replaceChildren(make("div", "", waves.map((wave) => drawWave(wave, longest))));
}

function drawTimeline() {
  const segments = timedWaves.map((wave) => {
    const main = wave.steps.reduce((a, b) => ((b.time ?? 0) > (a.time ?? 0) ? b : a));
    const name = wave.steps.length === 1 ? main.name : `${main.name} + ${count(wave.steps.length - 1)}`;
    const segment = link(wave.steps.length === 1 ? main : wave, main.kind, wave.time > totalTime / 30 && make("span", "", name));
    segment.style.flexGrow = wave.time;
    segment.title = joined(name, time(wave.time));
    return (wave.segment = segment);
  });
  $("#timeline").replaceChildren(make("div", timedWaves.length > 200 ? "dense" : "", segments));
  $("#timeline").hidden = totalTime === null;
}
