//! `heddle pack`: gives offsets to the rows of a CSV file.

mod number;

use crate::data::{File, Limit};
use crate::output::{self, Outputs};
use anyhow::{Context, Result, anyhow, bail, ensure};
use csv::{ByteRecord, ReaderBuilder, Trim, Writer};
use encoding_rs_io::DecodeReaderBytes;
use heddle_graph::interval_packing::{Effort, Item, lower_bound, pack};
use std::io::Read;
use std::path::Path;
use std::time::{Duration, Instant};

/// The packer needs all sizes and alignments to add up to less than this.
const TOTAL_LIMIT: u128 = 1 << 63;
const DELIMITERS: [u8; 3] = *b",;\t";
const REQUIRED: [&str; 4] = ["id", "lower", "upper", "size"];
/// What a spreadsheet's last row may be called, if it is no buffer.
const TOTALS: [&str; 4] = ["total", "totals", "grand total", "sum"];
/// How far down the header may be, below titles and notes.
const MAX_HEADER_ROW: usize = 100;

pub fn run(path: &Path, time: Option<Duration>) -> Result<()> {
    let start = Instant::now();
    let (bytes, mut text) = (File::open(path, Limit::Source)?.into_bytes()?, Vec::new());
    DecodeReaderBytes::new(&bytes[..]).read_to_end(&mut text)?;
    let table = Table::parse(&text).with_context(|| path.display().to_string())?;
    let least = lower_bound(&table.items);
    // Writing the rows will take about as long as reading them did.
    let time_left = time.map(|time| time.saturating_sub(2 * start.elapsed()));
    let packing = pack(&table.items, time_left.map_or(Effort::Quick, Effort::Time));

    let mut outputs = Outputs::default();
    outputs.add(Path::new("-"), table.with_offsets(&packing.offsets)?)?;
    outputs.commit()?;
    output::note(format_args!("packed {} bytes, lower bound {least} bytes", packing.bytes));
    Ok(())
}

struct Table {
    header: ByteRecord,
    rows: Vec<ByteRecord>,
    columns: Columns,
    items: Vec<Item>,
}

impl Table {
    fn parse(text: &[u8]) -> Result<Self> {
        let (delimiter, titles) = find_header(text);
        let mut records = records(text, delimiter).skip(titles);
        let place = |record: &ByteRecord| format!("line {}", line_of(record, text));

        let header =
            records.next().context("line 1: expected the header id,lower,upper,size")??;
        let columns = Columns::find(&header).with_context(|| place(&header))?;
        let rows = records.collect::<Result<Vec<_>, _>>()?;
        let mut total = 0;
        let mut item = |row: &ByteRecord| {
            let (fields, wanted) = (row.len(), header.len());
            ensure!(fields == wanted, "the header has {wanted} fields, but this row has {fields}");
            let item = columns.item(row, delimiter)?;
            total += u128::from(item.bytes) + u128::from(item.alignment);
            ensure!(total < TOTAL_LIMIT, "the sizes and alignments add up to 2^63 bytes or more");
            Ok(item)
        };
        let items = rows.iter().map(|row| item(row).with_context(|| place(row)));
        let items = items.collect::<Result<Vec<_>>>()?;
        if let (Some(row), [others @ .., last]) = (rows.last(), &items[..])
            && TOTALS.iter().any(|it| row[columns.id].eq_ignore_ascii_case(it.as_bytes()))
            && others.len() > 1
            && others.iter().map(|it| it.bytes).sum::<u64>() == last.bytes
        {
            bail!(
                "{}: this row adds up the others; remove it, or give it another `id`",
                place(row)
            );
        }
        Ok(Table { header, rows, columns, items })
    }

