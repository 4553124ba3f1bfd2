//! Lavapipe's subgroups are as wide as its vectors, which a variable sets as a process starts.

use crate::support::{DEVICE, ONLY_SUBGROUPS};
use std::process::Command;

const WIDTH: &str = "LP_NATIVE_VECTOR_WIDTH";

#[test]
fn other_subgroup_sizes_give_the_same_results() {
    let info = DEVICE.0.get_info();
    if std::env::var_os(ONLY_SUBGROUPS).is_some() {
        let width: u32 = std::env::var(WIDTH).unwrap().parse().unwrap();
        assert_eq!(info.subgroup_max_size, width / 32);
        return;
    }
    for size in [4, 8, 16] {
        if info.driver != "llvmpipe" || size == info.subgroup_max_size {
            continue;
        }
        let output = Command::new(std::env::current_exe().unwrap())
            .args(["other_subgroup_sizes", "at_any_length", "stalled_tiles", "kept_in_order"])
            .env(ONLY_SUBGROUPS, "1")
            .env(WIDTH, (size * 32).to_string())
            .output()
            .unwrap();
        assert!(
            output.status.success(),
            "size {size}: {}",
            String::from_utf8_lossy(&output.stdout)
        );
    }
}
