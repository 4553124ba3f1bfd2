//! Finds the passes whose results leave the frame.

use crate::Frame;
use crate::hazards::{Dependencies, Hazard, node};
use petgraph::{Direction::Incoming, visit::EdgeRef};

/// Whether each pass must run.
pub(crate) fn unused(frame: &Frame, dependencies: &Dependencies) -> Vec<bool> {
    puffin::profile_function!();
    let mut live: Vec<bool> = frame.passes().map(|pass| frame.is_kept(pass)).collect();
    for writer in &dependencies.final_writers {
        live[writer.index()] = true;
    }
    // Edges point forward, so one backward sweep reaches everything.
    for pass in frame.passes().rev() {
        if live[pass.index()] {
            for edge in dependencies.graph.edges_directed(node(pass), Incoming) {
                live[edge.source().index()] |= *edge.weight() == Hazard::Data;
            }
        }
    }
    live
}
