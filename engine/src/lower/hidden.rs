//! Switches plain draws off and on without lowering them again, as culling on the CPU does to thousands in each frame.
//!
//! A draw that only reads lasting resources can have no bearing on other passes, so long as all passes run. Switching it
//! off only *hides* it: it stays in its bundle and in the plan, and is left out when that bundle is recorded. Once that could
//! show, because it is due to be checked or some pass can't run, it is switched off as any other pass is.

use super::Lowering;
use heddle_graph::Position;

impl Lowering {
    /// Follows a switch of a pass by hiding or showing it. Returns false if that won't do.
    pub(super) fn switch_in_place(&mut self, position: Position) -> bool {
        let (slot, can_hide) = (
            self.flattened.slot(position),
            self.occurrences.all_run() && self.passes.outdated.is_empty(),
        );
        let Some((render_pass, draw)) = slot.within.zip(self.occurrences.get_mut(position)) else {
            return false;
        };
        if !(draw.is_hidden || slot.is_off && can_hide && draw.is_plain_draw && !draw.is_to_emit) {
            return false;
        }
        if std::mem::replace(&mut draw.is_hidden, slot.is_off) != slot.is_off {
            self.occurrences.hidden =
                self.occurrences.hidden.strict_add_signed(if slot.is_off { 1 } else { -1 });
            self.occurrences.needs_gathering(render_pass);
            let list = self.occurrences.get_mut(render_pass).and_then(|it| it.draws.as_mut());
            list.into_iter().for_each(|it| it.hide(&self.out.order, position, slot.is_off));
        }
        true
    }

    /// Switches a pass off in full, if it is hidden.
    pub(super) fn drop_hidden(&mut self, position: Position) {
        if self.occurrences.get_mut(position).is_some_and(|it| std::mem::take(&mut it.is_hidden)) {
            self.occurrences.hidden -= 1;
            self.switch(position);
        }
    }

    pub(super) fn drop_all_hidden(&mut self) {
        let mut position = Position::START;
        while self.occurrences.hidden > 0 {
            position = self.out.order.next(position);
            self.drop_hidden(position);
        }
    }
}
