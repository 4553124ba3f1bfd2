//! Graph files that worked with the first release must go on working.

use crate::files::npy;
use crate::*;
use bytemuck::cast_slice;

fn numbers(file: &[u8]) -> Vec<f64> {
    fn of<T: npyz::Deserialize + Into<f64>>(file: &[u8]) -> Option<Vec<f64>> {
        let values = npyz::NpyFile::new(file).ok()?.into_vec::<T>().ok()?;
        Some(values.into_iter().map(T::into).collect())
    }
    [of::<f32>, of::<u32>, of::<i32>, of::<u16>].iter().find_map(|read| read(file)).unwrap()
}

#[test]
fn every_key_and_op_gives_its_results() {
    // No one size of subgroup suits every device.
    let subgroup = heddle::headless_device().unwrap().0.get_info().subgroup_min_size;
    let graph = include_str!("../version-1/graph.toml");
    let graph = graph.replace("subgroup_size = 32", &format!("subgroup_size = {subgroup}"));
    let folder = Folder::with_graph(&graph);
    folder.write("reverse.wesl", include_str!("../version-1/reverse.wesl"));
    folder.write("macros.comp", include_str!("../version-1/macros.comp"));
    folder.write("numbers.bin", cast_slice(&[5, -3, 5, 0, -7]));
    folder.write("counts.bin", cast_slice(&[2, 1, 1]));
    let ramp = Vec::from_iter((0..32).map(|at| (at / 4) as f32 / 8.0));
    folder.write("ramp.npy", npy("<f4", false, "(2, 4, 4)", cast_slice(&ramp)));

    let results: toml::Table = include_str!("../version-1/results.toml").parse().unwrap();
    let outputs: String = results.keys().map(|name| format!(" --out {name}={name}.npy")).collect();
    let inputs = "--in numbers=numbers.bin --in counts=counts.bin --in ramp=ramp.npy";
    folder.succeeds(&format!("run g.toml --frames 3 --poison {inputs} {outputs}"));
    let wrong = results.into_iter().filter_map(|(name, expected)| {
        let expected: Vec<f64> = expected.try_into().unwrap();
        let found = numbers(&folder.read(&format!("{name}.npy")));
        let is_near = found.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 0.002);
        (!is_near || found.len() != expected.len()).then(|| format!("{name} is {found:?}"))
    });
    assert_eq!(wrong.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn other_versions_are_refused_before_their_keys() {
    for (version, mention) in [
        ("2", "g.toml:2: version 2 needs a newer heddle"),
        ("0", "`version` must be 1 or more"),
        ("'1'", "`version` must be a whole number"),
    ] {
        Folder::with_graph(&format!("novelty = 1\nversion = {version}"))
            .fails("run g.toml", mention);
    }
}
