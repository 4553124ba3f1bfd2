//! The WGSL functions that shaders call. A shader gets only those that it needs.

use std::{collections::HashSet, sync::LazyLock};

/// Blank lines are between declarations, and never within one.
const FILES: [&str; 6] = [
    include_str!("basics.wgsl"),
    include_str!("arithmetic.wgsl"),
    include_str!("order.wgsl"),
    include_str!("exponentials.wgsl"),
    include_str!("trigonometry.wgsl"),
    include_str!("samples.wgsl"),
];

/// Each declaration's name, and its lines with its comment.
static DECLARATIONS: LazyLock<Vec<(&str, Vec<&str>)>> = LazyLock::new(|| {
    let lines = Vec::from_iter(FILES.iter().flat_map(|file| file.lines().chain([""])));
    let named =
        |lines: &[&'static str]| Some((identifiers(lines.iter().copied()).nth(1)?, lines.to_vec()));
    lines.split(|line| line.is_empty()).filter_map(named).collect()
});

pub(super) fn append_to(shader: String) -> String {
    let mut wanted: HashSet<_> = identifiers(shader.lines()).collect();
    let mut is_included = vec![false; DECLARATIONS.len()];
    while let Some(index) =
        (0..DECLARATIONS.len()).find(|&it| !is_included[it] && wanted.contains(DECLARATIONS[it].0))
    {
        is_included[index] = true;
        wanted.extend(identifiers(DECLARATIONS[index].1.iter().copied()));
    }
    let included = DECLARATIONS.iter().zip(is_included).filter(|(_, is_included)| *is_included);
    included.fold(shader, |shader, ((_, lines), _)| shader + "\n" + &lines.join("\n") + "\n")
}

fn identifiers<'a>(lines: impl Iterator<Item = &'a str>) -> impl Iterator<Item = &'a str> {
    lines
        .filter(|line| !line.trim_start().starts_with("//"))
        .flat_map(|line| line.split(|it: char| !it.is_ascii_alphanumeric() && it != '_'))
        .filter(|word| !word.is_empty())
}
