
// The selection and the search live in the address, so that Back works and a link can be shared.
// An address says what a thing is, and not where, so it outlasts edits to the rest of the graph.

const FRAME = "frame";
const byAddress = new Map();

function groupBy(things, key) {
  const groups = new Map();
  things.forEach((thing) => (groups.get(key(thing)) ?? groups.set(key(thing), []).get(key(thing))).push(thing));
  return groups;
}

// An entity's id, and the number in a name such as "copy #3", change as others are added.
const stem = (thing) => (thing.name.endsWith(thing.id) ? thing.name.slice(0, -thing.id.length) : thing.name.replace(/ #\d+/g, ""));

// A name that is the thing's own is enough. Other things also need the `context` that tells them apart.
function giveAddresses(kind, things, context) {
  const namesakes = groupBy(things, stem);
  const fieldsOf = (thing) => {
    const isOwnName = stem(thing) === thing.name && namesakes.get(thing.name).length === 1;
    return String(new URLSearchParams({ [kind]: stem(thing), ...(isOwnName ? {} : context(thing)) }));
  };
  for (const [fields, twins] of groupBy(things, fieldsOf)) {
    twins.forEach((thing, index) => {
      // With the count in it, a link to one of several twins dies when another is added.
      thing.address = twins.length > 1 ? `${fields}&twin=${index + 1}of${twins.length}` : fields;
      byAddress.set(thing.address, thing);
    });
  }
}

const someNames = (things) => distinct(things.map(stem)).filter(Boolean).slice(0, 6).join(" ");
giveAddresses("pass", [...steps, ...absentees].sort((a, b) => a.order - b.order), (pass) => ({
  with: joined(...pass.groups.map((name) => stem({ name, id: pass.id })), someNames(pass.uses.map((use) => use.resource))),
}));
giveAddresses("resource", resources, (resource) => ({
  with: someNames(resource.users.slice(0, 1).flatMap(({ step }) => [step, ...step.uses.map((use) => use.resource)])),
}));
waves.forEach((wave) => byAddress.set((wave.address = `wave=${wave.index}`), wave));

const addressFields = () => new URLSearchParams(location.hash.slice(1));
const selection = () => byAddress.get(String(addressFields()));
const searched = () => addressFields().get("find");
const searchAddress = (text) => String(new URLSearchParams({ find: text }));
const isDeadLink = () => !["", `#${FRAME}`].includes(location.hash) && !selection() && searched() === null;
