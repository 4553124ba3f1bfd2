//! Turns a read-only block into plain words, and a private variable that is filled from them at the start.

use naga::{
    AddressSpace, ArraySize, Expression, Function, GlobalVariable, Handle, Module, Scalar, Span,
    Statement, StructMember, Type, TypeInner, UniqueArena,
};

const WORD: u32 = 4;
const NOWHERE: Span = Span::UNDEFINED;

/// Gives nothing, and spoils the module, if the block has a scalar that isn't one word.
pub(super) fn block(module: &mut Module, variable: Handle<GlobalVariable>) -> Option<()> {
    let declared = module.global_variables[variable].clone();
    let span = module.types[declared.ty].inner.size(module.to_ctx());
    let word = unnamed(&mut module.types, TypeInner::Scalar(Scalar::U32));
    let member = |index| StructMember { name: None, ty: word, binding: None, offset: index * WORD };
    let members = (0..span / WORD).map(member).collect();
    let ty = unnamed(&mut module.types, TypeInner::Struct { members, span });
    let words = module.global_variables.append(GlobalVariable { ty, ..declared.clone() }, NOWHERE);
    module.global_variables[variable] =
        GlobalVariable { space: AddressSpace::Private, binding: None, ..declared };

    let mut function = Function { name: Some("unpack".into()), ..Function::default() };
    let [pointer, words] = [variable, words]
        .map(|global| function.expressions.append(Expression::GlobalVariable(global), NOWHERE));
    let first = function.expressions.len();
    let mut reader = Reader { types: &mut module.types, function: &mut function, words };
    let value = reader.read(declared.ty, 0)?;
    function.body.push(Statement::Emit(function.expressions.range_from(first)), NOWHERE);
    function.body.push(Statement::Store { pointer, value }, NOWHERE);

    let function = module.functions.append(function, NOWHERE);
    for entry in &mut module.entry_points {
        let call = Statement::Call { function, arguments: Vec::new(), result: None };
        entry.function.body.splice(0..0, naga::Block::from_vec(vec![call]));
    }
    Some(())
}

fn unnamed(types: &mut UniqueArena<Type>, inner: TypeInner) -> Handle<Type> {
    types.insert(Type { name: None, inner }, NOWHERE)
}

/// Adds the expressions that build a value from a block's words.
struct Reader<'a> {
    types: &'a mut UniqueArena<Type>,
    function: &'a mut Function,
    words: Handle<Expression>,
}

impl Reader<'_> {
    fn read(&mut self, ty: Handle<Type>, offset: u32) -> Option<Handle<Expression>> {
        let repeated = |ty, len, stride| (0..len).map(|index| (ty, index * stride)).collect();
        let parts: Vec<(Handle<Type>, u32)> = match self.types[ty].inner {
            TypeInner::Scalar(Scalar { kind, width: 4 }) => {
                let index = offset / WORD;
                let pointer = self.add(Expression::AccessIndex { base: self.words, index });
                let expr = self.add(Expression::Load { pointer });
                return Some(self.add(Expression::As { expr, kind, convert: None }));
            }
            TypeInner::Vector { size, scalar } => {
                repeated(unnamed(self.types, TypeInner::Scalar(scalar)), size as u32, WORD)
            }
            TypeInner::Matrix { columns, rows, scalar } => {
                let column = unnamed(self.types, TypeInner::Vector { size: rows, scalar });
                repeated(column, columns as u32, super::vector(rows, scalar).alignment)
            }
            TypeInner::Array { base, size: ArraySize::Constant(len), stride } => {
                repeated(base, len.get(), stride)
            }
            TypeInner::Struct { ref members, .. } => {
                members.iter().map(|member| (member.ty, member.offset)).collect()
            }
            _ => return None,
        };
        let components = parts.into_iter().map(|(part, at)| self.read(part, offset + at));
        let components = components.collect::<Option<_>>()?;
        Some(self.add(Expression::Compose { ty, components }))
    }

    fn add(&mut self, expression: Expression) -> Handle<Expression> {
        self.function.expressions.append(expression, NOWHERE)
    }
}
