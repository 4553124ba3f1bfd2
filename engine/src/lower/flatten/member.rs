//! What is known of each pass and group in a flattened graph, and of each position.

use crate::components::Definition;
use crate::ir::Phase;
use crate::scene::{Node, Runs};
use bevy_ecs::entity::Entity;
use heddle_graph::Position;

/// What is at one position.
#[derive(Clone, Copy)]
pub(in crate::lower) struct Slot {
    pub entity: Entity,
    pub item: Item,
    /// The render pass that it is in.
    pub within: Option<Position>,
    /// The first test of the innermost conditional group that it is in. A loop's later tests are in that loop.
    pub condition: Option<Position>,
    /// For a render pass, the mark after its draws.
    pub end: Option<Position>,
    pub is_off: bool,
    pub(super) is_vacated: bool,
}

/// What a position stands for.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::lower) enum Item {
    /// The start or the end of a span. Anything else counts as a pass.
    Mark,
    RenderPass,
    Swap,
    /// A conditional group's own work.
    Test(Phase),
    Other,
}

pub(super) struct Member {
    pub place: Place,
    pub role: Role,
    pub span: Span,
}

/// What a pass or group takes from those around it.
#[derive(Clone, Copy)]
pub(in crate::lower) struct Place {
    pub parent: Entity,
    /// Whether it, or a group around it, runs once.
    pub is_once: bool,
    /// Whether a conditional group is around it, and whether one is around something that runs once.
    pub(super) is_conditional: bool,
    pub is_once_if: bool,
    /// Whether it comes only straight after each test of a loop that is in no other conditional group.
    pub starts_rounds: bool,
    pub(super) depth: usize,
    pub(super) around: Around,
}

/// As in a [`Slot`].
#[derive(Clone, Copy, Default)]
pub(super) struct Around {
    pub within: Option<Position>,
    pub condition: Option<Position>,
}

/// All about an entity that decides its positions.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Role {
    pub kind: Kind,
    pub rounds: u32,
    pub is_once: bool,
    pub is_optional: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Group,
    If,
    /// With its bound.
    While(u32),
    RenderPass,
    Swap,
    Other,
}

pub(super) enum Span {
    /// Its first and last position. One that is off has a mark, for its neighbours to find their place by.
    Own(Position, Position),
    Repeated(Position, Position, Box<super::repeats::Round>),
    /// It is part of the round of this one.
    Inside(Entity),
}

impl Slot {
    pub fn is_pass(&self) -> bool {
        self.item != Item::Mark
    }

    /// Whether it is a pass that is still in the graph.
    pub fn is_in_use(&self) -> bool {
        self.is_pass() && !self.is_vacated
    }
}

impl Item {
    /// Whether users would count it as a pass.
    pub(super) fn is_counted(self) -> bool {
        !matches!(self, Item::Mark | Item::Test(_))
    }
}

impl Kind {
    pub fn has_members(self) -> bool {
        !matches!(self, Kind::Swap | Kind::Other)
    }

    /// What comes before its members, and after them.
    pub fn ends(self) -> [Item; 2] {
        match self {
            Kind::Group => [Item::Mark; 2],
            Kind::If | Kind::While(_) => [Phase::First, Phase::Last].map(Item::Test),
            Kind::RenderPass => [Item::RenderPass, Item::Mark],
            Kind::Swap => [Item::Swap, Item::Mark],
            Kind::Other => [Item::Other, Item::Mark],
        }
    }
}

impl Role {
    pub fn of(node: &Node, depth: usize) -> Role {
        let kind = match (&node.definition, node.condition.as_deref()) {
            (definition, condition) if depth == 0 || matches!(definition, Definition::Group(_)) => {
                condition.map_or(Kind::Group, |it| it.bound.map_or(Kind::If, Kind::While))
            }
            (Definition::RenderPass(_), _) => Kind::RenderPass,
            (Definition::Swap(_), _) => Kind::Swap,
            _ => Kind::Other,
        };
        let rounds = if node.runs == Runs::NoMore { 0 } else { node.rounds };
        Role { kind, rounds, is_once: node.runs == Runs::Once, is_optional: node.is_optional }
    }

    pub fn has_members(self) -> bool {
        self.kind.has_members() && self.rounds > 0
    }

    /// Whether its members have several positions each.
    pub fn is_repeated(self) -> bool {
        self.rounds > 1 || self.rounds == 1 && matches!(self.kind, Kind::While(_))
    }

    /// Whether both are of a pass with no members, which runs in every frame as one and not at all as the other.
    pub fn is_switch_to(self, new: Role) -> bool {
        !self.kind.has_members()
            && !self.is_once
            && matches!((self.rounds, new.rounds), (0, 1) | (1, 0))
            && Role { rounds: self.rounds, ..new } == self
    }
}

impl Place {
    pub(super) fn of_graph(key: Entity) -> Place {
        let (is_once, is_conditional, is_once_if, starts_rounds, depth, around) =
            Default::default();
        Place { parent: key, is_once, is_conditional, is_once_if, starts_rounds, depth, around }
    }

    /// That of the members of the one that has this place. In a repeat, that one has no `first` position.
    pub(super) fn inside(self, parent: Entity, role: Role, first: Option<Position>) -> Place {
        let [start, _] = role.kind.ends();
        Place {
            parent,
            depth: self.depth + 1,
            is_conditional: self.is_conditional || matches!(start, Item::Test(_)),
            around: self.around.after(start, first),
            ..self
        }
    }
}

impl Around {
    /// What is around the positions that follow an item, until its span ends.
    pub fn after(self, item: Item, position: Option<Position>) -> Around {
        match item {
            Item::RenderPass => Around { within: position, ..self },
            Item::Test(Phase::First) => Around { condition: position, ..self },
            _ => self,
        }
    }
}
