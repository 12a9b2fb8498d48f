//! Builds the sandbox, keeps it whole while the command runs, and clears up after it.

use std::collections::BTreeSet;
use std::fs;
use std::os::fd::{AsFd, OwnedFd};
use std::path::{Path, PathBuf};

use nix::sys::signal::Signal;
use nix::sys::signalfd::SignalFd;
use rustix::event::{PollFlags, Timespec};
use rustix::process::pidfd_send_signal;
use seamgate::{Enclosure, Options};
use seamgate_policy::Boundary;

use crate::error::{Context, Error, Result};
use crate::plan::{Cover, Plan};
use crate::reserve::Placeholders;
use crate::sandbox::channel::{Channel, Handles, News, Task};
use crate::sandbox::sys::Helper;
use crate::sandbox::{bubblewrap, mounts, restrict, signals, terminal};
use crate::services::{Desk, Services};
use crate::site::Layout;
use crate::survey::{self, Survey, sockets};
use crate::{Job, memo, variables};

/// How often the covers are checked when the kernel reports no change.
const CHECK_INTERVAL: Timespec = Timespec { tv_sec: 0, tv_nsec: 500_000_000 };

/// Runs the job in a sandbox, and gives its exit code, or dies of the signal that it died of.
/// `tell` is given notices for the person. It must be called before the process starts a thread.
pub fn run(options: Options, job: &Job, tell: &dyn Fn(&str)) -> std::result::Result<u8, Error> {
    memo::create_folder(&options.state).at("create", &options.state)?;
    let state = options.state.clone();
    let (services, boundary) = Services::new(options, job)?;
    let site = Layout::new(&boundary, &state, job)?;
    site.create_folders()?;

    let has_terminal = terminal::is_ours();
    // bubblewrap works while the disk is searched.
    let (mut bwrap, channel) = signals::blocking(|| bubblewrap::start(&site, &services.ports()))?;
    let surveyed = Survey::take(&site, &boundary, services.egress.hidden_files());
    let handles = channel.receive_handles();
    let end = surveyed.and_then(|survey| {
        let handles = handles.ok_or_else(|| Error::new(bubblewrap::FAILED))?;
        services.notices.iter().for_each(|notice| tell(notice));
        let enclosure = services.enclose(job, &boundary).inspect_err(|trouble| tell(trouble));
        // Until here, a signal ends a long search as it would any program.
        let signals = signals::intercept()?;
        let session =
            Session { survey: &survey, boundary: &boundary, channel: &channel, signals: &signals };
        let end = session.run(job, services, handles);
        enclosure.into_iter().flatten().flat_map(Enclosure::end).for_each(|loss| tell(&loss));
        let end = end?;
        set_aside(&survey::planted(&survey, &boundary), tell);
        Ok(end)
    });
    drop((bwrap.kill(), bwrap.wait()));
    if has_terminal {
        terminal::take_back();
    }
    Ok(match end? {
        News::Exited(code) => code,
        News::Killed(signal) | News::Stopped(signal) => signals::die_like(signal),
        News::Failed(code, why) => {
            tell(&why);
            code
        }
    })
}

struct Session<'a> {
    survey: &'a Survey<'a>,
    boundary: &'a Boundary,
    channel: &'a Channel,
    signals: &'a SignalFd,
}

/// A sandbox that is running.
struct Watch<'a> {
    site: &'a Layout,
    plan: &'a Plan,
    placeholders: &'a Placeholders,
    mounts: OwnedFd,
    root: OwnedFd,
    changes: OwnedFd,
    /// Whether the machine's sockets must be covered one by one.
    covers_sockets: bool,
}