    fn with_offsets(&self, offsets: &[u64]) -> Result<Vec<u8>> {
        let column = self.columns.offset.unwrap_or(self.header.len());
        let mut writer = Writer::from_writer(Vec::new());
        let mut write = |record: &ByteRecord, offset: &str| {
            let (before, after) = (record.iter().take(column), record.iter().skip(column + 1));
            writer.write_record(before.chain([offset.as_bytes()]).chain(after))
        };
        write(&self.header, "offset")?;
        for (row, offset) in self.rows.iter().zip(offsets) {
            write(row, &offset.to_string())?;
        }
        Ok(writer.into_inner()?)
    }
}

/// The rows that have something in them.
fn records(text: &[u8], delimiter: u8) -> impl Iterator<Item = csv::Result<ByteRecord>> {
    let mut format = ReaderBuilder::new();
    format.delimiter(delimiter).has_headers(false).flexible(true).trim(Trim::All);
    let records = format.from_reader(text).into_byte_records();
    records.filter(|record| !record.as_ref().is_ok_and(|it| it.as_slice().is_empty()))
}

/// The delimiter and the first row that together name the most columns.
fn find_header(text: &[u8]) -> (u8, usize) {
    let missing = |row: ByteRecord| {
        let has = |name: &str| row.iter().any(|it| it.eq_ignore_ascii_case(name.as_bytes()));
        REQUIRED.iter().filter(|name| !has(name)).count()
    };
    let candidates = DELIMITERS.into_iter().flat_map(|delimiter| {
        let rows = records(text, delimiter).take(MAX_HEADER_ROW).map_while(Result::ok).enumerate();
        rows.map(move |(index, row)| (missing(row), index, delimiter))
    });
    let best = candidates.min_by_key(|&(missing, index, _)| (missing, index));
    best.map_or((DELIMITERS[0], 0), |(_, index, delimiter)| (delimiter, index))
}

/// A record's position is where the one before it stopped, which may be some line ends earlier.
fn line_of(record: &ByteRecord, text: &[u8]) -> usize {
    let stop = record.position().map_or(0, |position| position.byte() as usize);
    let line_ends = text[stop..].iter().take_while(|byte| b"\r\n".contains(byte)).count();
    1 + text[..stop + line_ends].iter().filter(|&&byte| byte == b'\n').count()
}

struct Columns {
    id: usize,
    lower: usize,
    upper: usize,
    size: usize,
    alignment: Option<usize>,
    offset: Option<usize>,
}

impl Columns {
    fn find(header: &ByteRecord) -> Result<Self> {
        let optional = |name: &str| {
            let mut found =
                (0..header.len()).filter(|&it| header[it].eq_ignore_ascii_case(name.as_bytes()));
            let first = found.next();
            ensure!(found.next().is_none(), "there are two `{name}` columns");
            Ok(first)
        };
        let required = |name| {
            optional(name)?.ok_or_else(|| {
                let needs = "id, lower, upper and size, with commas, semicolons or tabs between";
                anyhow!("there is no `{name}` column; the header must name {needs}")
            })
        };
        Ok(Columns {
            id: required("id")?,
            lower: required("lower")?,
            upper: required("upper")?,
            size: required("size")?,
            alignment: optional("alignment")?,
            offset: optional("offset")?,
        })
    }

    fn item(&self, row: &ByteRecord, delimiter: u8) -> Result<Item> {
        let number = |name: &str, column: usize| {
            let text = String::from_utf8_lossy(&row[column]);
            number::parse(text.trim(), delimiter).map_err(|error| anyhow!("`{name}` {error}"))
        };
        let (lower, upper) = (number("lower", self.lower)?, number("upper", self.upper)?);
        ensure!(lower <= upper, "`upper` ({upper}) is before `lower` ({lower})");
        let alignment = self.alignment.filter(|&column| !row[column].is_empty());
        let alignment = match alignment.map_or(Ok(1), |column| number("alignment", column))? {
            0 => bail!("`alignment` must be at least 1"),
            alignment => alignment,
        };
        Ok(Item { lifetime: lower..upper, bytes: number("size", self.size)?, alignment })
    }
}
