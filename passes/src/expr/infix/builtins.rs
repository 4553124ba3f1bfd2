//! The built-in functions.

use super::emit::{Emitter, Operand, Thing, VALUE};
use super::{Kind, Place, Result};
use crate::expr::Boundary;
use crate::expr::token::{self, Op, Position};

/// Those that are operators of the postfix language too.
const OPERATORS: [&str; 24] = [
    "sin", "cos", "tan", "asin", "acos", "atan", "exp", "exp2", "log", "log2", "log10", "sqrt",
    "abs", "sgn", "floor", "ceil", "round", "trunc", "min", "max", "copysign", "atan2", "clamp",
    "fma",
];

const OTHERS: [&str; 6] = ["dyn", "store", "exit", "is_prop_exist", "new", "resize"];

pub(super) fn is_taken(name: &str) -> bool {
    OPERATORS.contains(&name) || OTHERS.contains(&name) || name.starts_with("nth_")
}

impl Emitter<'_> {
    pub fn builtin(&mut self, name: &str, place: Place, arguments: &[Operand]) -> Result<Thing> {
        arguments.iter().try_for_each(Operand::check_value)?;
        let count = arguments.len();
        let takes = |wanted: usize| match count == wanted {
            true => Ok(()),
            false => {
                Err(place.fault(Kind::Type, format!("takes {wanted} arguments, and gets {count}")))
            }
        };
        match name {
            "dyn" => return self.pixel(place, arguments),
            "store" => {
                takes(3)?;
                // From `x y value` to `value x y`.
                self.push(place, [Op::Swap(2), Op::Swap(1), Op::Scatter]);
                return Ok(Thing::Nothing);
            }
            "exit" => {
                takes(0)?;
                let flag = self.fresh();
                let flag = *self.has_exited.get_or_insert(flag);
                self.push(place, [Op::Number(1.0), Op::Store(flag)]);
                return Ok(Thing::Nothing);
            }
            "new" => {
                return Err(
                    place.fault(Kind::Syntax, "takes one size, and must be all that is assigned")
                );
            }
            _ if OPERATORS.contains(&name) => {
                takes(token::operator(name).effect().0)?;
                self.push(place, [token::operator(name)]);
            }
            _ => {
                let rank = name
                    .strip_prefix("nth_")
                    .and_then(|it| it.parse::<usize>().ok())
                    .filter(|&it| it > 0);
                let rank = rank.ok_or_else(|| {
                    place.fault(Kind::UnknownName, "is no function of a per-pixel script")
                })?;
                let rest = count.checked_sub(rank);
                let rest = rest.ok_or_else(|| {
                    place.fault(Kind::Type, format!("needs {rank} arguments or more"))
                })?;
                self.push(
                    place,
                    [Op::Sort(count), Op::Drop(rank - 1), Op::Swap(rest), Op::Drop(rest)],
                );
            }
        }
        Ok(VALUE)
    }

    fn pixel(&mut self, place: Place, arguments: &[Operand]) -> Result<Thing> {
        let [clip @ Operand { thing: Thing::Clip(source), .. }, _, _, mode @ ..] = arguments else {
            return Err(place.fault(Kind::Type, "takes a clip, a column, a row and perhaps a mode"));
        };
        let edge = match mode {
            [Operand { thing: Thing::Literal(0.0), .. }] => None,
            [Operand { thing: Thing::Literal(1.0), .. }] => Some(Boundary::Mirror),
            [] | [Operand { thing: Thing::Literal(2.0), .. }] => Some(Boundary::Clamp),
            [.., last] => {
                return Err(last
                    .place
                    .fault(Kind::Type, "must be the mode of `dyn`: a written 0, 1 or 2"));
            }
        };
        [clip].into_iter().chain(mode).for_each(|it| self.withdraw(it));
        self.push(place, [Op::Read(*source, Position::Popped, edge)]);
        Ok(VALUE)
    }
}
