//! Redirects a function's reads and writes of bindings, to variables and to other functions.

use crate::shader::edit::{self, Builder, Id};
use naga::{
    Expression, Function, GlobalVariable, Handle, ImageQuery, Literal, LocalVariable, ScalarKind,
    Span, Statement, Type,
};

/// What becomes of one binding.
#[derive(Clone, Copy)]
pub(super) enum Substitute {
    /// It stays, and its texels pass through this function on their way in and out.
    Rounded(Handle<Function>),
    Replaced(Replacement),
}

/// What stands for a binding that is no longer there.
#[derive(Clone, Copy)]
pub(super) struct Replacement {
    pub by: Storage,
    /// The uniform that holds its size.
    pub size: Handle<GlobalVariable>,
    pub element: Handle<Type>,
    /// How many sides a position in it has.
    pub sides: usize,
    /// Whether it is a struct around its array.
    pub is_wrapped: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Storage {
    /// The thread touches only one element, which is in this variable. Loads of a texel pass through the function.
    Variable(Handle<GlobalVariable>, Option<Handle<Function>>),
    /// This function gives the element at a position.
    Computed(Handle<Function>),
}

pub(super) type Substitutes = [(Handle<GlobalVariable>, Substitute)];

/// `position` is the type `vec3u`.
pub(super) fn apply(function: &mut Function, all: &Substitutes, position: Handle<Type>) {
    let find = |code: &Builder, binding: Id| {
        let Expression::GlobalVariable(global) = code[binding] else { return None };
        all.iter().find(|it| it.0 == global).map(|it| it.1)
    };
    let array = |code: &Builder, pointer: Id| {
        let (binding, is_wrapped) = match code[pointer] {
            Expression::AccessIndex { base, .. } => (base, true),
            _ => (pointer, false),
        };
        let Substitute::Replaced(it) = find(code, binding)? else { return None };
        (it.is_wrapped == is_wrapped).then_some(it)
    };
    let expression = |expression: &Expression, code: &mut Builder| match *expression {
        Expression::Access { base, index } => {
            Some(array(code, base)?.pointer(code, index, position))
        }
        Expression::AccessIndex { base, index } => {
            let (array, index) = (array(code, base)?, code.word(index));
            Some(array.pointer(code, index, position))
        }
        Expression::ArrayLength(pointer) => Some(array(code, pointer)?.size(code)),
        Expression::ImageLoad { image, coordinate, .. } => Some(match find(code, image)? {
            Substitute::Rounded(round) => {
                let texel = code.add(expression.clone());
                code.call(round, vec![texel])
            }
            Substitute::Replaced(it) => it.value(code, coordinate, position),
        }),
        Expression::ImageQuery { image, query } => match (find(code, image)?, query) {
            (Substitute::Rounded(_), _) => None,
            (Substitute::Replaced(it), ImageQuery::Size { .. }) => Some(it.size(code)),
            (Substitute::Replaced(_), _) => Some(code.add(Expression::Literal(Literal::U32(1)))),
        },
        _ => None,
    };
    let statement = |statement: &mut Statement, code: &mut Builder| {
        let Statement::ImageStore { image, value, .. } = statement else { return };
        match find(code, *image) {
            Some(Substitute::Rounded(round)) => *value = code.call(round, vec![*value]),
            Some(Substitute::Replaced(Replacement {
                by: Storage::Variable(variable, _), ..
            })) => {
                let pointer = code.add(Expression::GlobalVariable(variable));
                *statement = Statement::Store { pointer, value: *value };
            }
            _ => {}
        }
    };
    edit::rewrite(function, expression, statement);
}

impl Replacement {
    fn size(self, code: &mut Builder) -> Id {
        let size = code.load(self.size);
        code.first_sides(size, self.sides)
    }

    fn value(self, code: &mut Builder, at: Id, position: Handle<Type>) -> Id {
        match self.by {
            Storage::Variable(variable, round) => {
                let value = code.load(variable);
                round.map_or(value, |round| code.call(round, vec![value]))
            }
            Storage::Computed(function) => {
                // A negative position becomes one that is past the end.
                let at =
                    code.add(Expression::As { expr: at, kind: ScalarKind::Uint, convert: Some(4) });
                let mut components = vec![at];
                components.extend((self.sides..3).map(|_| code.word(0)));
                let at = match self.sides {
                    3 => at,
                    _ => code.add(Expression::Compose { ty: position, components }),
                };
                code.call(function, vec![at])
            }
        }
    }

    fn pointer(self, code: &mut Builder, index: Id, position: Handle<Type>) -> Id {
        if let Storage::Variable(variable, _) = self.by {
            return code.add(Expression::GlobalVariable(variable));
        }
        let copy = LocalVariable { name: None, ty: self.element, init: None };
        let copy = code.locals.append(copy, Span::UNDEFINED);
        let (value, pointer) =
            (self.value(code, index, position), code.add(Expression::LocalVariable(copy)));
        code.push(Statement::Store { pointer, value });
        pointer
    }
}
