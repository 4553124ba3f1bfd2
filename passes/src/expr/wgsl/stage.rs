//! Writes a stage as a function of the pixel.
//!
//! WGSL has no `goto`. Blocks are written in order, each under `if next == its number`, so a jump
//! forwards only skips. One loop goes round all the blocks that a jump backwards can repeat.

use super::kernel::Scope;
use super::values::{Body, Name, Value};
use super::{Node, STOPPED_BY_DRIVER, planes, sorting, variable};
use crate::expr::flow::Block;
use crate::expr::token::{Op, Position, Property, Source};
use crate::expr::{Boundary, Expression};
use std::collections::{BTreeSet, HashMap};

/// The first lap takes no jump.
const LAPS: u32 = Expression::MAX_ROUNDS + 1;

struct Writer<'a, 'b> {
    scope: &'a mut Scope<'b>,
    node: &'b Node<'b>,
    body: Body,
    stack: Vec<Value>,
    /// What this block has stored in variables.
    stored: HashMap<usize, Value>,
    array_lengths: HashMap<usize, usize>,
}

pub(super) fn function(scope: &mut Scope, index: usize) -> String {
    let node = &scope.nodes[index];
    let parameters: String =
        scope.fused_into(index).iter().map(|it| format!(", result{it}: u32")).collect();
    let (body, stack, stored, array_lengths) = Default::default();
    let mut writer = Writer { scope, node, body, stack, stored, array_lengths };
    writer.declare_names();
    let mut result = match &node.stage.blocks[..] {
        [only, _] if only.target.is_none() => {
            writer.run(only);
            writer.stack[0].to_string()
        }
        blocks => writer.blocks(blocks),
    };
    if !node.scatters && node.stage.ops().any(|op| *op == Op::Exit) {
        result = format!("select({result}, 0u, {result} == EXIT)");
    }
    let body = writer.body.text;
    format!(
        "fn stage{index}(at: vec2i, index: u32{parameters}) -> u32 {{\n{body}    return {result};\n}}\n\n"
    )
}

impl Writer<'_, '_> {
    fn declare_names(&mut self) {
        let mut variables = BTreeSet::new();
        for op in self.node.stage.ops() {
            match *op {
                Op::Store(name) if variables.insert(name) => {
                    self.body.line(format_args!("var variable{name}: u32;"));
                }
                Op::Declare { array, len } => {
                    self.array_lengths.insert(array, len);
                    self.body.line(format_args!("var array{array}: array<u32, {len}>;"));
                }
                _ => {}
            }
        }
    }

    /// Returns where the result is.
    fn blocks(&mut self, blocks: &[Block]) -> String {
        let reached = blocks.iter().enumerate().filter(|(_, block)| block.depth.is_some());
        let backward = reached
            .clone()
            .filter_map(|(from, block)| block.target.filter(|&to| to <= from).map(|to| (to, from)));
        let repeated = backward.reduce(|a, b| (a.0.min(b.0), b.1));
        let deepest = blocks.iter().filter_map(|block| block.depth).fold(1, usize::max);
        (0..deepest)
            .for_each(|place| self.body.line(format_args!("var {}: u32;", Value::slot(place))));
        self.body.line("var next = 0u;");

        for (index, block) in reached.filter(|(_, block)| !block.tokens.is_empty()) {
            if repeated.is_some_and(|(first, _)| index == first) {
                self.open_loop();
            }
            self.block(index, block);
            if repeated.is_some_and(|(_, last)| index == last) {
                self.close_loop(index);
            }
        }
        Value::slot(0).to_string()
    }

    fn open_loop(&mut self) {
        self.scope.has_loops = true;
        // Once one pixel has failed the rest give up, or an endless loop would take the limit's time
        // for each of them.
        self.body.line("if atomicLoad(&status) != 0u { return 0u; }");
        self.body.line("var jump = 0u;");
        self.body.line("var lap = 0u;");
        self.body.open(format_args!("for (; lap < {LAPS}u; lap++)"));
    }

    fn close_loop(&mut self, last: usize) {
        self.body.line(format_args!("if next > {last}u {{ break; }}"));
        self.body.close();
        let report = format!("jump | select(0u, {STOPPED_BY_DRIVER:#x}u, lap < {LAPS}u)");
        self.body.line(format_args!("if next <= {last}u {{ atomicMax(&status, {report}); }}"));
    }

    fn block(&mut self, index: usize, block: &Block) {
        self.body.open(format_args!("if next == {index}u"));
        self.run(block);
        let following = index + 1;
        match block.target {
            None => self.body.line(format_args!("next = {following}u;")),
            Some(target) => {
                let [condition] = self.pop();
                self.body.line(format_args!(
                    "next = select({following}u, {target}u, is_true({condition}));"
                ));
                if target <= index {
                    let span = self.node.stage.tokens[block.tokens.end - 1].span.clone();
                    let jumps = &mut self.scope.program.backward_jumps;
                    jumps.push((self.node.expression.clone(), span));
                    self.body.line(format_args!("jump = {}u;", jumps.len()));
                }
            }
        }
        // Slots may have changed places, so all are read before any is written.
        let mut moved = Vec::from_iter(self.stack.drain(..).enumerate());
        moved.retain(|&(place, value)| value != Value::slot(place));
        for (_, value) in moved.iter_mut().filter(|(_, it)| matches!(it.name, Name::Slot(_))) {
            *value = self.body.define(*value);
        }
        for (place, value) in moved {
            self.body.line(format_args!("{} = {value};", Value::slot(place)));
        }
        self.body.close();
    }

