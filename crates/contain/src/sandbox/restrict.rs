//! Closes what namespaces and mounts leave open.

use std::collections::BTreeMap;
use std::error::Error;
use std::ffi::OsString;
use std::io;
use std::os::fd::AsFd;

use landlock::{
    AccessFs, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr, RulesetCreatedAttr,
    RulesetError, Scope, path_beneath_rules,
};
use nix::libc;
use rustix::fs::{FileType, OFlags, fcntl_getfl, fstat};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

use super::STAGE;

/// Marks the calls of x86-64's other calling convention, in which `ioctl` has a number of its own.
const X32: i64 = 0x4000_0000;
const X32_IOCTL: i64 = 514;

fn strictly() -> Ruleset {
    Ruleset::default().set_compatibility(CompatLevel::HardRequirement)
}

/// Whether the kernel can refuse connections to the Unix sockets of processes outside.
pub fn can_refuse_sockets() -> bool {
    strictly().handle_access(AccessFs::ResolveUnix).is_ok()
}

/// Whether the kernel can keep a signal for the whole job from reaching its members outside.
pub fn can_confine_signals() -> bool {
    strictly().scope(Scope::Signal).is_ok()
}

/// A read-only mount still lets its sockets and named pipes be used, and a file that was inherited
/// for reading be opened again for writing. Landlock, as far as the kernel has it, does not.
pub fn landlock(writable: &[OsString]) -> Result<(), RulesetError> {
    let change = AccessFs::WriteFile | AccessFs::Truncate | AccessFs::Refer;
    // Its first version would refuse every move from one folder to another.
    if strictly().handle_access(AccessFs::Refer).is_err() {
        return Ok(());
    }
    let handled = Ruleset::default().handle_access(change | AccessFs::ResolveUnix)?;
    let mut rules = handled.scope(Scope::Signal)?.create()?;
    rules = rules.add_rules(path_beneath_rules(writable, change))?;
    rules = rules.add_rules(path_beneath_rules([STAGE], AccessFs::ResolveUnix))?;
    // For `/dev/stdout`. A pipe or a socket needs no rule, and takes none.
    for stream in [io::stdin().as_fd(), io::stdout().as_fd(), io::stderr().as_fd()] {
        let kind = fstat(stream).map(|about| FileType::from_raw_mode(about.st_mode));
        if kind.is_ok_and(|kind| kind != FileType::Socket)
            && fcntl_getfl(stream)
                .is_ok_and(|flags| flags.intersects(OFlags::WRONLY | OFlags::RDWR))
        {
            let rule = PathBeneath::new(stream, AccessFs::WriteFile | AccessFs::Truncate);
            drop((&mut rules).add_rule(rule));
        }
    }
    rules.restrict_self().map(drop)
}

/// Has the calls that lead out of the sandbox fail as if the kernel lacked them.
pub fn seccomp() -> Result<(), Box<dyn Error>> {
    let when = |argument, test, value| {
        SeccompRule::new(vec![SeccompCondition::new(
            argument,
            SeccompCmpArgLen::Dword,
            test,
            value,
        )?])
    };
    let new_user = libc::CLONE_NEWUSER as u64;
    let makes_namespace = vec![when(0, SeccompCmpOp::MaskedEq(new_user), new_user)?];
    let types_into_terminal = vec![
        when(1, SeccompCmpOp::Eq, libc::TIOCSTI as _)?,
        when(1, SeccompCmpOp::Eq, libc::TIOCLINUX as _)?,
    ];
    let mut rules = BTreeMap::from([
        (libc::SYS_ioctl, types_into_terminal.clone()),
        // In a user namespace of its own, a process could drop the mounts that pin folders.
        (libc::SYS_unshare, makes_namespace.clone()),
        (libc::SYS_clone, makes_namespace),
        // A virtual machine's sockets to its host belong to no network namespace.
        (libc::SYS_socket, vec![when(0, SeccompCmpOp::Eq, libc::AF_VSOCK as u64)?]),
        // These take their arguments where a filter cannot see them.
        (libc::SYS_clone3, Vec::new()),
        (libc::SYS_io_uring_setup, Vec::new()),
        // The user's keyrings.
        (libc::SYS_keyctl, Vec::new()),
        (libc::SYS_add_key, Vec::new()),
        (libc::SYS_request_key, Vec::new()),
    ]);
    if cfg!(target_arch = "x86_64") {
        let twins = rules.clone().into_iter().chain([(X32_IOCTL, types_into_terminal)]);
        rules.extend(twins.map(|(call, rules)| (call | X32, rules)));
    }
    let missing = SeccompAction::Errno(libc::ENOSYS as u32);
    let filter = SeccompFilter::new(
        rules,
        SeccompAction::Allow,
        missing,
        std::env::consts::ARCH.try_into()?,
    )?;
    Ok(seccompiler::apply_filter(&BpfProgram::try_from(filter)?)?)
}
