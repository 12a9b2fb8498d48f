//! What the supervisor and the first process inside say to each other.
//!
//! First the process inside passes out its [`Handles`]. It is then told its [`Task`], and from
//! there on is sent signals' numbers and answers with [`News`].

use std::ffi::OsString;
use std::io::{self, IoSlice, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::net::TcpListener;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;

use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::variables::Variables;

/// The most ports that are listened at inside.
pub const MAX_PORTS: usize = 200;
const HANDLES: usize = 5 + MAX_PORTS;
/// Above the kernel's limit on a command line with its environment.
const MAX_MESSAGE_BYTES: usize = 64 << 20;

/// The supervisor's hold on the sandbox.
pub struct Handles {
    /// The first process. When it is gone, so are all the others.
    pub process: OwnedFd,
    /// The mount namespace.
    pub mounts: OwnedFd,
    /// Its root folder.
    pub root: OwnedFd,
    /// Its table of mounts, which can be waited on.
    pub changes: OwnedFd,
    pub gate: UnixListener,
    pub ports: Vec<TcpListener>,
}

#[derive(Serialize, Deserialize)]
pub struct Task {
    pub command: Vec<OsString>,
    pub variables: Variables,
    pub cwd: PathBuf,
    /// Everything beneath which a file may be opened for writing.
    pub writable: Vec<OsString>,
    pub takes_terminal: bool,
}

/// What has happened to the command.
#[derive(Debug, Serialize, Deserialize)]
pub enum News {
    Stopped(i32),
    Exited(u8),
    Killed(i32),
    /// It could not be started: the exit code for that, and why.
    Failed(u8, String),
}

pub struct Channel(pub UnixStream);

impl Channel {
    pub fn send(&self, message: &impl Serialize) -> io::Result<()> {
        let bytes = postcard::to_stdvec(message).map_err(io::Error::other)?;
        (&self.0).write_all(&[&bytes.len().to_ne_bytes()[..], &bytes].concat())
    }

    pub fn receive<T: DeserializeOwned>(&self) -> io::Result<T> {
        let mut length = [0; size_of::<usize>()];
        (&self.0).read_exact(&mut length)?;
        let mut bytes = vec![0; usize::from_ne_bytes(length).min(MAX_MESSAGE_BYTES)];
        (&self.0).read_exact(&mut bytes)?;
        postcard::from_bytes(&bytes).map_err(io::Error::other)
    }

    pub fn send_handles(&self, handles: Handles) -> io::Result<()> {
        let Handles { process, mounts, root, changes, gate, ports } = &handles;
        let all = [process.as_fd(), mounts.as_fd(), root.as_fd(), changes.as_fd(), gate.as_fd()];
        let all: Vec<_> = all.into_iter().chain(ports.iter().map(AsFd::as_fd)).collect();
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(HANDLES))];
        let mut control = SendAncillaryBuffer::new(&mut space);
        control.push(SendAncillaryMessage::ScmRights(&all));
        sendmsg(&self.0, &[IoSlice::new(&[0])], &mut control, SendFlags::empty())?;
        Ok(())
    }

    /// `None` if the sandbox ended before it could send them.
    pub fn receive_handles(&self) -> Option<Handles> {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(HANDLES))];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        let flags = RecvFlags::CMSG_CLOEXEC;
        rustix::io::retry_on_intr(|| {
            recvmsg(&self.0, &mut [IoSliceMut::new(&mut [0])], &mut control, flags)
        })
        .ok()?;
        let RecvAncillaryMessage::ScmRights(mut all) = control.drain().next()? else { return None };
        Some(Handles {
            process: all.next()?,
            mounts: all.next()?,
            root: all.next()?,
            changes: all.next()?,
            gate: all.next()?.into(),
            ports: all.map(Into::into).collect(),
        })
    }
}
