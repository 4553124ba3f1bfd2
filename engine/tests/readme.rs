//! The README's first program also runs as a doc test.

#[test]
fn the_first_program_has_at_most_15_lines() {
    let readme = include_str!("../../README.md");
    let program = readme.split("```rust").nth(1).unwrap().split("```").next().unwrap().trim();
    assert!(program.contains("fn main()") && program.lines().count() <= 15, "{program}");
}
