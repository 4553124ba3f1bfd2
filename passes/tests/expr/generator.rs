//! Random expressions that are right, end, and have no two pixels write the same one.

use crate::interpreter::{OPERATORS, exact};
use fastrand::Rng;

pub const INPUTS: usize = 4;

pub struct Generator<'a> {
    rng: &'a mut Rng,
    stage: usize,
    labels: usize,
}

pub fn expression(rng: &mut Rng) -> String {
    let stages = rng.choice([1, 1, 2, 3]).unwrap();
    let stage = |stage| Generator { rng, stage, labels: 0 }.stage();
    Vec::from_iter((0..stages).map(stage)).join(" ## ")
}

impl Generator<'_> {
    fn pick<'a>(&mut self, words: &'a str) -> &'a str {
        self.rng.choice(Vec::from_iter(words.split(' '))).unwrap()
    }

    fn stage(&mut self) -> String {
        let start = format!("t{{}}^{} {} u! {} v!", self.rng.u8(1..6), self.leaf(), self.leaf());
        // Two values stay on the stack throughout, for jumps to carry.
        let (first, second, earlier) = (self.value(2), self.value(2), self.stage.checked_sub(1));
        let statements = Vec::from_iter((0..self.rng.u8(..4)).map(|_| self.statement(2))).join(" ");
        let earlier =
            earlier.map_or(String::new(), |stage| self.pixel_of(&format!("buf{stage}")) + " +");
        let result = format!("{start} {first} {second} {statements} - {earlier}");
        let (condition, shift) = (self.condition(), self.rng.f32() * 4.0 - 2.0);
        match self.rng.u8(..10) {
            0 => format!("{result} width X - {} + Y 2 + @[] ^exit^", shift.round()),
            1 => format!("{result} r! {condition} skip# r@ Y 0.75 + X @[] #skip ^exit^"),
            2 => format!("{result} X Y @[] {condition} ^exit^ u@ ?"),
            3 => format!("{result} {condition} swap ^exit^ ?"),
            _ => result,
        }
    }

    /// Leaves the stack as deep as it was.
    fn statement(&mut self, nesting: u8) -> String {
        self.labels += 1;
        let (id, value, condition) = (self.labels, self.value(2), self.condition());
        let (choice, rounds) = (self.rng.u8(..if nesting == 0 { 5 } else { 9 }), self.rng.u8(1..5));
        let mut inner = || self.statement(nesting - 1);
        let count_down = format!("i{id}@ 1 - dup i{id}!");
        match choice {
            0 => format!("{value} {}!", self.pick("u v")),
            1 => format!("{value} {} t{{}}!", self.index()),
            2 => format!("swap {value} +"),
            3 => format!("u@ {value} u! u@ - + swap"),
            4 => format!("dup1 v@ max {} t{{}}@ + swap2 drop", self.index()),
            5 => format!("{condition} over{id}# {} #over{id}", inner()),
            6 => format!(
                "{condition} else{id}# {} {value} 1 end{id}# #else{id} {} v@ #end{id} +",
                inner(),
                inner()
            ),
            7 => format!(
                "X Y + {rounds} % i{id}! #top{id} {} {} {count_down} top{id}#",
                inner(),
                inner()
            ),
            // A loop with two ways in.
            _ => format!(
                "{rounds} i{id}! {condition} middle{id}# #top{id} {} #middle{id} {} {count_down} top{id}#",
                inner(),
                inner()
            ),
        }
    }

    fn condition(&mut self) -> String {
        match self.rng.u8(..3) {
            0 => self.value(1),
            1 => "X Y bitxor 1 bitand".to_owned(),
            _ => format!("{} {} {}", self.pixel(), self.value(0), self.pick("< > <= >=")),
        }
    }

    fn index(&mut self) -> String {
        format!("{} 7 % 1 -", self.value(0))
    }

    fn values(&mut self, count: usize, depth: u8) -> String {
        Vec::from_iter((0..count).map(|_| self.value(depth))).join(" ")
    }

    fn value(&mut self, depth: u8) -> String {
        let count = self.rng.usize(2..7);
        match (depth, self.rng.u8(..16)) {
            (0, 0..3) => self.pick("u@ v@").to_owned(),
            (0, _) => self.leaf(),
            (_, 0) => format!("{} {} ?", self.condition_of_leaves(), self.values(2, depth - 1)),
            (_, 1) => format!("{} {}{count}", self.values(count, 0), self.pick("argmin argmax")),
            (_, 2 | 3) => {
                let (values, sort) = (self.values(count, 0), self.pick("sort argsort"));
                format!("{values} {sort}{count}{}", " 2 * +".repeat(count - 1))
            }
            (_, 4) => format!("{} dup {}", self.value(depth - 1), self.pick("- / = < * copysign")),
            (_, choice) => {
                let operands = [1, 2, 2, 1, 2, 3][usize::from(choice) % 6];
                let operator = self.pick(OPERATORS[operands - 1]);
                // Rounding hides the last bits, which a later step could magnify without bound.
                let is_exact = exact(operator, &[1.0; 3][..operands]).is_some();
                let coarsen = if is_exact { "" } else { " -99 99 clip 17 * round" };
                format!("{} {operator}{coarsen}", self.values(operands, depth - 1))
            }
        }
    }

    fn condition_of_leaves(&mut self) -> String {
        format!("{} {} -", self.leaf(), self.leaf())
    }

    fn leaf(&mut self) -> String {
        match self.rng.u8(..10) {
            0 | 1 => self.pick("0 1 2 3 -1 0.5 -2.5 100 255 0x1f 017 09 1e3 -0 0.1 pi").to_owned(),
            2 => self.pick("X Y X Y N width height").to_owned(),
            3 => self.pick("x.Gain y.Gain src1.Lift x.Gain? x.Lift? y.Lift x.Lift").to_owned(),
            _ => self.pixel(),
        }
    }

    fn pixel(&mut self) -> String {
        let source = match self.stage {
            1.. if self.rng.u8(..8) == 0 => format!("buf{}", self.rng.usize(..self.stage)),
            _ => self.pick("x y z a src0 src3").to_owned(),
        };
        self.pixel_of(&source)
    }

    fn pixel_of(&mut self, source: &str) -> String {
        let reach = self.rng.choice([1, 2, 40]).unwrap();
        let [dx, dy] = [(); 2].map(|()| self.rng.i32(-reach..=reach));
        match self.rng.u8(..6) {
            0 | 1 => format!("{source}[{dx},{dy}]{}", self.pick(" :c :m")),
            2 => format!(
                "X 1.5 * {dx} + {} {source}[]{}",
                self.pick("Y x y"),
                self.pick(" :c :m :b")
            ),
            _ => source.to_owned(),
        }
    }
}
