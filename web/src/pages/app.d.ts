// The part of wasm-bindgen's output that `start.js` uses.
export default function init(options: { module_or_path: WebAssembly.Module }): Promise<unknown>;
