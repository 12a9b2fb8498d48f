//! Reading the heads and bodies of HTTP messages.

use std::io::{self, BufRead, ErrorKind, Read};

use crate::Headers;

const MAX_HEAD_BYTES: u64 = 64 << 10;
const MAX_FIELDS: usize = 128;
const MAX_CHUNK_LINE_BYTES: u64 = 1024;

/// A request's head.
pub struct Request {
    /// Its method.
    pub method: String,
    /// Its path and query.
    pub path: String,
    /// Its header fields.
    pub headers: Headers,
}

fn bad(cause: impl ToString) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, cause.to_string())
}

fn cut_short() -> io::Error {
    io::Error::new(ErrorKind::UnexpectedEof, "the connection closed early")
}

fn head(input: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let (mut head, mut input) = (Vec::new(), input.take(MAX_HEAD_BYTES));
    while !head.ends_with(b"\n\r\n") && !head.ends_with(b"\n\n") {
        if input.read_until(b'\n', &mut head)? == 0 {
            return Err(if input.limit() == 0 {
                bad("the headers are too long")
            } else {
                cut_short()
            });
        }
    }
    Ok(head)
}

fn headers(fields: &[httparse::Header<'_>]) -> io::Result<Headers> {
    let mut headers = Headers::default();
    for field in fields {
        let name = field.name.to_ascii_lowercase();
        let is_single = name.starts_with("mcp-")
            || ["host", "origin", "content-length", "transfer-encoding"].contains(&name.as_str());
        if is_single && headers.get(&name).is_some() {
            return Err(bad(format!("the header {name} appears twice")));
        }
        headers.0.push((name, String::from_utf8_lossy(field.value).trim().to_owned()));
    }
    Ok(headers)
}

/// Reads a request's head.
pub fn request(input: &mut impl BufRead) -> io::Result<Request> {
    let (head, mut fields) = (head(input)?, [httparse::EMPTY_HEADER; MAX_FIELDS]);
    let mut parsed = httparse::Request::new(&mut fields);
    parsed.parse(&head).map_err(|error| bad(format!("this is not HTTP: {error}")))?;
    let (method, path) = parsed.method.zip(parsed.path).ok_or_else(|| bad("this is not HTTP"))?;
    Ok(Request { method: method.into(), path: path.into(), headers: headers(parsed.headers)? })
}

/// The status and the headers, past any interim response.
pub(crate) fn response(input: &mut impl BufRead) -> io::Result<(u16, Headers)> {
    loop {
        let (head, mut fields) = (head(input)?, [httparse::EMPTY_HEADER; MAX_FIELDS]);
        let mut parsed = httparse::Response::new(&mut fields);
        parsed.parse(&head).map_err(|error| bad(format!("the answer is not HTTP: {error}")))?;
        match parsed.code.ok_or_else(|| bad("the answer is not HTTP"))? {
            100..200 => {}
            status => return Ok((status, headers(parsed.headers)?)),
        }
    }
}

/// How the end of a body is known.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Framing {
    /// So many bytes are left.
    Length(u64),
    /// So many bytes are left of this chunk.
    Chunks(u64),
    /// It ends with the connection.
    UntilClosed,
}

impl Framing {
    /// What `headers` say, or `otherwise` if they are silent.
    pub fn of(headers: &Headers, otherwise: Self) -> io::Result<Self> {
        match (headers.get("transfer-encoding"), headers.get("content-length")) {
            (None, None) => Ok(otherwise),
            (None, Some(length)) => {
                length.parse().map(Self::Length).map_err(|_| bad("Content-Length is no number"))
            }
            (Some(coding), None) if coding.eq_ignore_ascii_case("chunked") => Ok(Self::Chunks(0)),
            _ => Err(bad("the body must have a Content-Length, or else be chunked")),
        }
    }
}

/// A message's body.
pub struct Body<R> {
    /// Where it is read from.
    pub input: R,
    /// How its end is known.
    pub framing: Framing,
}

impl<R: BufRead> Body<R> {
    /// All of it, or one byte more than `most`.
    pub fn whole(&mut self, most: usize) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.take(most as u64 + 1).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    fn line(&mut self) -> io::Result<String> {
        let mut line = String::new();
        self.input.by_ref().take(MAX_CHUNK_LINE_BYTES).read_line(&mut line)?;
        if line.ends_with('\n') { Ok(line.trim().to_owned()) } else { Err(cut_short()) }
    }

    fn next_chunk(&mut self) -> io::Result<Framing> {
        let mut line = self.line()?;
        // The chunk before ends with a line break of its own.
        if line.is_empty() {
            line = self.line()?;
        }
        let size = u64::from_str_radix(line.split(';').next().unwrap_or_default().trim(), 16);
        match size.map_err(|_| bad("a chunk's size is no number"))? {
            0 => {
                for _ in 0..MAX_FIELDS {
                    if self.line()?.is_empty() {
                        return Ok(Framing::Length(0));
                    }
                }
                Err(bad("the trailers are too long"))
            }
            size => Ok(Framing::Chunks(size)),
        }
    }
}

impl<R: BufRead> Read for Body<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.framing == Framing::Chunks(0) {
            self.framing = self.next_chunk()?;
        }
        match &mut self.framing {
            Framing::UntilClosed => self.input.read(buffer),
            Framing::Length(0) => Ok(0),
            Framing::Length(left) | Framing::Chunks(left) => {
                let read = self.input.by_ref().take(*left).read(buffer)?;
                *left -= read as u64;
                if read == 0 && !buffer.is_empty() { Err(cut_short()) } else { Ok(read) }
            }
        }
    }
}

#[test]
fn a_body_ends_where_its_framing_says_and_damage_never_panics() {
    let seed = b"POST /mcp HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n2;x\r\nab\r\n1\r\nc\r\n0\r\n\r\nnext";
    let read = |mut input: &[u8]| {
        let framing = Framing::of(&request(&mut input)?.headers, Framing::Length(0))?;
        let body = Body { input: &mut input, framing }.whole(seed.len())?;
        Ok::<_, io::Error>((body, input.to_vec()))
    };
    assert_eq!(read(seed).unwrap(), (b"abc".to_vec(), b"next".to_vec()));
    (0..seed.len() - 4).for_each(|end| assert!(read(&seed[..end]).is_err(), "{end}"));
    let mut random = fastrand::Rng::with_seed(5);
    for _ in 0..20_000 {
        let mut bytes = seed.to_vec();
        (0..3).for_each(|_| bytes[random.usize(..seed.len())] = random.u8(..));
        assert!(read(&bytes).map_or(true, |(body, _)| body.len() < seed.len()));
    }
}
