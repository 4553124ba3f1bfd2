
// The memory map: addresses from left to right, beside the same waves as the graph.

const placed = resources.filter((resource) => resource.at);

function drawMemory() {
  const [margin, gap] = [8, blocks.length > 24 ? 0 : 3];
  const room = $("#memory").clientWidth - 2 * margin - gap * (blocks.length - 1);
  const height = waves.length ? waves.at(-1).box.y + waves.at(-1).box.height : 0;
  // A block that is tiny beside the others still gets a column that can be seen.
  const least = Math.min(10, room / 4 / blocks.length);
  let x = margin;
  for (const block of blocks) {
    block.box = { x, y: 0, width: least + ((room - least * blocks.length) * block.bytes) / plan.packedBytes, height };
    x += block.box.width + gap;
  }

  // The smallest go last, since their least width may overlap a neighbour.
  const tenants = [...placed].sort((a, b) => b.at.bytes - a.at.bytes).map((resource) => {
    const { block, offset, first, last } = resource.at;
    const scale = blocks[block].box.width / blocks[block].bytes;
    const box = {
      x: blocks[block].box.x + offset * scale,
      y: waves[first].box.y + 2,
      width: Math.max(2, resource.at.bytes * scale - 1),
      height: waves[last].box.y + waves[last].box.height - waves[first].box.y - 4,
    };
    const isUpright = box.width < 70 && box.height > box.width;
    const tenant = link(resource, `tenant ${resource.format ? "texture" : "buffer"}${isUpright ? " upright" : ""}`,
      box.width >= 13 && make("span", "", resource.name));
    tenant.style.setProperty("--shade", (resource.index * 5) % 7);
    tenant.title = joined(resource.name, resource.format, bytes(resource.at.bytes));
    return (resource.element = place(tenant, box));
  });
  const columns = gap ? blocks.map((block) => place(make("div", "block"), block.box)) : [];
  $("#memory").replaceChildren(make("div", "", columns, tenants));
}

// The transients that have some of this one's bytes at another time.
function housemates({ at }) {
  const meets = (other) => other.block === at.block && other.offset < at.offset + at.bytes && at.offset < other.offset + other.bytes;
  return placed.filter((other) => other.at !== at && meets(other.at)).sort((a, b) => a.at.first - b.at.first);
}
