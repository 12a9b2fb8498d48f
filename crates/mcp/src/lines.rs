//! Messages framed as lines.

use std::io::{self, BufRead, BufReader, Read};

use crate::message::{Flaw, MAX_BYTES};

/// How far past the limit the end of a line is looked for.
const MAX_SKIPPED_BYTES: u64 = 8 * MAX_BYTES as u64;
/// What a reader of messages should buffer: a pipe's capacity.
pub(crate) const BUFFER_BYTES: usize = 64 << 10;

/// Gives `visit` each line that is not blank, until the input ends or `visit` fails. It is also
/// told whether the next one has been read already.
pub(crate) fn each(
    input: impl Read,
    mut visit: impl FnMut(Result<Vec<u8>, Flaw>, bool) -> io::Result<()>,
) -> io::Result<()> {
    let mut input = BufReader::with_capacity(BUFFER_BYTES, input);
    loop {
        let mut line = Vec::new();
        if input.by_ref().take(MAX_BYTES as u64 + 1).read_until(b'\n', &mut line)? == 0 {
            return Ok(());
        } else if line.len() > MAX_BYTES && !line.ends_with(b"\n") {
            let flaw = Flaw::oversized(&line);
            drop(line);
            visit(Err(flaw), false)?;
            let mut rest = input.by_ref().take(MAX_SKIPPED_BYTES);
            if rest.skip_until(b'\n')? as u64 == MAX_SKIPPED_BYTES {
                return Err(io::Error::other("it sends a line that does not end"));
            }
        } else if !line.trim_ascii().is_empty() {
            visit(Ok(line), input.buffer().trim_ascii_start().contains(&b'\n'))?;
        }
    }
}
