//! What `@requires` brings in.

use super::ScriptTarget;
use super::macros::Native;
use super::word::INTERNAL;

const ALGORITHMS: &str = "
function swap(Array t, i, j) { held = t[i]; t[i] = t[j]; t[j] = held }
function reverse(Array t, from, to) {
    while (from < to - 1) { to = to - 1; swap(t, from, to); from = from + 1 }
}
function sort(Array t, from, to) {
    next = from + 1
    while (next < to) {
        value = t[next]; gap = next
        while (gap > from && t[gap - 1] > value) { t[gap] = t[gap - 1]; gap = gap - 1 }
        t[gap] = value; next = next + 1
    }
}
function find_kth_smallest(Array t, from, to, k) {
    # Each candidate that is counted narrows the bounds, so that most others need no counting.
    low = -1 / 0; high = 1 / 0; candidate = from
    while (candidate < to) {
        value = t[candidate]
        if (low <= value && value <= high) {
            below = 0; equal = 0; other = from
            while (other < to) {
                below = below + (t[other] < value); equal = equal + (t[other] == value); other = other + 1
            }
            if (below <= k && k < below + equal) { return value }
            low = k < below ? low : value; high = k < below ? value : high
        }
        candidate = candidate + 1
    }
    return -1
}
";

const CONSTANTS: [(&str, u32); 6] = [
    ("cfUndefined", 0),
    ("cfGray", 1),
    ("cfRGB", 2),
    ("cfYUV", 3),
    ("stInteger", 0),
    ("stFloat", 1),
];

pub(super) const NAMES: &str = "`meta`, `algorithms` and `std`";

#[derive(Default)]
pub(super) struct Library {
    pub natives: &'static [(&'static str, Native)],
    /// Each plain macro's name and text. Those of functions give their hidden names.
    pub macros: Vec<(String, String)>,
    /// Its functions, which go through those macros as a script does.
    pub text: String,
}

pub(super) fn find(name: &str, target: &ScriptTarget) -> Option<Library> {
    let text = match name {
        "meta" => return Some(Library { natives: &Native::META, ..Library::default() }),
        "algorithms" => ALGORITHMS.to_owned(),
        "std" => getters(target),
        _ => return None,
    };
    let functions = text.lines().filter_map(|it| it.strip_prefix("function ")?.split('(').next());
    let mut macros = Vec::from_iter(functions.map(|it| (it.to_owned(), format!("{INTERNAL}{it}"))));
    let constants = CONSTANTS.iter().filter(|_| name == "std");
    macros.extend(constants.map(|(name, value)| ((*name).to_owned(), value.to_string())));
    Some(Library { natives: &[], macros, text })
}

fn getters(target: &ScriptTarget) -> String {
    let sides = ["width", "height"].into_iter().enumerate();
    let sides = sides.filter_map(|(axis, name)| Some((name, target.sides(axis)?)));
    let facts = ["bitdepth", "sampletype", "colorfamily"].into_iter().enumerate();
    let facts = facts
        .map(|(fact, name)| (name, target.inputs.iter().map(|it| it.facts()[fact].1).collect()));
    let getter = |(name, values): (&str, Vec<u32>)| {
        let cases =
            values.iter().enumerate().map(|(index, value)| format!("i == {index} ? {value} : "));
        format!("function get_{name}(i) {{ return {}-1 }}\n", String::from_iter(cases))
    };
    sides.chain(facts).map(getter).collect()
}