impl Session<'_> {
    /// When this returns, nothing runs inside, and the placeholders are gone.
    fn run(&self, job: &Job, services: Services, handles: Handles) -> Result<News> {
        let site = self.survey.site;
        let Handles { process, mounts, root, changes, gate, ports } = handles;
        let plan = Plan::new(self.survey)?;
        let placeholders = Placeholders::claim(site, &plan.reserved)?;
        let task = self.task(job, &plan, &services);
        let end_run = services.egress.ending();
        let mut desk = Desk::new(services, gate, ports)?;
        let mut janitor = start_janitor(&process, &mounts, &placeholders)?;
        let covers_sockets = !restrict::can_refuse_sockets();
        let watch = Watch {
            site,
            plan: &plan,
            placeholders: &placeholders,
            mounts,
            root,
            changes,
            covers_sockets,
        };
        let end = self.attend(&task, watch, &mut desk);
        let _ = pidfd_send_signal(&process, rustix::process::Signal::KILL);
        desk.close();
        end_run(match &end {
            Ok(News::Exited(0)) => None,
            Ok(News::Exited(code) | News::Failed(code, _)) => {
                Some(format!("it exited with {code}"))
            }
            Ok(News::Killed(signal) | News::Stopped(signal)) => {
                Some(format!("it got signal {signal}"))
            }
            Err(error) => Some(error.to_string()),
        });
        janitor.outcome().and(end)
    }

    fn task(&self, job: &Job, plan: &Plan, services: &Services) -> Task {
        let site = self.survey.site;
        let mut variables = variables::inside(
            site,
            &self.boundary.settings,
            plan,
            services.egress.hidden_variables(),
        );
        variables.extend(
            services.variables().into_iter().map(|(name, value)| (name.into(), value.into())),
        );
        let open = plan
            .covers
            .iter()
            .filter(|(_, own)| matches!(own, Cover::Writable | Cover::Scratch | Cover::Spared));
        let open = open.map(|(path, _)| path).chain(&site.private).map(Into::into);
        let writable = open.chain(["/dev".into(), "/proc".into()]).collect();
        Task {
            takes_terminal: terminal::is_for_shell(&job.command) && terminal::is_ours(),
            command: job.command.clone(),
            variables,
            cwd: site.place.cwd.clone().into(),
            writable,
        }
    }

    /// Completes the sandbox, and starts the command only then.
    fn attend(&self, task: &Task, watch: Watch, desk: &mut Desk) -> Result<News> {
        watch.placeholders.create(false)?;
        let mounter = mounts::build(&watch.mounts, watch.plan)?;
        if watch.covers_sockets {
            watch.mend()?;
        }
        self.channel.send(task).to("start the command")?;
        mounter.reap();
        loop {
            let sources = [
                (self.channel.0.as_fd(), PollFlags::IN),
                (desk.bell.as_fd(), PollFlags::IN),
                (self.signals.as_fd(), PollFlags::IN),
                (watch.changes.as_fd(), PollFlags::PRI),
            ];
            let [has_news, has_caller, ..] = signals::ready(sources, Some(&CHECK_INTERVAL));
            if has_caller {
                desk.open()?;
            }
            for (signal, _) in
                signals::waiting(self.signals).filter(|own| own.0 != Signal::SIGCHLD as i32)
            {
                // If this fails, the channel is about to say why.
                drop(self.channel.send(&signal));
            }
            match has_news.then(|| self.channel.receive()) {
                None => watch.mend()?,
                Some(Ok(News::Stopped(signal))) => signals::stop_like(signal),
                Some(Ok(end)) => return Ok(end),
                Some(Err(_)) => return Err(Error::new("the sandbox's first process has ended")),
            }
        }
    }
}

impl Watch<'_> {
    /// The kernel drops a cover when a program outside replaces the file, as editors do.
    fn mend(&self) -> Result {
        self.placeholders.create(true)?;
        let sockets =
            if self.covers_sockets { sockets::bound(self.site)? } else { BTreeSet::new() };
        let planned = self
            .plan
            .covers
            .iter()
            .filter(|(_, own)| !matches!(own, Cover::Writable | Cover::Scratch));
        let all = planned.chain(sockets.iter().map(|path| (path, &Cover::Hidden(None))));
        let mut lost: Vec<(&Path, &Cover)> = Vec::new();
        for (path, cover) in all {
            // A folder that is frozen anew takes its mounts along, read-only.
            let is_in_lost =
                *cover == Cover::Spared && lost.iter().any(|(own, _)| path.starts_with(own));
            if is_in_lost || mounts::is_bare(&self.root, path) {
                lost.push((path, cover));
            }
        }
        if lost.is_empty() { Ok(()) } else { mounts::mend(&self.mounts, &lost) }
    }
}

/// Starts the process that removes the placeholders, even if the supervisor has been killed. It is
/// also the last to hold the mounts, so that nobody waits while the kernel takes them down.
fn start_janitor(
    process: &OwnedFd,
    mounts: &OwnedFd,
    placeholders: &Placeholders,
) -> Result<Helper> {
    let keep: Vec<_> =
        placeholders.locks().map(AsFd::as_fd).chain([process.as_fd(), mounts.as_fd()]).collect();
    Helper::start(&keep, || {
        rustix::process::setsid().to("leave the job")?;
        while signals::ready([(process.as_fd(), PollFlags::IN)], None) == [false] {}
        Ok(placeholders.remove())
    })
}

/// Moves settings out of their host's way, and loses nothing.
fn set_aside(planted: &[PathBuf], tell: &dyn Fn(&str)) {
    for path in planted {
        let names = (1..).map(|number| path.with_added_extension(format!("unreviewed-{number}")));
        let free = names.into_iter().find(|name| name.symlink_metadata().is_err());
        let outcome = match free.map(|free| fs::rename(path, &free).map(|()| free)) {
            Some(Ok(free)) => format!("It is now {}", free.display()),
            _ => "It could not be moved".to_owned(),
        };
        tell(&format!(
            "{} appeared during the run, and a host would obey it. {outcome}.",
            path.display()
        ));
    }
}
