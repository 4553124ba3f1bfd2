//! What egui shows, and what the mouse does behind it.

use crate::{App, Pointer};
use egui::{Color32, Image, Sense, Ui, load::SizedTexture, vec2};

const WIDTH: f32 = 250.0;

pub fn show<A: App>(ui: &mut Ui, app: &mut A, inset: SizedTexture, figures: &str) {
    let frame = egui::Frame::window(ui.style()).fill(Color32::from_black_alpha(215));
    let window = egui::Window::new(A::TITLE).default_pos([12.0, 12.0]).resizable(false);
    window.default_width(WIDTH).frame(frame).show(ui.ctx(), |ui| {
        ui.set_width(WIDTH);
        app.controls(ui);
        ui.small(A::INSET);
        ui.add(Image::new(inset).fit_to_exact_size(vec2(WIDTH, 150.0)));
        ui.small(figures);
    });
}

pub fn pointer(ui: &mut Ui) -> Pointer {
    let screen = ui.max_rect();
    let response = ui.allocate_rect(screen, Sense::drag());
    let in_heights = |points: egui::Vec2| (points / screen.height()).into();
    let scrolled = ui.input(|input| input.smooth_scroll_delta.y) / screen.height();
    Pointer {
        held_at: response.interact_pointer_pos().map(|at| in_heights(at - screen.center())),
        dragged: in_heights(response.drag_delta()),
        scrolled: if response.hovered() { scrolled } else { 0.0 },
    }
}
