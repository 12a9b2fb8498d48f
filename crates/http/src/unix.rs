//! A Unix socket, as a transport of `ureq`.

use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::Arc;

use ureq::Error;
use ureq::unversioned::transport::{
    Buffers, ConnectionDetails, LazyBuffers, NextTimeout, ShutdownHandle, Transport,
};

#[derive(Debug)]
struct Socket(UnixStream);

#[derive(Debug)]
pub(crate) struct Unix(Arc<Socket>, LazyBuffers);

impl Unix {
    pub fn open(path: &Path, details: &ConnectionDetails) -> Result<Self, Error> {
        let (socket, config) = (Arc::new(Socket(UnixStream::connect(path)?)), details.config);
        (details.register_shutdown)(Arc::<Socket>::downgrade(&socket))?;
        Ok(Self(socket, LazyBuffers::new(config.input_buffer_size(), config.output_buffer_size())))
    }
}

impl ShutdownHandle for Socket {
    fn shutdown(&self) {
        drop(self.0.shutdown(Shutdown::Both));
    }
}

impl Transport for Unix {
    fn buffers(&mut self) -> &mut dyn Buffers {
        &mut self.1
    }

    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), Error> {
        let mut stream = &self.0.0;
        stream.set_write_timeout(timeout.not_zero().map(|own| *own))?;
        Ok(stream.write_all(&self.1.output()[..amount])?)
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, Error> {
        let mut stream = &self.0.0;
        stream.set_read_timeout(timeout.not_zero().map(|own| *own))?;
        let amount = stream.read(self.1.input_append_buf())?;
        self.1.input_appended(amount);
        Ok(amount > 0)
    }

    fn is_open(&mut self) -> bool {
        let mut stream = &self.0.0;
        let probe = stream.set_nonblocking(true).and_then(|()| stream.read(&mut [0]));
        probe.is_err_and(|own| own.kind() == io::ErrorKind::WouldBlock)
            && stream.set_nonblocking(false).is_ok()
    }
}
