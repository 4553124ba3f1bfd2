// Starts the app, and shows whatever it throws.

import init from "./app.js";

const message = /** @type {HTMLElement} */ (document.getElementById("message"));

/** @param {unknown} error */
function show(error) {
  message.textContent ||= error instanceof Error ? error.message : String(error);
}

addEventListener("error", (event) => show(event.error));
addEventListener("unhandledrejection", (event) => show(event.reason));
const program = await WebAssembly.compileStreaming(fetch("app_bg.wasm"));
message.textContent = "";
await init({ module_or_path: program });
