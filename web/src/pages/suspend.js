// What a test blocks with. Its stack is suspended until something wakes it.

let resume;
let isWoken = false;

export const suspend = new WebAssembly.Suspending(async () => {
  if (!isWoken) await new Promise((resolve) => (resume = resolve));
  isWoken = false;
});

export function wake() {
  isWoken = true;
  resume?.();
}

export function wake_later() {
  setTimeout(wake);
}
