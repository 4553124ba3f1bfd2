//! The README's first program, for a browser.

use heddle::*;

#[rustfmt::skip]
#[wasm_bindgen::prelude::wasm_bindgen(main)]
async fn main() -> Result<()> {
    let mut engine = Engine::headless_async().await?;
    let square = engine.spawn(Shader::wgsl("
        @group(0) @binding(0) var<storage, read_write> data: array<f32>;
        @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
            if id.x < arrayLength(&data) { data[id.x] *= data[id.x]; } }"));
    let data = engine.spawn(Buffer::from_slice(&[1.0f32, 2.0, 3.0]));
    let graph = engine.spawn((Graph, passes![Dispatch::new(square).bind("data", data).threads(3)]));
    engine.run_async(graph).await?;
    let squares = engine.read_async::<f32>(data).await?;
    web_sys::console::log_1(&format!("{squares:?}").into());
    Ok(())
}
