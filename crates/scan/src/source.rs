//! Reads a source file as its language would, and finds lines in it.

use std::fs::{self, File};
use std::io::{self, Read};

use encoding_rs::Encoding;

use crate::model::Language;

const MAX_FILE_BYTES: u64 = 64 << 20;

/// The bytes of a regular file.
pub fn read(path: &str) -> io::Result<Vec<u8>> {
    // Opening a pipe would wait for ever.
    let about = fs::metadata(path)?;
    if !about.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    } else if about.len() > MAX_FILE_BYTES {
        return Err(io::Error::other(format!("it is larger than {} MiB", MAX_FILE_BYTES >> 20)));
    }
    let mut bytes = Vec::with_capacity(about.len() as usize + 1);
    File::open(path)?.take(MAX_FILE_BYTES).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The text of a file that may be missing.
pub fn read_text(path: &str) -> io::Result<Option<String>> {
    match read(path) {
        Ok(bytes) => seamgate_effects::text::decode(bytes).map(Some).map_err(io::Error::other),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
    }
}

/// A source file's text.
pub fn text(path: &str, language: Language) -> Result<String, String> {
    let bytes = read(path).map_err(|error| format!("cannot be read: {error}"))?;
    Ok(decode(bytes, language)?)
}

/// Text, by the byte order mark, else by Python's encoding comment, else as UTF-8.
fn decode(bytes: Vec<u8>, language: Language) -> Result<String, &'static str> {
    if let Some((encoding, _)) = Encoding::for_bom(&bytes) {
        return Ok(encoding.decode(&bytes).0.into_owned());
    }
    let label = if language == Language::Python { coding(&bytes) } else { None };
    let encoding = label.as_deref().and_then(encoding).filter(|own| own.is_ascii_compatible());
    if let Some(encoding) = encoding.filter(|own| *own != encoding_rs::UTF_8) {
        return Ok(encoding.decode(&bytes).0.into_owned());
    }
    String::from_utf8(bytes).or_else(|error| match (language, label) {
        (Language::Python, None) => Err("is not UTF-8, and declares no encoding"),
        _ => Ok(String::from_utf8_lossy(error.as_bytes()).into_owned()),
    })
}

/// The name in a `# coding: NAME` comment on one of the first two lines.
fn coding(bytes: &[u8]) -> Option<String> {
    bytes.split(|&byte| byte == b'\n').take(2).find_map(|line| {
        let comment = String::from_utf8_lossy(line.trim_ascii_start().strip_prefix(b"#")?);
        let name =
            comment.split("coding").skip(1).find_map(|rest| rest.strip_prefix([':', '=']))?;
        let name = name
            .trim_start()
            .split(|own: char| !own.is_alphanumeric() && !"-_.".contains(own))
            .next();
        name.map(str::to_ascii_lowercase)
    })
}

fn encoding(label: &str) -> Option<&'static Encoding> {
    let label = match label {
        "cp932" => "shift_jis",
        "cp936" => "gbk",
        "cp949" => "euc-kr",
        "cp950" => "big5",
        other => other,
    };
    [label.to_owned(), label.replace('_', "-"), label.replace(['_', '-'], "")]
        .iter()
        .find_map(|spelling| Encoding::for_label(spelling.as_bytes()))
}

/// Turns offsets, taken in order, into lines and columns in one pass.
pub struct Lines<'s> {
    source: &'s [u8],
    offset: usize,
    line: usize,
    column: usize,
}

impl<'s> Lines<'s> {
    pub fn new(source: &'s str) -> Self {
        Self { source: source.as_bytes(), offset: 0, line: 1, column: 1 }
    }

    /// The line and the column in characters, both from 1.
    pub fn advance_to(&mut self, offset: usize) -> (usize, usize) {
        let (from, to) = (self.offset, offset.clamp(self.offset, self.source.len()));
        for found in memchr::memchr2_iter(b'\n', b'\r', &self.source[from..to]) {
            self.line += usize::from(!self.source[from + found..].starts_with(b"\r\n"));
            (self.offset, self.column) = (from + found + 1, 1);
        }
        self.column +=
            self.source[self.offset..to].iter().filter(|&&byte| byte & 0xc0 != 0x80).count();
        self.offset = to;
        (self.line, self.column)
    }
}
