//! Seeded packing problems and a checker, for the tests and the benchmarks.

use fastrand::Rng;
use heddle_graph::interval_packing::{Item, Packing};

/// What [`perfect`] problems fit in exactly.
pub const CAPACITY: u64 = 1 << 20;

/// A full rectangle of time and memory, cut at random into `count` items.
pub fn perfect(count: usize, rng: &mut Rng) -> Vec<Item> {
    const UNIT: u64 = 1024;
    let mut parts = vec![(0..1024, 0..CAPACITY / UNIT)];
    while parts.len() < count {
        let (first, second) = (rng.usize(..parts.len()), rng.usize(..parts.len()));
        let area = |(time, memory): &(std::ops::Range<u64>, std::ops::Range<u64>)| {
            (time.end - time.start) * (memory.end - memory.start)
        };
        let chosen = if area(&parts[first]) > area(&parts[second]) { first } else { second };
        let mut rest = parts[chosen].clone();
        let (kept, cut_off) = match rng.bool() {
            true => (&mut parts[chosen].0, &mut rest.0),
            false => (&mut parts[chosen].1, &mut rest.1),
        };
        if kept.end - kept.start > 1 {
            kept.end = rng.u64(kept.start + 1..kept.end);
            cut_off.start = kept.end;
            parts.push(rest);
        }
    }
    rng.shuffle(&mut parts);
    let item = |(lifetime, memory): (_, std::ops::Range<u64>)| Item {
        lifetime,
        bytes: (memory.end - memory.start) * UNIT,
        alignment: 1,
    };
    parts.into_iter().map(item).collect()
}

/// Transients of 256 bytes to 64 MiB, one born in each pass. Most last up to `usual_lifetime`
/// passes, and one in fifty up to fifty times that.
pub fn workload(count: u64, usual_lifetime: u64, rng: &mut Rng) -> Vec<Item> {
    let transient = |birth| {
        let longest = if rng.u8(..50) == 0 { 50 * usual_lifetime } else { usual_lifetime };
        let lifetime = birth..count.min(birth + 1 + rng.u64(1..=longest));
        Item { lifetime, bytes: 256 * (18.0 * rng.f64()).exp2() as u64, alignment: 256 }
    };
    (0..count).map(transient).collect()
}

/// Textures at fractions of 1080p, among some buffers, with the alignments that drivers ask for.
pub fn render_targets(count: u64, rng: &mut Rng) -> Vec<Item> {
    let target = |birth| {
        let longest = if rng.u8(..4) == 0 { count / 2 } else { 4 };
        let lifetime = birth..birth + 1 + rng.u64(1..=longest.max(1));
        if rng.u8(..4) == 0 {
            return Item { lifetime, bytes: 256 * rng.u64(1..8192), alignment: 256 };
        }
        let shrink = [0, 0, 0, 1, 1, 2, 3][rng.u32(..7) as usize];
        let texels: u64 = (1920 >> shrink) * (1080 >> shrink);
        let bytes = (texels << rng.u32(0..5)).next_multiple_of(1024);
        Item { lifetime, bytes, alignment: 1024 << rng.u32(0..7) }
    };
    (0..count).map(target).collect()
}

/// Says what is wrong with `packing`, if anything is.
pub fn check(items: &[Item], packing: &Packing) -> Result<(), String> {
    if packing.offsets.len() != items.len() {
        return Err(format!("{} offsets for {} items", packing.offsets.len(), items.len()));
    }
    let mut events = Vec::new();
    for (index, (item, &offset)) in items.iter().zip(&packing.offsets).enumerate() {
        if offset % item.alignment != 0 {
            return Err(format!("item {index} is misaligned"));
        }
        if item.bytes > 0 && !item.lifetime.is_empty() {
            events.extend([(item.lifetime.start, true, index), (item.lifetime.end, false, index)]);
        }
    }
    events.sort_unstable();

    let (mut live, mut height) = (std::collections::BTreeMap::new(), 0);
    for (_, is_birth, index) in events {
        let (offset, top) = (packing.offsets[index], packing.offsets[index] + items[index].bytes);
        if !is_birth {
            live.remove(&offset);
        } else if live.range(..top).next_back().is_some_and(|(_, &other_top)| other_top > offset) {
            return Err(format!("item {index} overlaps another"));
        } else {
            live.insert(offset, top);
            height = height.max(top);
        }
    }
    match height == packing.bytes {
        true => Ok(()),
        false => Err(format!("it takes {height} bytes, and claims {}", packing.bytes)),
    }
}

/// The bytes needed if each item in turn, from the largest down, takes its lowest gap.
pub fn largest_first(items: &[Item]) -> u64 {
    let mut order: Vec<_> = items.iter().filter(|item| !item.lifetime.is_empty()).collect();
    order.sort_by_key(|item| std::cmp::Reverse(item.bytes));
    let mut placed = Vec::<(u64, &Item)>::new();
    for item in order {
        let mut offset = 0;
        for &(other_offset, other) in &placed {
            if other_offset >= offset + item.bytes {
                break;
            }
            if other.lifetime.start < item.lifetime.end && item.lifetime.start < other.lifetime.end
            {
                offset = offset.max((other_offset + other.bytes).next_multiple_of(item.alignment));
            }
        }
        placed.insert(placed.partition_point(|&(other, _)| other <= offset), (offset, item));
    }
    placed.iter().map(|(offset, item)| offset + item.bytes).max().unwrap_or(0)
}
