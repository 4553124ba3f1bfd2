//! Help for a name that is not known.

const MAX_LISTED: usize = 12;
/// Comparing takes the product of two names' lengths, and no one mistypes a name this long.
const MAX_COMPARED_BYTES: usize = 256;

/// The nearest of the known names, if a slip of the fingers explains the difference.
pub fn alike<'a>(name: &str, known: &[&'a str]) -> Option<&'a str> {
    let name = Some(name.to_lowercase()).filter(|it| it.len() <= MAX_COMPARED_BYTES)?;
    let slips = known
        .iter()
        .filter(|it| it.len() <= 2 * name.len())
        .map(|&it| (strsim::damerau_levenshtein(&name, &it.to_lowercase()), it));
    let alike = slips.filter(|(slips, it)| 3 * slips <= name.len().max(it.len()));
    alike.min_by_key(|(slips, _)| *slips).map(|(_, it)| it)
}

/// The first few of some names.
pub fn some_of(names: &[&str]) -> String {
    match names.split_at_checked(MAX_LISTED) {
        Some((first, rest @ [_, ..])) => format!("{} and {} more", first.join(", "), rest.len()),
        _ => names.join(", "),
    }
}
