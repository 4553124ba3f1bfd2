//! Lists of passes, and the conditional groups in them.

use super::document::{Item, flag};
use super::{Loader, Position};
use anyhow::Result;
use heddle::bevy_ecs::relationship::RelationshipTarget;
use heddle::{Entity, Group, If, Once, Optional, Passes, While};

/// The tables in a `pass` key.
pub(super) fn passes_in(list: Option<Item>) -> Result<Vec<Item>> {
    if let Some(table) = list.filter(|it| it.value.is_table()) {
        return Err(table.error("passes are a list, so each starts with `[[pass]]`"));
    }
    list.map_or(Ok(Vec::new()), Item::elements)
}

/// Each pass, and then all those under it.
pub(super) fn with_members<'a>(passes: &[Item<'a>]) -> Result<Vec<Item<'a>>> {
    let mut all = Vec::new();
    for &pass in passes {
        all.push(pass);
        all.extend(with_members(&passes_in(pass.member("pass"))?)?);
    }
    Ok(all)
}

impl Loader<'_> {
    pub(super) fn passes(&mut self, passes: &[Item]) -> Result<()> {
        for &item in passes {
            self.count += 1;
            if ["if", "while", "pass"].iter().any(|key| item.member(key).is_some()) {
                self.group(item)?;
                continue;
            }
            let (entity, position) = self.pass(self.count, item)?;
            // An op may be a group of groups, whose faults name its members.
            let mut open = vec![entity];
            while let Some(member) = open.pop() {
                open.extend(
                    self.engine.world().get::<Passes>(member).into_iter().flat_map(|it| it.iter()),
                );
                self.positions.insert(member, position.clone());
            }
        }
        Ok(())
    }

    fn group(&mut self, item: Item) -> Result<()> {
        if let Some(work) = item.member("shader").or(item.member("op")) {
            return Err(work.error(
                "`if` and `while` go on a group; put this pass under one, as `[[pass.pass]]`",
            ));
        }
        let [name, once, optional, once_if, repeated_if, bound, tally, members] =
            item.fields(["name", "once", "optional", "if", "while", "bound", "tally", "pass"])?;
        self.pass_name =
            name.map_or(Ok(format!("group #{}", self.count)), |it| it.text().map(str::to_owned))?;
        let group = self.spawn_pass(Group);
        match (once_if, repeated_if, bound.or(tally)) {
            (Some(value), None, None) => self.insert(group, If::new(self.view(value)?)),
            (None, Some(value), _) => {
                let rounds =
                    While::new(self.view(value)?, item.require(bound, "bound")?.integer()?);
                let tally = tally.map(|it| self.view(it)).transpose()?;
                self.insert(group, tally.map_or(rounds, |it| rounds.tally(it)));
            }
            (_, None, Some(extra)) => {
                return Err(extra.error(format_args!("`{}` goes with `while`", extra.key)));
            }
            _ => return Err(item.error("a group needs either `if` or `while`")),
        }
        let (is_optional, first) = (self.set_flags(group, once, optional)?, item.at);
        let outer = std::mem::replace(&mut self.graph, group);
        self.passes(&passes_in(Some(item.require(members, "pass")?))?)?;
        self.graph = outer;
        // Passes that start later in the file are this group's, since no others have been loaded yet.
        self.positions
            .values_mut()
            .filter(|it| is_optional && it.pass > first)
            .for_each(|it| it.is_optional = true);
        let position = Position {
            pass: item.at,
            params: None,
            bindings: Vec::new(),
            is_optional,
            is_expression: false,
        };
        self.positions.insert(group, position);
        Ok(())
    }

    /// Returns whether it is optional.
    pub(super) fn set_flags(
        &mut self,
        pass: Entity,
        once: Option<Item>,
        optional: Option<Item>,
    ) -> Result<bool> {
        let is_optional = flag(optional)?;
        flag(once)?.then(|| self.insert(pass, Once));
        is_optional.then(|| self.insert(pass, Optional));
        Ok(is_optional)
    }

    fn insert(&mut self, entity: Entity, component: impl heddle::bevy_ecs::bundle::Bundle) {
        self.engine.world().entity_mut(entity).insert(component);
    }
}
