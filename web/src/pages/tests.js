// Lists a program's tests, and runs each in an instance of its own, since a panic ruins an instance.

const PREFIX = "test ";

const program = WebAssembly.compileStreaming(fetch("app_bg.wasm"));
let devices = [];
let errors = [];
let fail = () => {};
let runs = 0;

// An error that no scope catches would go unseen in an app, so it fails the test.
const { requestDevice } = GPUAdapter.prototype;
GPUAdapter.prototype.requestDevice = async function (descriptor) {
  const [device, seen] = [await requestDevice.call(this, descriptor), errors];
  device.addEventListener("uncapturederror", ({ error }) => seen.push(`uncaught: ${error.message}`));
  devices.push(device);
  return device;
};
console.error = (message) => errors.push(message);
// These come from a panic in a callback, after which the test would wait for ever.
addEventListener("error", (event) => fail(event.error));
addEventListener("unhandledrejection", (event) => fail(event.reason));

async function call(name) {
  const { default: init } = await import(`./app.js?${runs++}`);
  const exports = await init({ module_or_path: await program });
  await WebAssembly.promising(exports[PREFIX + name])();
  await Promise.all(devices.map((device) => device.queue.onSubmittedWorkDone()));
}

globalThis.tests = {
  async list() {
    const names = WebAssembly.Module.exports(await program).map(({ name }) => name);
    return names.filter((name) => name.startsWith(PREFIX)).map((name) => name.slice(PREFIX.length));
  },

  // Returns what went wrong.
  async run(name) {
    [devices, errors] = [[], []];
    const failure = new Promise((_, reject) => (fail = reject));
    await Promise.race([call(name), failure]).catch((error) => errors.push(error?.stack ?? String(error)));
    devices.forEach((device) => device.destroy());
    return errors;
  },
};