    /// Leaves a jump's condition on the stack.
    fn run(&mut self, block: &Block) {
        self.stack = (0..block.depth.unwrap_or_default()).map(Value::slot).collect();
        self.stored.clear();
        for token in &self.node.stage.tokens[block.tokens.clone()] {
            let pushed = self.step(&token.op);
            self.stack.extend(pushed);
        }
    }

    fn step(&mut self, op: &Op) -> Option<Value> {
        let top = self.stack.len().saturating_sub(1);
        match *op {
            Op::Number(value) => return Some(Value::constant(value)),
            Op::Builtin(expression) => {
                return Some(Value { is_unsigned: true, ..self.body.define(expression) });
            }
            Op::Exit => return Some(self.body.define("hide(EXIT)")),
            Op::Apply { function, operands } => {
                let operands = self.take(operands);
                return Some(self.body.apply(function, &operands));
            }
            Op::Read(source, position, boundary) => {
                return Some(self.read(source, position, boundary));
            }
            Op::Property(ref property) => return Some(self.property(property, "x")),
            Op::HasProperty(ref property) => return Some(self.property(property, "y")),
            Op::Dup(depth) => return Some(self.stack[top - depth]),
            Op::Swap(depth) => self.stack.swap(top, top - depth),
            Op::Drop(count) => _ = self.take(count),
            Op::Sort(count) => {
                let values = self.take(count);
                self.stack.extend(sorting::sort(&mut self.body, values));
            }
            Op::ArgSort(count) => {
                let values = self.take(count);
                self.stack.extend(sorting::argsort(&mut self.body, &values));
            }
            Op::ArgMin(count) => return Some(self.index_of_first("rising", count)),
            Op::ArgMax(count) => return Some(self.index_of_first("falling", count)),
            Op::Store(name) => {
                let [value] = self.pop();
                self.stored.insert(name, value);
                self.body.line(format_args!("variable{name} = {value};"));
            }
            Op::Load(name) => {
                let known = self.stored.get(&name).copied();
                return known.or_else(|| Some(self.body.define(format_args!("variable{name}"))));
            }
            Op::StoreElement(array) => {
                let (element, [value]) = (self.element(array), self.pop());
                self.body.line(format_args!("{element} = {value};"));
            }
            Op::Clear(array) => {
                let len = self.array_lengths[&array];
                self.body.line(format_args!("array{array} = array<u32, {len}>();"));
            }
            Op::LoadElement(array) => {
                let element = self.element(array);
                return Some(self.body.define(element));
            }
            Op::Scatter => {
                let [value, x, y] = self.pop();
                self.body.line(format_args!("scatter({value}, {x}, {y});"));
            }
            Op::Declare { .. } | Op::Label(_) | Op::Jump(_) => {}
        }
        None
    }

    fn read(&mut self, source: Source, position: Position, boundary: Option<Boundary>) -> Value {
        let source = match source {
            Source::Stage(stage) => match self.node.first + stage {
                stage if self.scope.nodes[stage].is_stored => Source::Stage(stage),
                stage => return self.body.define(format_args!("result{stage}")),
            },
            input => input,
        };
        self.scope.sources.insert(source);
        let (name, layout) = (variable(source), self.scope.layout(source));
        let channel = self.node.channel.min(layout.channels() - 1);
        let at = match position {
            Position::Offset([dx, dy]) => format!("at + vec2i({dx}, {dy})"),
            Position::Popped => {
                let [x, y] = self.pop();
                format!("vec2i(to_integer({x}), to_integer({y}))")
            }
        };
        let inside = match boundary.unwrap_or(self.scope.job.boundary) {
            Boundary::Clamp => "clamped",
            Boundary::Mirror => "mirrored",
        };
        let is_alike = match layout.words() {
            Some(_) => layout.form == self.scope.job.output.form,
            None => inside == "clamped",
        };
        let read = if position == Position::OWN && is_alike {
            self.scope.read_in_place.insert(source);
            planes::read_own(&name, channel)
        } else {
            self.scope.read_elsewhere.insert(source);
            format!("read_{name}({inside}({at}, size_of_{name}()), {channel}u)")
        };
        Value { is_unsigned: layout.is_integer(), ..self.body.define(read) }
    }

    fn property(&mut self, property: &Property, field: &str) -> Value {
        let slot = self.scope.program.properties.iter().position(|it| it == property);
        let slot = slot.expect("every property that can be reached has a slot");
        self.body.define(format_args!("hide(params.properties[{slot}].{field})"))
    }

    fn index_of_first(&mut self, order: &str, count: usize) -> Value {
        let values = self.take(count);
        sorting::index_of_first(&mut self.body, order, &values)
    }

    /// Pops an index.
    fn element(&mut self, array: usize) -> String {
        let ([index], last) = (self.pop(), self.array_lengths[&array] - 1);
        format!("array{array}[clamp(truncated({index}), 0, {last})]")
    }

    fn take(&mut self, count: usize) -> Vec<Value> {
        self.stack.split_off(self.stack.len() - count)
    }

    fn pop<const N: usize>(&mut self) -> [Value; N] {
        let values = self.take(N);
        std::array::from_fn(|index| values[index])
    }
}
