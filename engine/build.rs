//! Sets `cfg(vulkan)` on the targets where wgpu has a Vulkan back end.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(vulkan)");
    let system = std::env::var("CARGO_CFG_TARGET_OS").unwrap_or_default();
    if ["linux", "windows", "android", "freebsd"].contains(&system.as_str()) {
        println!("cargo::rustc-cfg=vulkan");
    }
}
