//! Finds an event's project, and the policy that is in force there.

use std::sync::Arc;
use std::time::{Duration, Instant};

use seamgate_effects::{Place, path};
use seamgate_store::Run;
use seamgate_world::Project;

use crate::judge::Mode;
use crate::shared_store::lock;
use crate::sources::{InForce, Purpose};
use crate::{Event, Fault, Gate};

/// How long `check` goes without looking whether the policy's files have changed.
const CHECK_FRESHNESS: Duration = Duration::from_millis(100);
/// How many projects' policies a gate keeps in memory.
const MAX_PROJECTS: usize = 64;

/// Where an event happens, and the policy there.
pub(super) struct Surroundings {
    pub place: Place,
    pub project: String,
    pub in_force: Arc<InForce>,
}

/// The surroundings that `check` last used.
pub(super) struct Checked {
    cwd: Option<String>,
    at: Instant,
    surroundings: Arc<Surroundings>,
}

impl Gate {
    pub(super) fn surroundings(
        &self,
        event: &Event,
        run: Option<&Run>,
        mode: Mode,
    ) -> Result<Arc<Surroundings>, Fault> {
        if event.client.is_some() {
            return Ok(self.client_surroundings(
                event,
                run,
                self.in_force(self.own_project(), mode)?,
            ));
        }
        let is_quick = mode == Mode::Check && run.is_none() && event.host.is_none();
        if is_quick
            && let Some(Checked { cwd, at, surroundings }) = &*lock(&self.last_checked)
            && *cwd == event.cwd
            && at.elapsed() < CHECK_FRESHNESS
        {
            return Ok(Arc::clone(surroundings));
        }
        let mut cwd = self.options.absolute(event.cwd.as_deref().unwrap_or("."));
        let started_in = event.host.as_ref().and_then(|host| host.project.as_deref());
        let project = match run {
            Some(run) => Project { root: run.root.clone(), identity: run.project.clone() },
            None => self.options.project(started_in.unwrap_or(&cwd)),
        };
        let in_force = self.in_force(&project, mode)?;
        if path::within(&project.root, &cwd).is_none() {
            cwd = self.options.real(&cwd);
        }
        let place = Place { cwd, root: project.root, home: self.home() };
        let surroundings = Arc::new(Surroundings { place, project: project.identity, in_force });
        if is_quick {
            *lock(&self.last_checked) = Some(Checked {
                cwd: event.cwd.clone(),
                at: Instant::now(),
                surroundings: Arc::clone(&surroundings),
            });
        }
        Ok(surroundings)
    }

    /// A client says where it is, and has no say in the policy.
    pub(super) fn client_surroundings(
        &self,
        event: &Event,
        run: Option<&Run>,
        in_force: Arc<InForce>,
    ) -> Arc<Surroundings> {
        let (own, is_sandboxed) =
            (self.own_project(), event.token_owner().is_none() && self.served.is_none());
        let (mut place, mut project) = match event.testimony() {
            Some(told) => (told.place.clone(), told.project.clone()),
            None => self.guess_place(event.cwd.as_deref(), run),
        };
        if is_sandboxed {
            (place.root, place.home, project) =
                (own.root.clone(), self.home(), own.identity.clone());
        } else if let Some(run) = run {
            (place.root, project) = (run.root.clone(), run.project.clone());
        }
        Arc::new(Surroundings { place, project, in_force })
    }

    /// For a caller that tells at most its folder. Servers that run in different folders must agree.
    fn guess_place(&self, cwd: Option<&str>, run: Option<&Run>) -> (Place, String) {
        let own = &self.own_project().root;
        let folder = path::join(run.map_or(own, |run| &run.root), cwd.unwrap_or("."));
        let root =
            if path::within(own, &folder).is_some() && own != "/" { own } else { &folder }.clone();
        let home = ["/home", "/Users"].into_iter().find_map(|homes| {
            let user =
                path::within(homes, &folder)?.split('/').next().filter(|own| !own.is_empty())?;
            Some(format!("{homes}/{user}"))
                .filter(|_| path::within(&self.home(), &folder).is_none())
        });
        let project = cwd.map(|_| root.clone()).unwrap_or_default();
        (Place { cwd: folder, root, home: home.unwrap_or_else(|| self.home()) }, project)
    }

    fn home(&self) -> String {
        self.home.get_or_init(|| self.options.real(&self.options.home)).clone()
    }

    pub(super) fn own_project(&self) -> &Project {
        self.own_project.get_or_init(|| self.options.project("."))
    }

    pub(super) fn in_force(&self, project: &Project, mode: Mode) -> Result<Arc<InForce>, Fault> {
        if let Some(served) = &self.served {
            return Ok(served.in_force(&self.options, self.own_project()));
        }
        let purpose = if mode == Mode::Enforce { Purpose::Enforce } else { Purpose::Preview };
        let key = format!("{purpose:?} {}", project.root);
        let kept = lock(&self.policies).get(&key).cloned();
        if let Some(kept) = kept.filter(|kept| kept.fault.is_none() && kept.is_current()) {
            return Ok(kept);
        }
        let found = Arc::new(InForce::find(&self.options, project, purpose)?);
        let mut policies = lock(&self.policies);
        if policies.len() == MAX_PROJECTS {
            policies.pop_first();
        }
        policies.insert(key, Arc::clone(&found));
        Ok(found)
    }
}
