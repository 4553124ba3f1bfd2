//! An outline in Graphviz's DOT language.

use super::text::{lane, took};
use super::{Kind, Outline};
use heddle_graph::HazardKind;
use std::fmt::{self, Write};

/// Graphviz refuses very long strings and very wide nodes.
const MAX_LINE_CHARS: usize = 120;
const MAX_LINES: usize = 12;

impl Outline {
    /// The frame as a Graphviz graph, with a box for each wave. Each edge is labelled with the
    /// reasons why one pass must follow the other. A name is cut off at 120 characters, and an
    /// edge's label at 12 reasons.
    pub fn dot(&self) -> String {
        let mut dot = String::new();
        self.write_dot(&mut dot).expect("a string takes any text");
        dot
    }

    fn write_dot(&self, out: &mut String) -> fmt::Result {
        writeln!(out, "digraph frame {{")?;
        writeln!(
            out,
            "  graph [label={}, labelloc=t, fontname=sans, newrank=true]",
            quoted([&self.graph])
        )?;
        writeln!(out, "  node [shape=box, style=\"rounded,filled\", fontname=sans, fontsize=11]")?;
        writeln!(out, "  edge [fontname=sans, fontsize=9]")?;
        for (index, wave) in self.plan.waves.iter().enumerate() {
            let title =
                format!("wave {index} ({}){}", lane(wave.lane), took(self.wave_times[index]));
            writeln!(out, "  subgraph cluster_wave_{index} {{")?;
            writeln!(
                out,
                "    graph [label={}, labeljust=l, fontsize=10, color=gray80]",
                quoted([title])
            )?;
            for &id in self.plan.passes(wave) {
                let step = self.step(id);
                let label = quoted(
                    [&step.pass.title, &step.summary()]
                        .into_iter()
                        .chain(step.fused.iter().map(|it| &it.title)),
                );
                writeln!(
                    out,
                    "    step_{} [label={label}, fillcolor=\"{}\"]",
                    id.0,
                    colour(step.kind)
                )?;
            }
            writeln!(out, "  }}")?;
        }
        for (heading, passes) in [("culled", &self.culled), ("held back", &self.held_back)] {
            for (index, absent) in passes.iter().enumerate() {
                let (id, label) =
                    (heading.replace(' ', "_"), quoted([&absent.pass.title, heading]));
                writeln!(
                    out,
                    "  {id}_{index} [label={label}, style=\"rounded,dashed\", fontcolor=gray40]"
                )?;
            }
        }
        for reasons in
            self.dependencies().chunk_by(|a, b| (a.before, a.after) == (b.before, b.after))
        {
            let label = quoted(reasons.iter().map(|reason| {
                let resource = &self.resources[reason.resource.index()];
                let part = resource.part(&reason.range);
                let comma = if part.is_empty() { "" } else { ", " };
                format!("{}: {}{comma}{part}", reason.kind, resource.name.title)
            }));
            let only_orders = reasons.iter().all(|it| it.kind == HazardKind::WriteAfterRead);
            let style = if only_orders { "dashed" } else { "solid" };
            let (before, after) = (reasons[0].before.0, reasons[0].after.0);
            writeln!(out, "  step_{before} -> step_{after} [label={label}, style={style}]")?;
        }
        writeln!(out, "}}")
    }
}

fn colour(kind: Kind) -> &'static str {
    match kind {
        Kind::Dispatch => "#dbe7ff",
        Kind::Render => "#ffe0ec",
        Kind::Transfer => "#d7f5e9",
        Kind::Host => "#fff0c9",
        Kind::Check | Kind::Idle => "#eeeeee",
    }
}

/// A label of these lines, in which Graphviz finds no escape and no entity.
fn quoted(lines: impl IntoIterator<Item: AsRef<str>>) -> String {
    let (mut lines, mut escaped) = (lines.into_iter(), Vec::new());
    for line in lines.by_ref().take(MAX_LINES) {
        let (mut chars, mut text) = (line.as_ref().chars(), String::new());
        for char in chars.by_ref().take(MAX_LINE_CHARS) {
            match char {
                '"' | '\\' => text.extend(['\\', char]),
                '&' => text.push_str("&amp;"),
                '\u{FFFE}' | '\u{FFFF}' => text.push(char::REPLACEMENT_CHARACTER),
                _ if char.is_control() => text.push(char::REPLACEMENT_CHARACTER),
                _ => text.push(char),
            }
        }
        text.extend(chars.next().map(|_| '…'));
        escaped.push(text);
    }
    escaped.extend(lines.next().map(|_| "…".to_owned()));
    format!("\"{}\"", escaped.join("\\n"))
}
