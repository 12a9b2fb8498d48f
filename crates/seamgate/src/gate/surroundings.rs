//! Finds an event's project, and the policy that is in force there.

use std::sync::Arc;
use std::time::Instant;

use seamgate_effects::{Place, path};
use seamgate_store::Run;
use seamgate_world::Project;

use crate::authority::{Surroundings, Terms};
use crate::base::lock;
use crate::gate::Gate;
use crate::judge::Mode;
use crate::sources::{InForce, Purpose};
use crate::vocabulary::{Event, Fault};

/// How many projects' policies a gate keeps in memory.
const MAX_PROJECTS: usize = 64;

/// The surroundings that were last found, and for what.
pub(super) struct Latest {
    cwd: Option<String>,
    is_of_run: bool,
    is_enforced: bool,
    at: Instant,
    surroundings: Arc<Surroundings>,
}

impl Gate {
    /// The surroundings of an event that is not to be recorded.
    pub(super) fn preview(&self, event: &Event) -> Result<Arc<Surroundings>, Fault> {
        self.surroundings(event, None, super::patient(Mode::Check))
    }

    pub(super) fn surroundings(
        &self,
        event: &Event,
        run: Option<&Run>,
        terms: Terms,
    ) -> Result<Arc<Surroundings>, Fault> {
        if event.client.is_some() {
            let in_force = Arc::clone(&self.surroundings(&Event::default(), None, terms)?.in_force);
            return Ok(self.client_surroundings(event, run, in_force));
        }
        let (mode, is_enforced) = (terms.mode, terms.mode == Mode::Enforce);
        let fresh_since = terms.fresh_since.filter(|_| run.is_some() || event.host().is_none());
        if let Some(since) = fresh_since
            && let Some(latest @ Latest { surroundings: own, .. }) = &*lock(&self.latest)
            && latest.at >= since
            && (&latest.cwd, latest.is_of_run, latest.is_enforced)
                == (&event.cwd, run.is_some(), is_enforced)
            && run.is_none_or(|run| (&run.root, &run.project) == (&own.place.root, &own.project))
        {
            return Ok(Arc::clone(own));
        }
        let at = Instant::now();
        let mut cwd = self.options.absolute(event.cwd.as_deref().unwrap_or("."));
        let started_in = event.host().and_then(|host| host.project.as_deref());
        let project = match run {
            Some(run) => Project { root: run.root.clone(), identity: run.project.clone() },
            None if started_in.is_none() && event.cwd.is_none() => self.own_project().clone(),
            None => self.options.project(started_in.unwrap_or(&cwd)),
        };
        let in_force = self.in_force(&project, mode)?;
        if path::within(&project.root, &cwd).is_none() {
            cwd = self.options.real(&cwd);
        }
        let place = Place { cwd, root: project.root, home: self.home() };
        let surroundings = Arc::new(Surroundings { place, project: project.identity, in_force });
        if fresh_since.is_some() {
            let (cwd, surroundings) = (event.cwd.clone(), Arc::clone(&surroundings));
            *lock(&self.latest) =
                Some(Latest { cwd, is_of_run: run.is_some(), is_enforced, at, surroundings });
        }
        Ok(surroundings)
    }

    /// A client says where it is, and has no say in the policy.
    fn client_surroundings(
        &self,
        event: &Event,
        run: Option<&Run>,
        in_force: Arc<InForce>,
    ) -> Arc<Surroundings> {
        let (own, is_sandboxed) =
            (self.own_project(), event.token_owner().is_none() && self.served.is_none());
        let (mut place, mut project) = match event.client_report() {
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
