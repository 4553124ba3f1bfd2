//! Traces a place in linked WGSL back to the user's file.
//!
//! The linked syntax tree still has the places that its parts came from. Parsing its text again
//! gives the same tree with the places that they went to.

use wesl::syntax::{CompoundStatement, GlobalDeclaration, Span, Statement, TranslationUnit};

pub(super) struct Linked<'a> {
    pub syntax: &'a TranslationUnit,
    pub wgsl: &'a str,
}

impl Linked<'_> {
    /// The name of the declaration around this offset, and where the innermost statement around it
    /// starts in that declaration's file.
    pub fn origin(&self, offset: usize) -> Option<(Option<String>, usize)> {
        let printed: TranslationUnit = self.wgsl.parse().ok()?;
        let parts = outline(self.syntax).into_iter().zip(outline(&printed));
        let ((name, source), _) =
            parts.rev().find(|(_, (_, printed))| printed.range().contains(&offset))?;
        Some((name, source.start))
    }
}

/// Every declaration, member and statement, each before those within it.
fn outline(unit: &TranslationUnit) -> Vec<(Option<String>, Span)> {
    let mut parts = Vec::new();
    for declaration in &unit.global_declarations {
        let mut spans = vec![declaration.span()];
        match declaration.node() {
            GlobalDeclaration::Void => continue,
            GlobalDeclaration::Function(function) => add_statements(&function.body, &mut spans),
            GlobalDeclaration::Struct(fields) => {
                spans.extend(fields.members.iter().map(|it| it.span()))
            }
            _ => {}
        }
        let name = name_of(declaration);
        parts.extend(spans.into_iter().map(|span| (name.clone(), span)));
    }
    parts
}

pub(super) fn name_of(declaration: &GlobalDeclaration) -> Option<String> {
    let ident = match declaration {
        GlobalDeclaration::Declaration(it) => &it.ident,
        GlobalDeclaration::TypeAlias(it) => &it.ident,
        GlobalDeclaration::Struct(it) => &it.ident,
        GlobalDeclaration::Function(it) => &it.ident,
        _ => return None,
    };
    Some(ident.name().clone())
}

fn add_statements(block: &CompoundStatement, spans: &mut Vec<Span>) {
    for statement in &block.statements {
        let blocks: Vec<&CompoundStatement> = match statement.node() {
            Statement::Void => continue,
            Statement::Compound(inner) => vec![inner],
            Statement::If(it) => {
                let others = it
                    .else_if_clauses
                    .iter()
                    .map(|it| &it.body)
                    .chain(it.else_clause.iter().map(|it| &it.body));
                [&it.if_clause.body].into_iter().chain(others).collect()
            }
            Statement::Switch(it) => it.clauses.iter().map(|it| &it.body).collect(),
            Statement::Loop(it) => {
                [&it.body].into_iter().chain(it.continuing.iter().map(|it| &it.body)).collect()
            }
            Statement::For(it) => vec![&it.body],
            Statement::While(it) => vec![&it.body],
            _ => Vec::new(),
        };
        spans.push(statement.span());
        blocks.into_iter().for_each(|block| add_statements(block, spans));
    }
}

/// The file, line and column of an offset, and that line.
pub(super) fn excerpt(path: &str, text: &str, offset: Option<usize>) -> String {
    let Some(before) = offset.and_then(|offset| text.get(..offset)) else {
        return format!("  in {path}");
    };
    let start = before.rfind('\n').map_or(0, |newline| newline + 1);
    let (line, column) = (before.matches('\n').count() + 1, before[start..].chars().count() + 1);
    format!("  ┌─ {path}:{line}:{column}\n  │ {}", text[start..].lines().next().unwrap_or(""))
}
