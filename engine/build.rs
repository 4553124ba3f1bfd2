//! Sets `cfg(vulkan)` on the targets where wgpu has a Vulkan back end, and `cfg(glslang)` where
//! glslang is built.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(vulkan, glslang)");
    let system = std::env::var("CARGO_CFG_TARGET_OS").unwrap_or_default();
    if ["linux", "windows", "android", "freebsd"].contains(&system.as_str()) {
        println!("cargo::rustc-cfg=vulkan");
    }
    let families = std::env::var("CARGO_CFG_TARGET_FAMILY").unwrap_or_default();
    if std::env::var_os("CARGO_FEATURE_GLSLANG").is_some() && !families.contains("wasm") {
        println!("cargo::rustc-cfg=glslang");
    }
}
