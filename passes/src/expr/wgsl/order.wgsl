// Comparisons, all made on integers.

// In the order of the numbers, with both zeros at 0.
fn rank(a: u32) -> i32 { return select(i32(a), -i32(magnitude(a)), a >= SIGN); }

fn are_numbers(a: u32, b: u32) -> bool { return max(magnitude(a), magnitude(b)) <= INFINITE; }

fn less(a: u32, b: u32) -> u32 { return truth(are_numbers(a, b) & (rank(a) < rank(b))); }

fn at_most(a: u32, b: u32) -> u32 { return truth(are_numbers(a, b) & (rank(a) <= rank(b))); }

fn equal(a: u32, b: u32) -> u32 { return truth(are_numbers(a, b) & (rank(a) == rank(b))); }

fn greater(a: u32, b: u32) -> u32 { return less(b, a); }

fn at_least(a: u32, b: u32) -> u32 { return at_most(b, a); }

// In the order of the numbers, with -0 before 0 and NaN last.
fn to_key(a: u32) -> u32 { return select(select(a | SIGN, ~a, a >= SIGN), ~0u, is_nan(a)); }

fn from_key(key: u32) -> u32 { return select(~key, key ^ SIGN, key >= SIGN); }

fn minimum(a: u32, b: u32) -> u32 { return select(a, b, to_key(b) < to_key(a)); }

// Adding 1 takes NaN round to the front.
fn maximum(a: u32, b: u32) -> u32 { return select(a, b, to_key(b) + 1u > to_key(a) + 1u); }

// NaN gives `low`, and so do bounds that cross.
fn clip(a: u32, low: u32, high: u32) -> u32 { return maximum(minimum(maximum(a, low), high), low); }

// A key under which the two zeros tie.
fn rising(a: u32) -> u32 { return to_key(select(a, 0u, a == SIGN)); }

fn falling(a: u32) -> u32 { return rising(a ^ SIGN); }

// An entry is a key and an index, which breaks ties.
fn precedes(a: vec2u, b: vec2u) -> bool { return (a.x < b.x) | ((a.x == b.x) & (a.y < b.y)); }

fn earlier(a: vec2u, b: vec2u) -> vec2u { return select(b, a, precedes(a, b)); }

fn later(a: vec2u, b: vec2u) -> vec2u { return select(a, b, precedes(a, b)); }

fn index_of(entry: vec2u) -> u32 { return hide(from_integer(i32(entry.y))); }
