//! What comes back to the main world.

use bevy::prelude::*;
use heddle::{Data, Error, Report};

/// The bytes that a [`Readback`](heddle::Readback) pass read. The event is triggered on that pass,
/// once for each time that it ran. It arrives a few frames later, in `PreUpdate`. Global observers
/// get it even if the pass has been despawned.
#[derive(EntityEvent, Clone, Debug)]
#[non_exhaustive]
pub struct ReadbackArrived {
    /// The pass.
    #[event_target]
    pub pass: Entity,
    /// The camera that the graph ran for, if it is a graph that runs for each camera.
    pub camera: Option<Entity>,
    /// The bytes.
    pub data: Data,
}

/// An error in a pass or a frame. It is triggered and logged once, when it first appears.
/// [`LastReport`] keeps listing an error for as long as that holds a pass back.
#[derive(Event, Clone, Debug)]
#[non_exhaustive]
pub struct Fault {
    /// What is wrong, and in which pass.
    pub error: Error,
}

/// Triggered when Bevy has replaced a lost device. Graphs keep running, and [`Once`](heddle::Once)
/// passes run again.
#[derive(Event, Clone, Debug)]
#[non_exhaustive]
pub struct ContentsLost {
    /// The buffers and textures that start again from their components' contents, or from zero.
    pub resources: Vec<Entity>,
}

/// The latest [`Report`] of a graph to have reached the main world. It holds `None` until the
/// first report arrives, and when the whole frame failed.
#[derive(Component, Clone, Debug, Default, Deref)]
pub struct LastReport(Option<Report>);

impl LastReport {
    /// Whether the graph has run with nothing waiting for a shader or an asset.
    pub fn is_ready(&self) -> bool {
        self.0.as_ref().is_some_and(Report::is_ready)
    }
}

pub(crate) enum News {
    Readback(ReadbackArrived),
    Fault(Error),
    Lost(ContentsLost),
    Report { graph: Entity, report: Option<Report> },
}

/// Filled during extraction, where observers should not run.
#[derive(Resource, Default)]
pub(crate) struct Inbox(pub Vec<News>);

pub(crate) fn deliver(
    mut commands: Commands,
    mut inbox: ResMut<Inbox>,
    mut reports: Query<&mut LastReport>,
) {
    for news in inbox.0.drain(..) {
        match news {
            News::Readback(readback) => commands.trigger(readback),
            News::Fault(error) => {
                error!("{error}");
                commands.trigger(Fault { error });
            }
            News::Lost(lost) => commands.trigger(lost),
            News::Report { graph, report } => {
                if let Ok(mut last) = reports.get_mut(graph) {
                    last.0 = report;
                }
            }
        }
    }
}
