//! The first step of a plan: the faults with a mechanical cure.

use std::collections::HashSet;

use anyhow::Result;

use super::outlook::Outlook;
use super::{Change, Planner};
use crate::audit::HostAudit;
use crate::coverage::findings::Finding;
use crate::edit::Edit;
use crate::model::Code;
use crate::repair::{Patient, Repair};

/// One fault can hide others, as a misspelt event hides the matcher below it.
const MOST_HIDDEN: usize = 12;
/// A user's own guard may mean to refuse some of what others do every day, but not a quarter of it.
const EVERYDAY_TOLERATED: usize = 9;

/// Repairs that together cure a finding and whatever it hid, and where they lead.
struct Course {
    repairs: Vec<Repair>,
    outlook: Outlook,
}

impl Planner<'_, '_> {
    pub(super) fn repair(&mut self, only_safe: bool) -> Result<()> {
        let mut tried = HashSet::new();
        let key = |it: &Finding| (it.code.id, it.text.clone(), it.hooks.clone(), it.meant.clone());
        loop {
            let mut open = self
                .now
                .findings()
                .iter()
                .filter(|it| self.wants(it.code.id) && self.today.waivers.of_finding(it).is_none());
            let Some(finding) = open.find(|finding| !tried.contains(&key(finding))).cloned() else {
                return Ok(());
            };
            // The same words at another place are another finding, and get their turn if this one is cured.
            if !self.cure(&finding, only_safe)? {
                tried.insert(key(&finding));
            }
        }
    }

    fn candidates(&self, outlook: &Outlook, finding: &Finding, only_safe: bool) -> Vec<Repair> {
        let Some((host, hook)) = HostAudit::behind(outlook.hosts(), finding) else { return Vec::new() };
        let patient = Patient {
            launch: outlook.launch(self.today),
            finding,
            host: host.host,
            hook,
            census: self.options.census,
        };
        // An edit that has been made before would lead round in a circle.
        let is_new = |edit: &Edit| {
            let mut made = self.plan.changes.iter().flat_map(|change| &change.edits);
            edit.mode.is_some() || !made.any(|it| it.path == edit.path && it.before == edit.after)
        };
        patient.repairs().into_iter().filter(|it| (it.is_safe || !only_safe) && is_new(&it.edit)).collect()
    }

    fn cure(&mut self, finding: &Finding, only_safe: bool) -> Result<bool> {
        let dropped_before = self.plan.dropped.len();
        for repair in self.candidates(&self.now, finding, only_safe) {
            if !self.may_write(&repair.edit.path) {
                let why = format!(
                    "{} is outside the project. `--scope user` allows that.",
                    repair.edit.path.display()
                );
                self.drop_change(change(finding, &[repair]), why);
                return Ok(false);
            }
            let Some(mut course) = self.step(&self.now, finding, repair)? else { continue };
            self.cure_hidden(&mut course, only_safe)?;
            // Files cannot show that a repair of the guard's answer does any good.
            let must_gain = [Code::DENIAL_LOST, Code::CALL_MISREAD].contains(&finding.code);
            let change = Change { is_safe: only_safe, ..change(finding, &course.repairs) };
            if self.weigh(change, course.outlook, EVERYDAY_TOLERATED, must_gain)? {
                self.plan.dropped.truncate(dropped_before);
                return Ok(true);
            }
        }
        // The last pass tries everything again, and gives the likeliest repair's reason.
        self.plan.dropped.truncate(dropped_before + usize::from(!only_safe));
        Ok(false)
    }

    fn step(&self, from: &Outlook, finding: &Finding, repair: Repair) -> Result<Option<Course>> {
        let outlook = from.after(self.today, std::slice::from_ref(&repair.edit))?;
        Ok(from.is_cured(&outlook, finding).then(|| Course { repairs: vec![repair], outlook }))
    }

    fn cure_hidden(&self, course: &mut Course, only_safe: bool) -> Result<()> {
        'faults: for _ in 0..MOST_HIDDEN {
            let Some(fault) = self.now.new_faults(&course.outlook).next().cloned() else { break };
            for repair in self
                .candidates(&course.outlook, &fault, only_safe)
                .into_iter()
                .filter(|it| self.may_write(&it.edit.path))
            {
                if let Some(step) = self.step(&course.outlook, &fault, repair)? {
                    course.repairs.extend(step.repairs);
                    course.outlook = step.outlook;
                    continue 'faults;
                }
            }
            break;
        }
        Ok(())
    }
}

fn change(finding: &Finding, repairs: &[Repair]) -> Change {
    let mut edits = Vec::new();
    repairs.iter().for_each(|repair| repair.edit.clone().follow(&mut edits));
    Change {
        code: finding.code.id.to_owned(),
        what: repairs.iter().map(|repair| format!("{}.", repair.what)).collect::<Vec<_>>().join(" "),
        hosts: finding.hosts.clone(),
        edits,
        closes: vec![format!("{}[{}] {}", finding.severity, finding.code.id, finding.code.title)],
        ..Change::default()
    }
}
