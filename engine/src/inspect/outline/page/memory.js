
// The memory map: addresses from left to right, beside the same waves as the graph.

const placed = resources.filter((resource) => resource.at);
// The least width of a transient, with the gap beside it. It is enough to click on.
const MIN_TENANT = 8;
// Where small transients need room, the others shrink to no less than this, and then the map widens.
const MIN_SHRINK = 0.25;

// For each block: every offset at which a transient starts or ends, with the starts of those that end there.
blocks.forEach((block) => (block.cuts = new Map([[0, []], [block.bytes, [0]]])));
for (const { at } of placed) {
  const { cuts } = blocks[at.block];
  [at.offset, at.offset + at.bytes].forEach((offset) => cuts.has(offset) || cuts.set(offset, []));
  cuts.get(at.offset + at.bytes).push(at.offset);
}
blocks.forEach((block) => (block.cuts = [...block.cuts].sort(([a], [b]) => a - b)));

// Gives each offset its place, in proportion except where a transient would be too narrow.
// Returns the whole width.
function spread(pixelsPerByte) {
  const [margin, gap] = [8, blocks.length > 24 ? 0 : 3];
  let x = margin;
  for (const block of blocks) {
    let previous = 0;
    block.x = new Map();
    for (const [offset, starts] of block.cuts) {
      x = Math.max(x + (offset - previous) * pixelsPerByte, greatest(starts, (start) => (block.x.get(start) ?? x) + MIN_TENANT));
      block.x.set(offset, x);
      previous = offset;
    }
    x += gap;
  }
  return x - gap + margin;
}

// Makes the map's column as wide as it needs. It takes no more than its share from the graph's.
function sizeMemory() {
  const room = Math.round(Math.min(Math.max(190, 0.26 * $("main").clientWidth), 420));
  const full = room / (plan.packedBytes || 1);
  let [fits, tooWide] = [MIN_SHRINK * full, full];
  while (tooWide - fits > full / 500) {
    const middle = (fits + tooWide) / 2;
    [fits, tooWide] = spread(middle) <= room ? [middle, tooWide] : [fits, middle];
  }
  $("main").style.cssText = `--map:${room}px;--overflow:${Math.max(0, Math.ceil(spread(fits)) - room)}px`;
}

function drawMemory() {
  const height = waves.length ? waves.at(-1).box.y + waves.at(-1).box.height : 0;
  const tenants = placed.map((resource) => {
    const { block, offset, first, last } = resource.at;
    const { x } = blocks[block];
    const box = {
      x: x.get(offset),
      y: waves[first].box.y + 2,
      width: x.get(offset + resource.at.bytes) - x.get(offset) - 1,
      height: waves[last].box.y + waves[last].box.height - waves[first].box.y - 4,
    };
    const isUpright = box.width < 70 && box.height > box.width;
    const tenant = link(resource, `tenant ${resource.format ? "texture" : "buffer"}${isUpright ? " upright" : ""}`,
      box.width >= 13 && make("span", "", resource.name));
    tenant.style.setProperty("--shade", (resource.index * 5) % 7);
    tenant.title = joined(resource.name, resource.format, bytes(resource.at.bytes));
    return (resource.element = place(tenant, box));
  });
  const column = ({ x, bytes: size }) => place(make("div", "block"), { x: x.get(0), y: 0, width: x.get(size) - x.get(0), height });
  const columns = blocks.length > 24 ? [] : blocks.map(column);
  $("#memory").replaceChildren(make("div", "", columns, tenants));
}

// The transients that have some of this one's bytes at another time.
function housemates({ at }) {
  const meets = (other) => other.block === at.block && other.offset < at.offset + at.bytes && at.offset < other.offset + other.bytes;
  return placed.filter((other) => other.at !== at && meets(other.at)).sort((a, b) => a.at.first - b.at.first);
}
