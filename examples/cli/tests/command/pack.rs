//! `heddle pack`.

use crate::Folder;

const HEADER: &str = "id,lower,upper,size\n";

fn folder_with(table: &str) -> Folder {
    let folder = Folder::with_graph("");
    folder.write("t.csv", table);
    folder
}

fn packed(table: &str) -> String {
    folder_with(table).succeeds("pack t.csv")
}

#[test]
fn rows_keep_their_order_and_gain_an_offset() {
    let folder = folder_with(&format!("{HEADER}007,1,3,4\nb,0,2,8\nc,2,4,8\n"));
    for arguments in ["pack t.csv", "pack t.csv --seconds 0", "pack t.csv --seconds 1e30"] {
        let outcome = folder.heddle(arguments);
        assert_eq!(outcome.status, Some(0));
        assert_eq!(
            outcome.stdout,
            "id,lower,upper,size,offset\n007,1,3,4,8\nb,0,2,8,0\nc,2,4,8,0\n"
        );
        assert_eq!(outcome.stderr, "packed 12 bytes, lower bound 12 bytes\n");
    }
}

#[test]
fn columns_are_found_by_name() {
    assert_eq!(
        packed("size,offset,note,upper,alignment,lower,id\n90,x,hi,2,,0,a\n80,,,2,48,1,b\n"),
        "size,offset,note,upper,alignment,lower,id\n90,80,hi,2,,0,a\n80,0,,2,48,1,b\n"
    );
}

#[test]
fn ordinary_files_are_read() {
    assert_eq!(
        packed(
            "\u{feff}ID, Lower ,upper,size\r\n\"a, \"\"b\"\"\", 0 ,1,\t5\r\n\r\n  \r\nc,0,1,0\r\nd,1,1,9"
        ),
        "ID,Lower,upper,size,offset\n\"a, \"\"b\"\"\",0,1,5,0\nc,0,1,0,0\nd,1,1,9,0\n"
    );
    assert_eq!(packed(HEADER), "id,lower,upper,size,offset\n");
}

#[test]
fn a_spreadsheets_tables_are_read() {
    let table = "id,lower,upper,size\né,0,2,8\nb,1,3,4\n";
    let expected = "id,lower,upper,size,offset\né,0,2,8,0\nb,1,3,4,8\n";
    for delimiter in [",", ";", "\t"] {
        for title in ["", "sep=,\n", "Buffers; by size, of 3\" tiles,,,\n,,,\nsize,\n"] {
            assert_eq!(packed(&format!("{title}{table},,,\n").replace(',', delimiter)), expected);
        }
    }
    let folder = folder_with("");
    let unicode = format!("\u{feff}{}", table.replace(',', "\t"));
    folder.write("t.csv", Vec::from_iter(unicode.encode_utf16().flat_map(u16::to_le_bytes)));
    assert_eq!(folder.succeeds("pack t.csv"), expected);
}

#[test]
fn a_spreadsheets_numbers_are_read() {
    for (delimiter, size, bytes) in [
        (",", "8.0", 8),
        (",", "8.000000", 8),
        (";", "8,00", 8),
        (",", "\"1,024\"", 1024),
        (",", "\"1,024.00\"", 1024),
        (";", "1.024,0", 1024),
        (";", "1\u{a0}024", 1024),
        ("\t", "1.048.576", 1 << 20),
        (",", "1.02400000e+03", 1024),
        (",", "9007199254740993.0", (1u64 << 53) + 1),
    ] {
        let table = format!("{HEADER}a,0.0,1.0,").replace(',', delimiter) + size;
        let summary = folder_with(&table).heddle("pack t.csv").stderr;
        assert!(summary.starts_with(&format!("packed {bytes} bytes")), "{size}: {summary}");
    }
}

#[test]
fn a_search_ends_even_if_the_lower_bound_is_out_of_reach() {
    let folder = folder_with("id,lower,upper,size,alignment\na,0,1,1,8\nb,0,1,1,8\n");
    let outcome = folder.heddle("pack t.csv --seconds 0.05");
    assert_eq!(outcome.stderr, "packed 9 bytes, lower bound 2 bytes\n");
}

#[test]
fn bad_input_gives_the_line_and_the_cause() {
    let fails = |table: &str, mention| folder_with(table).fails("pack t.csv", mention);
    fails("", "line 1: expected the header");
    fails("id|lower|upper|size\n", "with commas, semicolons or tabs between");
    fails("Plan\n\nid;lower;size\n", "line 3: there is no `upper` column");
    fails("Plan\nid;lower;upper;size\na;0;1;8,5\n", "line 3: `size` must be a whole number");
    for size in ["1,024", "1.024", "8.000"] {
        fails(&format!("id;lower;upper;size\na;0;1;{size}\n"), "for thousands or for a fraction");
    }
    for size in ["1.07E+09", "1.2.3", "10 24", "0.500", "."] {
        fails(&format!("{HEADER}a,0,1,{size}\n"), "`size` must be a whole number");
    }
    fails("id,lower,size\n", "line 1: there is no `upper` column");
    fails("id,lower,upper,size,size\n", "line 1: there are two `size` columns");
    fails("id,lower,upper,size,alignment\na,0,1,1,0\n", "line 2: `alignment` must be at least 1");
    for (rows, mention) in [
        ("a,0,1\n", "line 2: the header has 4 fields, but this row has 3"),
        ("a,0,1,1\r\n\r\nb,0,1,-4\r\n", "line 4: `size` must be a whole number"),
        ("a,0,1,3\nb,0,1,4\nTotal,0,2,7\n", "line 4: this row adds up the others"),
        ("a,0.5,1,1\n", "line 2: `lower` must be a whole number"),
        ("a,5,2,1\n", "line 2: `upper` (2) is before `lower` (5)"),
        ("a,0,1,1\nb,0,1,18446744073709551615\n", "line 3: the sizes and alignments add up"),
    ] {
        fails(&format!("{HEADER}{rows}"), mention);
    }
    folder_with("").fails("pack absent.csv", "can't read absent.csv");
}

#[test]
fn bad_seconds_are_bad_usage() {
    let folder = folder_with(HEADER);
    for seconds in ["-1", "NaN", "inf", "soon"] {
        let outcome = folder.heddle(&format!("pack t.csv --seconds {seconds}"));
        assert_eq!(outcome.status, Some(2), "{seconds}");
        assert!(outcome.stderr.contains("0 or more"), "{}", outcome.stderr);
    }
}
