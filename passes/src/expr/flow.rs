//! Cuts a stage into blocks at its labels and jumps, and checks every way through them.

use super::error::{ExpressionError, ExpressionErrorKind as Kind, Result};
use super::token::{Op, Token};
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

const MAX_DEPTH: usize = 1024;

#[derive(Debug)]
pub(super) struct Stage {
    pub tokens: Vec<Token>,
    /// In the order written. The last is empty, and stands for the end.
    pub blocks: Vec<Block>,
}

#[derive(Debug)]
pub(super) struct Block {
    pub tokens: Range<usize>,
    /// The block that its last token jumps to.
    pub target: Option<usize>,
    falls_through: bool,
    /// How many values are on the stack when it starts, if it can be reached.
    pub depth: Option<usize>,
}

impl Stage {
    /// There must be a token.
    pub fn new(text: &str, tokens: Vec<Token>) -> Result<Stage> {
        let mut stage = Stage { blocks: cut(text, &tokens)?, tokens };
        stage.check_arrays(text)?;
        stage.measure_stack(text)?;
        stage.check_names_are_set(text)?;
        Ok(stage)
    }

    /// Those that can be reached.
    pub fn ops(&self) -> impl Iterator<Item = &Op> {
        let reached = self.blocks.iter().filter(|block| block.depth.is_some());
        reached.flat_map(|block| &self.tokens[block.tokens.clone()]).map(|token| &token.op)
    }

    fn successors(&self, index: usize) -> impl Iterator<Item = usize> + use<> {
        let block = &self.blocks[index];
        block.target.into_iter().chain(block.falls_through.then_some(index + 1))
    }

    fn check_arrays(&self, text: &str) -> Result<()> {
        let mut declared = std::collections::HashSet::new();
        let is_second =
            |it: &&Token| matches!(it.op, Op::Declare { array, .. } if !declared.insert(array));
        self.tokens.iter().find(is_second).map_or(Ok(()), |token| {
            let complaint = "declares an array for the second time";
            Err(ExpressionError::at(Kind::DuplicateArray, text, &token.span, complaint))
        })
    }

    fn measure_stack(&mut self, text: &str) -> Result<()> {
        self.blocks[0].depth = Some(0);
        let mut pending = vec![(0, 0)];
        while let Some((index, depth)) = pending.pop() {
            let tokens = &self.tokens[self.blocks[index].tokens.clone()];
            let depth = tokens.iter().try_fold(depth, |depth, it| depth_after(text, it, depth))?;
            for next in self.successors(index) {
                match self.blocks[next].depth.replace(depth) {
                    None => pending.push((next, depth)),
                    Some(other) if other == depth => {}
                    Some(other) => {
                        let label = &self.tokens[self.blocks[next].tokens.start].span;
                        let complaint = format!(
                            "is reached with {} on the stack one way, and {depth} another way",
                            values(other)
                        );
                        return Err(ExpressionError::at(Kind::UnevenStack, text, label, complaint));
                    }
                }
            }
        }
        let (kind, depth) = match self.blocks[self.blocks.len() - 1].depth {
            Some(0) => (Kind::StackUnderflow, 0),
            Some(depth @ 2..) => (Kind::ValuesLeftOver, depth),
            _ => return Ok(()),
        };
        let complaint = format!("leaves {} at the end, and exactly one must remain", values(depth));
        Err(ExpressionError::at(kind, text, &self.tokens[self.tokens.len() - 1].span, complaint))
    }

    fn check_names_are_set(&self, text: &str) -> Result<()> {
        // For each name, the token that first mentions it in each block.
        let mut mentions = BTreeMap::<usize, HashMap<usize, &Token>>::new();
        for (index, block) in self.blocks.iter().enumerate() {
            for token in &self.tokens[block.tokens.clone()] {
                if let Op::Store(name)
                | Op::Load(name)
                | Op::Declare { array: name, .. }
                | Op::StoreElement(name)
                | Op::LoadElement(name) = token.op
                {
                    mentions.entry(name).or_default().entry(index).or_insert(token);
                }
            }
        }
        let Some(token) = mentions.values().find_map(|it| self.use_before_set(it)) else {
            return Ok(());
        };
        let complaint = match token.op {
            Op::Load(_) => "loads a variable that may not have been stored",
            _ => "uses an array that may not have been declared",
        };
        Err(ExpressionError::at(Kind::Unset, text, &token.span, complaint))
    }

    fn use_before_set<'a>(&self, mentions: &HashMap<usize, &'a Token>) -> Option<&'a Token> {
        let is_use = |token: &Token| !matches!(token.op, Op::Store(_) | Op::Declare { .. });
        if !mentions.values().any(|token| is_use(token)) {
            return None;
        }
        let (mut pending, mut seen) = (vec![0], vec![false; self.blocks.len()]);
        while let Some(index) = pending.pop() {
            match mentions.get(&index) {
                Some(token) if is_use(token) => return Some(token),
                None if !std::mem::replace(&mut seen[index], true) => {
                    pending.extend(self.successors(index));
                }
                _ => {}
            }
        }
        None
    }
}

fn cut(text: &str, tokens: &[Token]) -> Result<Vec<Block>> {
    let mut pieces: Vec<_> = tokens
        .chunk_by(|a, b| !matches!(a.op, Op::Jump(_)) && !matches!(b.op, Op::Label(_)))
        .collect();
    let mut labelled = HashMap::new();
    for (index, piece) in pieces.iter().enumerate() {
        if let Token { op: Op::Label(label), span } = &piece[0]
            && labelled.insert(*label, index).is_some()
        {
            let complaint = "is the second label of that name";
            return Err(ExpressionError::at(Kind::DuplicateLabel, text, span, complaint));
        }
    }
    pieces.push(&[]);
    let mut end = 0;
    let block = |piece: &[Token]| {
        let target = match piece {
            [.., Token { op: Op::Jump(label), span }] => {
                Some(*labelled.get(label).ok_or_else(|| {
                    let complaint = "jumps to a label that doesn't exist";
                    ExpressionError::at(Kind::UndefinedLabel, text, span, complaint)
                })?)
            }
            _ => None,
        };
        // `1 end#` is how the language says "else".
        let always_jumps = target.is_some()
            && matches!(piece, [.., Token { op: Op::Number(condition), .. }, _] if *condition > 0.0);
        end += piece.len();
        let falls_through = !always_jumps && !piece.is_empty();
        Ok(Block { tokens: end - piece.len()..end, target, falls_through, depth: None })
    };
    pieces.into_iter().map(block).collect()
}

fn depth_after(text: &str, token: &Token, depth: usize) -> Result<usize> {
    let (needs, leaves) = token.op.effect();
    let (kind, complaint) = match depth.checked_sub(needs).map(|rest| rest + leaves) {
        Some(depth @ ..=MAX_DEPTH) => return Ok(depth),
        Some(_) => (Kind::Limit, format!("goes past the limit of {MAX_DEPTH} values on the stack")),
        None => {
            (Kind::StackUnderflow, format!("needs {}, and the stack has {depth}", values(needs)))
        }
    };
    Err(ExpressionError::at(kind, text, &token.span, complaint))
}

fn values(count: usize) -> String {
    format!("{count} value{}", if count == 1 { "" } else { "s" })
}
